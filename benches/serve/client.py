"""A plain HTTP client of both protocols, and a server for it to call."""

import http.client
import json
import subprocess

REVISION = "2026-07-28"
META = {
    "io.modelcontextprotocol/protocolVersion": REVISION,
    "io.modelcontextprotocol/clientInfo": {"name": "bench", "version": "1"},
    "io.modelcontextprotocol/clientCapabilities": {},
}


class Link:
    """One connection, with one caller's token. A call returns its result, or raises Refused."""

    def __init__(self, token, address):
        self.token = token
        self.connection = http.client.HTTPConnection(address, timeout=120)

    def post(self, path, method, params, headers):
        headers |= {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode()
        self.connection.request("POST", path, body, headers)
        reply = json.load(self.connection.getresponse())
        if "error" in reply:
            raise Refused(reply["error"]["message"])
        return reply["result"]

    def mcp(self, tool, **arguments):
        headers = {"Accept": "application/json, text/event-stream", "MCP-Protocol-Version": REVISION}
        headers |= {"Mcp-Method": "tools/call", "Mcp-Name": tool}
        result = self.post("/mcp", "tools/call", {"name": tool, "arguments": arguments, "_meta": META}, headers)
        if result["isError"]:
            raise Refused(result["structuredContent"]["error"]["message"])
        return result["structuredContent"]

    def a2a(self, tool, **arguments):
        message = {"messageId": "m", "role": "ROLE_USER", "parts": [{"data": {"tool": tool, "arguments": arguments}}]}
        task = self.post("/a2a", "SendMessage", {"message": message}, {"A2A-Version": "1.0"})["task"]
        if task["status"]["state"] != "TASK_STATE_COMPLETED":
            raise Refused(task["status"]["message"]["parts"][0]["text"])
        return task["artifacts"][0]["parts"][0]["data"]


class Refused(Exception):
    pass


CUT_OFF = (OSError, http.client.HTTPException, json.JSONDecodeError)


def start(program, folder, limits=""):
    """Returns the process and its address."""
    options = f"http --listen 0 --root data --callers callers.json --audit audit.jsonl {limits}".split()
    server = subprocess.Popen([program, *options], cwd=folder, stderr=subprocess.PIPE, text=True)
    return server, server.stderr.readline().strip().split("://")[1]


def issue(program, folder, name, tenant):
    options = f"token {name} --tenant {tenant} --write --callers callers.json".split()
    return subprocess.check_output([program, *options], cwd=folder, text=True).strip()
