"""Calls a second and peak memory of `litesh-serve mcp`, beside a minimal server on the Python SDK.

    target/clients/python/bin/python benches/serve/stdio.py target/release/litesh-serve

One client sends a call and waits for its reply. It writes raw JSON-RPC, so that the servers are
what is measured. They take turns, and the median round counts.
"""

import argparse
import json
import pathlib
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time

from measure import memory_kib

ROWS = 100_000
WORKLOADS = {
    "1 row": "SELECT * FROM items WHERE id = ?",
    "100 rows": "SELECT * FROM items WHERE id >= ? LIMIT 100",
}


class Server:
    def __init__(self, command):
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.sent = 0
        client = {"name": "bench", "version": "1"}
        self.request("initialize", {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client})
        self.send({"method": "notifications/initialized"})

    def send(self, message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()

    def request(self, method, params):
        self.sent += 1
        self.send({"id": self.sent, "method": method, "params": params})
        return json.loads(self.process.stdout.readline())["result"]

    def calls_a_second(self, sql, calls):
        start = time.perf_counter()
        for call in range(calls):
            key = 1 + call * 7919 % (ROWS - 100)
            result = self.request("tools/call", {"name": "query", "arguments": {"sql": sql, "params": [key]}})
            assert result["structuredContent"]["rows"][0][0] == key, result
        return calls / (time.perf_counter() - start)

    def stop(self):
        """Returns the peak memory, in MiB."""
        peak = memory_kib(self.process.pid, "VmHWM") / 1024
        self.process.stdin.close()
        self.process.wait()
        return peak


def create(database):
    with sqlite3.connect(database) as connection:
        connection.execute("CREATE TABLE items(id INTEGER PRIMARY KEY, name TEXT, price REAL)")
        connection.executemany("INSERT INTO items VALUES (?, ?, ?)", ((i, f"item {i}", i / 4) for i in range(1, ROWS)))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("server")
    parser.add_argument("--calls", type=int, default=2000)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        database = f"{folder}/bench.db"
        create(database)
        ours = Server([options.server, "mcp", database])
        peer = Server([sys.executable, pathlib.Path(__file__).with_name("peer.py"), database])
        print("| | litesh-serve | Python SDK | Ratio |\n|---|---|---|---|")
        for name, sql in WORKLOADS.items():
            rounds = [[s.calls_a_second(sql, options.calls) for s in (ours, peer)] for _ in range(options.rounds)]
            a, b = map(statistics.median, zip(*rounds))
            print(f"| Calls a second, {name} | {a:.0f} | {b:.0f} | {a / b:.2f} |")
        a, b = ours.stop(), peer.stop()
        print(f"| Peak memory, MiB | {a:.1f} | {b:.1f} | {a / b:.2f} |")


if __name__ == "__main__":
    main()
