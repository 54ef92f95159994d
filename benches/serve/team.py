"""50 clients over 20 tenants on `litesh-serve http`: memory over time, then a SIGKILL.

    python3 benches/serve/team.py target/release/litesh-serve

Half the clients speak MCP and half A2A. One call in five is a write. The server is killed under
load and started again, and must then have every write that it acknowledged.
"""

import argparse
import collections
import http.client
import itertools
import json
import pathlib
import subprocess
import sys
import tempfile
import threading
import time

from measure import memory_kib

CLIENTS, TENANTS, SAMPLES = 50, 20, 6
REVISION = "2026-07-28"
META = {
    "io.modelcontextprotocol/protocolVersion": REVISION,
    "io.modelcontextprotocol/clientInfo": {"name": "bench", "version": "1"},
    "io.modelcontextprotocol/clientCapabilities": {},
}


class Client:
    def __init__(self, number, token, address):
        self.number, self.token = number, token
        self.acknowledged, self.outcomes = set(), collections.Counter()
        self.connect(address)

    def connect(self, address):
        self.connection = http.client.HTTPConnection(address, timeout=120)

    def post(self, path, method, params, headers):
        headers |= {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode()
        self.connection.request("POST", path, body, headers)
        return json.load(self.connection.getresponse()).get("result")

    def mcp(self, tool, arguments):
        headers = {"Accept": "application/json, text/event-stream", "MCP-Protocol-Version": REVISION}
        headers |= {"Mcp-Method": "tools/call", "Mcp-Name": tool}
        result = self.post("/mcp", "tools/call", {"name": tool, "arguments": arguments, "_meta": META}, headers)
        return result and not result["isError"] and result["structuredContent"]

    def a2a(self, tool, arguments):
        message = {"messageId": "m", "role": "ROLE_USER", "parts": [{"data": {"tool": tool, "arguments": arguments}}]}
        result = self.post("/a2a", "SendMessage", {"message": message}, {"A2A-Version": "1.0"})
        return result and result["task"]["status"]["state"] == "TASK_STATE_COMPLETED"

    def work(self, killed):
        call = self.mcp if self.number % 2 else self.a2a
        try:
            for turn in itertools.count():
                key = [self.number, turn]
                if turn % 5:
                    done = call("query", {"sql": "SELECT * FROM log WHERE client = ? AND turn < ? LIMIT 20", "params": key})
                elif done := call("execute", {"sql": "INSERT INTO log VALUES (?, ?)", "params": key}):
                    self.acknowledged.add(turn)
                self.outcomes["answered" if done else "refused"] += 1
        except (OSError, http.client.HTTPException, json.JSONDecodeError):
            self.outcomes["cut off early"] += not killed.is_set()

    def lost_writes(self):
        sql = "SELECT json_group_array(turn) FROM log WHERE client = ?"
        [[stored]] = self.mcp("query", {"sql": sql, "params": [self.number]})["rows"]
        return len(self.acknowledged - set(json.loads(stored)))


def start(program, folder):
    options = "http --listen 0 --root data --callers callers.json --audit audit.jsonl".split()
    server = subprocess.Popen([program, *options], cwd=folder, stderr=subprocess.PIPE, text=True)
    return server, server.stderr.readline().strip().split("://")[1]


def issue(program, folder, number):
    options = f"token client{number} --tenant tenant{number % TENANTS} --write --callers callers.json".split()
    return subprocess.check_output([program, *options], cwd=folder, text=True).strip()


def load_and_kill(server, clients, seconds):
    """Returns the server's memory at even intervals, in MiB."""
    killed = threading.Event()
    threads = [threading.Thread(target=client.work, args=[killed]) for client in clients]
    try:
        for client in clients[:TENANTS]:
            client.mcp("execute", {"sql": "CREATE TABLE log(client, turn, PRIMARY KEY(client, turn))"})
        for thread in threads:
            thread.start()
        memory = []
        for _ in range(SAMPLES):
            time.sleep(seconds / SAMPLES)
            memory.append(memory_kib(server.pid, "VmRSS") / 1024)
    finally:
        killed.set()
        server.kill()
        server.wait()
    for thread in threads:
        thread.join()
    return memory


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("server", type=lambda path: pathlib.Path(path).resolve())
    parser.add_argument("--seconds", type=float, default=60)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        pathlib.Path(folder, "data").mkdir()
        tokens = [issue(options.server, folder, number) for number in range(CLIENTS)]
        server, address = start(options.server, folder)
        clients = [Client(number, token, address) for number, token in enumerate(tokens)]
        memory = load_and_kill(server, clients, options.seconds)
        server, address = start(options.server, folder)
        try:
            for client in clients:
                client.connect(address)
            lost = sum(client.lost_writes() for client in clients)
        finally:
            server.terminate()
            server.wait()
    outcomes = sum((client.outcomes for client in clients), collections.Counter())
    print(f"| {CLIENTS} clients, {TENANTS} tenants, {options.seconds:g} s | |\n|---|---|")
    print(f"| Calls answered a second | {outcomes['answered'] / options.seconds:.0f} |")
    print(f"| Calls refused; clients cut off early | {outcomes['refused']}; {outcomes['cut off early']} |")
    print(f"| Memory every {options.seconds / SAMPLES:g} s, MiB | {', '.join(f'{m:.1f}' for m in memory)} |")
    print(f"| Writes acknowledged | {sum(len(client.acknowledged) for client in clients)} |")
    print(f"| Of those, lost after SIGKILL | {lost} |")
    sys.exit(1 if lost or outcomes["cut off early"] else 0)


if __name__ == "__main__":
    main()
