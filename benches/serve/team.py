"""Tenants under load on `litesh-serve http`, and then a SIGKILL.

    python3 benches/serve/team.py target/release/litesh-serve
    python3 benches/serve/team.py target/release/litesh-serve --strain

The first has 50 clients over 20 tenants call as fast as they can, and shows memory over time. In
the second, 6 tenants work alone and then beside one that strains every limit at once. It fails if
a call of theirs fails, or if their median latency grows more than threefold.

Half the clients speak MCP and half A2A. One call in five is a write. The server is killed under
load and started again, and must then have every write that it acknowledged.
"""

import argparse
import collections
import contextlib
import itertools
import json
import multiprocessing
import pathlib
import statistics
import sys
import tempfile
import threading
import time

import greedy
from client import CUT_OFF, Link, Refused, issue, start
from measure import memory_kib

CLIENTS, TENANTS, SAMPLES = 50, 20, 6
QUIET_TENANTS, QUIET_PAUSE, MOST_SLOWDOWN = 6, 0.05, 3


class Client:
    def __init__(self, number, token, address):
        self.number, self.link = number, Link(token, address)
        self.acknowledged, self.latencies, self.failures = set(), [], collections.Counter()
        self.link.mcp("execute", sql="CREATE TABLE IF NOT EXISTS log(client, turn, PRIMARY KEY(client, turn))")

    def work(self, killed, pause):
        call = self.link.mcp if self.number % 2 else self.link.a2a
        for turn in itertools.count():
            key, began = [self.number, turn], time.perf_counter()
            try:
                if turn % 5:
                    call("query", sql="SELECT * FROM log WHERE client = ? AND turn < ? LIMIT 20", params=key)
                else:
                    call("execute", sql="INSERT INTO log VALUES (?, ?)", params=key)
                    self.acknowledged.add(turn)
                self.latencies.append(time.perf_counter() - began)
            except Refused as refusal:
                self.failures[str(refusal)] += 1
            except CUT_OFF as error:
                if not killed.is_set():
                    self.failures[f"cut off: {error!r}"] += 1
                return
            if pause:
                time.sleep(pause)
                # A client with a pause also shows that a new connection gets through.
                if turn % 10 == 9:
                    self.link.connection.close()

    def lost_writes(self, address):
        sql = "SELECT json_group_array(turn) FROM log WHERE client = ?"
        [[stored]] = Link(self.link.token, address).mcp("query", sql=sql, params=[self.number])["rows"]
        return len(self.acknowledged - set(json.loads(stored)))


class Run:
    """A server with clients at work on it."""

    def __init__(self, program, folder):
        self.program, self.folder = program, folder

    @contextlib.contextmanager
    def until_killed(self, clients, tenants, pause=0, limits=""):
        tokens = [issue(self.program, self.folder, f"client{n}", f"tenant{n % tenants}") for n in range(clients)]
        self.server, self.address = start(self.program, self.folder, limits)
        killed = threading.Event()
        try:
            self.clients = [Client(number, token, self.address) for number, token in enumerate(tokens)]
            threads = [threading.Thread(target=client.work, args=[killed, pause]) for client in self.clients]
            for thread in threads:
                thread.start()
            yield
        finally:
            killed.set()
            self.server.kill()
            self.server.wait()
        for thread in threads:
            thread.join()

    def latencies_of_next(self, seconds):
        starts = [len(client.latencies) for client in self.clients]
        time.sleep(seconds)
        return [latency for client, first in zip(self.clients, starts) for latency in client.latencies[first:]]

    def report_failures_and_losses(self):
        """Returns whether there were none."""
        server, address = start(self.program, self.folder)
        try:
            lost = sum(client.lost_writes(address) for client in self.clients)
        finally:
            server.terminate()
            server.wait()
        failures = sum((client.failures for client in self.clients), collections.Counter())
        print(f"| Calls that failed | {failures.total()} |")
        print(f"| Writes acknowledged | {sum(len(client.acknowledged) for client in self.clients)} |")
        print(f"| Of those, lost after SIGKILL | {lost} |")
        for message, count in failures.items():
            print(f"{count} times: {message}", file=sys.stderr)
        return not lost and not failures


def crowd(run, seconds):
    calls, memory = 0, []
    with run.until_killed(CLIENTS, TENANTS):
        for _ in range(SAMPLES):
            calls += len(run.latencies_of_next(seconds / SAMPLES))
            memory.append(memory_kib(run.server.pid, "VmRSS") / 1024)
    print(f"| {CLIENTS} clients, {TENANTS} tenants, {seconds:g} s | |\n|---|---|")
    print(f"| Calls answered a second | {calls / seconds:.0f} |")
    print(f"| Memory every {seconds / SAMPLES:g} s, MiB | {', '.join(f'{m:.1f}' for m in memory)} |")
    return run.report_failures_and_losses()


def strain(run, seconds):
    processes = multiprocessing.get_context("spawn")
    tokens = [issue(run.program, run.folder, f"greedy{number}", "greedy") for number in range(3)]
    stop, (reported, report) = processes.Event(), processes.Pipe()
    with run.until_killed(QUIET_TENANTS, QUIET_TENANTS, QUIET_PAUSE, greedy.LIMITS):
        quiet = run.latencies_of_next(seconds / 2)
        processes.Process(target=greedy.strain, args=[tokens, run.address, stop, report], daemon=True).start()
        strained = run.latencies_of_next(seconds)
        peak = memory_kib(run.server.pid, "VmHWM") / 1024
    stop.set()
    refusals = reported.recv() if reported.poll(30) else {}
    stored = sum(file.stat().st_size for file in pathlib.Path(run.folder, "data", "greedy").iterdir())
    slowdown = statistics.median(strained) / statistics.median(quiet)
    print(f"| {QUIET_TENANTS} tenants beside a greedy one, {seconds:g} s | |\n|---|---|")
    for name, latencies in [("alone", quiet), ("beside it", strained)]:
        median, slow = (statistics.quantiles(latencies, n=100)[place] * 1000 for place in (49, 98))
        print(f"| Latency {name}, median and 99th percentile, ms | {median:.2f}, {slow:.1f} |")
    print(f"| Median beside it ÷ alone | {slowdown:.2f} |")
    print(f"| Its refusals | {', '.join(f'`{option}` {refusals.get(option, 0)}' for option in greedy.OPTIONS)} |")
    print(f"| Its files, and the server's peak memory, MiB | {stored / 2**20:.0f}, {peak:.0f} |")
    reached_every_limit = all(option in refusals for option in greedy.OPTIONS)
    return run.report_failures_and_losses() and slowdown <= MOST_SLOWDOWN and reached_every_limit


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("server", type=lambda path: pathlib.Path(path).resolve())
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--strain", action="store_true", help="one tenant strains every limit")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        pathlib.Path(folder, "data").mkdir()
        passed = (strain if options.strain else crowd)(Run(options.server, folder), options.seconds)
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
