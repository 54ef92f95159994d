"""The time from SIGINT to the end of the process, in each kind of long command."""

import signal
import subprocess
import threading
import time
from contextlib import contextmanager, nullcontext
from statistics import median

from data import Dataset
from measure import SCRATCH, duration, table, wait

HEAD_START = 0.15
PATIENCE = 1.0
ENDLESS = "generate_series(1, 1e12)"


@contextmanager
def locked(shell, database):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*shell.command, database], **pipes) as holder:
        holder.stdin.write(b"BEGIN EXCLUSIVE;\n.shell echo locked\n")
        holder.stdin.flush()
        holder.stdout.readline()
        yield


def drain(pipe):
    while pipe.read1(1 << 20):
        pass


def latency(shell, arguments, after_output):
    """Seconds; infinity if it carried on; None if it had finished before the signal."""
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with shell.start(arguments, **streams) as process:
        if after_output:
            process.stdout.read(1)
        reader = threading.Thread(target=drain, args=[process.stdout])
        reader.start()
        time.sleep(0 if after_output else HEAD_START)
        was_running = process.poll() is None
        signalled = time.perf_counter()
        process.send_signal(signal.SIGINT)
        stopped = wait(process, PATIENCE)
        elapsed = time.perf_counter() - signalled
        reader.join()
    if not was_running:
        return None
    return elapsed if stopped else float("inf")


def summary(samples, statistic):
    if None in samples:
        return "finished first"
    value = statistic(samples)
    return f"over {PATIENCE:.0f} s" if value > PATIENCE else duration(value)


def report(shells, options):
    usual, large = (Dataset(shells.sqlite3, options.shape, options.rows * factor) for factor in (1, 10))
    cases = {
        "A query": [":memory:", f"SELECT count(*) FROM {ENDLESS}"],
        "A sort": [":memory:", f"SELECT value FROM {ENDLESS} ORDER BY random()"],
        "An import": [SCRATCH, f".import --csv {large.csv()} t"],
        "A dump": [large.database(), ".dump"],
        "Rendering": [usual.database(), ".mode box", "SELECT * FROM t"],
        "A lock wait": [usual.database(), ".timeout 60000", "SELECT count(*) FROM t"],
        "A wait for input": [":memory:"],
    }

    def row(name):
        def samples(shell, count):
            return [latency(shell, cases[name], name == "Rendering") for _ in range(count)]

        with locked(shells.sqlite3, usual.database()) if name == "A lock wait" else nullcontext():
            theirs, ours = samples(shells.sqlite3, 1), samples(shells.litesh, options.pairs)
        return [name, summary(theirs, median), summary(ours, median), summary(ours, max)]

    table(["During", "sqlite3", "litesh, median", "litesh, worst"], map(row, cases))
