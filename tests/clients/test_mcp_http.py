"""The official Python MCP client on `litesh-serve http`, and the approval page in a browser."""

import asyncio
import contextlib
import json
import pathlib
import ssl
import subprocess

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import ElicitResult

import support
import team


class Connected(team.Case):
    mode = "auto"
    verify = True

    @contextlib.asynccontextmanager
    async def connect(self, who="writer", **options):
        settings = {"headers": self.authorization(who), "timeout": 120, "verify": self.verify, "trust_env": False}
        async with httpx2.AsyncClient(**settings) as http:
            transport = streamable_http_client(f"{self.url}/mcp", http_client=http)
            async with Client(transport, mode=self.mode, **options) as client:
                yield client


class Stateless(support.McpScenarios, Connected):
    revision = "2026-07-28"

    async def test_an_approver_decides_in_a_browser(self):
        sql = "DELETE FROM items WHERE name <> '</pre><script>document.title = 1</script>'"

        async def open_page(_, question):
            script = pathlib.Path(__file__).with_name("approve.cjs")
            command = ["node", script, question.url, button, self.tokens["reader"], self.tokens["boss"]]
            seen.update(json.loads(await asyncio.to_thread(subprocess.check_output, command)))
            return ElicitResult(action="accept")

        async with self.connect("reader", elicitation_callback=open_page) as client:
            for button, outcome, left in [("Deny", "Denied", 300), ("Approve", "Approved", 0)]:
                seen = {}
                result = await client.call_tool("execute", {"sql": sql})
                self.assertEqual(seen["facts"], ["reader", "acme", "main.db", sql])
                self.assertIn("not the token of an approver", seen["refusal"])
                self.assertEqual((seen["outcome"], seen["scripts"]), (outcome, 0))
                self.assertEqual((result.is_error, self.items()), (left > 0, left))


class Handshake(Stateless):
    mode = "legacy"
    revision = "2025-11-25"


class Tls(Connected):
    def options(self):
        certificate, key = self.folder / "certificate.pem", self.folder / "key.pem"
        request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1"
        names = "-subj /CN=localhost -addext subjectAltName=IP:127.0.0.1"
        command = [*request.split(), *names.split(), "-out", certificate, "-keyout", key]
        subprocess.run(command, check=True, capture_output=True)
        self.verify = ssl.create_default_context(cafile=certificate)
        return ["--tls-cert", certificate, "--tls-key", key]

    async def test_a_call_over_https(self):
        self.assertTrue(self.url.startswith("https://"))
        async with self.connect() as client:
            result = await client.call_tool("query", {"sql": "SELECT count(*) FROM items"})
        self.assertEqual(result.structured_content["rows"], [[300]])
