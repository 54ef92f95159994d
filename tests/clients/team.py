"""A running `litesh-serve http`, with a writer, a reader and an approver in the tenant `acme`."""

import subprocess

import support

CALLERS = {"writer": ["--write"], "reader": [], "boss": ["--approver"]}


class Case(support.Case):
    def options(self):
        return []

    def setUp(self):
        super().setUp()
        callers = ["--callers", self.folder / "callers.json"]
        self.tokens = {
            name: subprocess.check_output(
                [support.SERVER, "token", name, "--tenant", "acme", *rights, *callers], text=True
            ).strip()
            for name, rights in CALLERS.items()
        }
        command = [support.SERVER, "http", "--listen", "127.0.0.1:0", "--root", self.folder / "data", *callers]
        server = self.enterContext(subprocess.Popen(command + self.options(), stderr=subprocess.PIPE, text=True))
        self.addCleanup(server.terminate)
        self.url = server.stderr.readline().split()[-1]

    def authorization(self, who):
        return {"Authorization": f"Bearer {self.tokens[who]}"}
