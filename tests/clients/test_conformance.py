"""The scenarios of the official MCP conformance tool that need no fixtures."""

import pathlib
import subprocess

import team

SCENARIOS = [
    "server-initialize",
    "ping",
    "tools-list",
    "resources-list",
    "dns-rebinding-protection",
    "server-sse-multiple-streams",
]


class Conformance(team.Case):
    def test_scenarios(self):
        command = ["node", pathlib.Path(__file__).with_name("with_token.cjs"), self.url, self.tokens["reader"]]
        proxy = self.enterContext(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True))
        url = f"http://127.0.0.1:{int(proxy.stdout.readline())}/mcp"
        for scenario in SCENARIOS:
            with self.subTest(scenario):
                command = ["conformance", "server", "--url", url, "--scenario", scenario]
                ended = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, timeout=300)
                self.assertEqual(ended.returncode, 0, ended.stdout + ended.stderr)
                self.assertRegex(ended.stdout, r"Passed: ([1-9]\d*)/\1, 0 failed")
