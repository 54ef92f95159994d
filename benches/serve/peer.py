"""The peer: a minimal SQLite server on the Python MCP SDK."""

import sqlite3
import sys
from typing import Any

from mcp.server.mcpserver import MCPServer

server = MCPServer("peer", log_level="ERROR")
connection = sqlite3.connect(sys.argv[1])


@server.tool()
async def query(sql: str, params: list[Any]) -> dict[str, Any]:
    """Run one statement that reads."""
    cursor = connection.execute(sql, params)
    rows = cursor.fetchmany(201)
    return {"columns": [c[0] for c in cursor.description], "rows": rows[:200], "truncated": len(rows) > 200}


server.run()
