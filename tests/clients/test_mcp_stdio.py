"""The official Python MCP client on `litesh-serve mcp`."""

from mcp import Client, StdioServerParameters

import support


class Stateless(support.McpScenarios, support.Case):
    own_calls = {"undo": {"dry_run": True}}
    mode = "auto"
    revision = "2026-07-28"

    def connect(self, **options):
        arguments = ["mcp", str(self.database), "--root", str(self.database.parent), "--write"]
        server = StdioServerParameters(command=support.SERVER, args=arguments)
        return Client(server, mode=self.mode, **options)


class Handshake(Stateless):
    mode = "legacy"
    revision = "2025-11-25"
