"""Running a shell once: its time, or its result and peak memory."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from pathlib import Path

SCRATCH = "scratch.db"
# Stands in for the user's state folder.
STATE = "state"
# A child's own account of its peak includes the Python process that started it, so ask the kernel.
PEAK_SCRIPT = """
exec >peak 2>/dev/null
shell=$PPID
[ "$(cat /proc/$shell/comm)" = sh ] && shell=$(cut -d' ' -f4 /proc/$shell/stat)
cat /proc/$shell/status || true
"""
NOTE_PEAK = ".shell sh peak.sh"


@dataclass
class Job:
    """A shell's arguments, or with `script` its standard input. `SCRATCH` starts empty."""

    arguments: list
    script: str = None
    # A database that `SCRATCH` starts as a copy of.
    start_from: str = None


class Shell:
    def __init__(self, name, path, *options):
        self.name = name
        self.command = [path, "-batch", "-init", os.devnull, *options]

    def start(self, arguments, start_from=None, **streams):
        for leftover in Path().glob(SCRATCH + "*"):
            leftover.unlink()
        shutil.rmtree(STATE, ignore_errors=True)
        if start_from:
            shutil.copy(start_from, SCRATCH)
            os.sync()
        self.started = time.perf_counter()
        return subprocess.Popen([*self.command, *arguments], **streams)

    def seconds(self, job, patience=600):
        """The wall time, or None if it outlasts `patience`."""
        with open(job.script or os.devnull, "rb") as script:
            process = self.start(job.arguments, job.start_from, stdin=script, stdout=subprocess.DEVNULL)
            finished = wait(process, patience)
        elapsed = time.perf_counter() - self.started
        if finished:
            expect_success(process)
        return elapsed if finished else None

    def inspect(self, job):
        """A digest of the output, and the peak memory in MB where the system tells it."""
        Path("peak.sh").write_text(PEAK_SCRIPT)
        feeder, arguments = None, [*job.arguments, NOTE_PEAK]
        if job.script:
            Path("last-line").write_text(f"\n{NOTE_PEAK}\n")
            feeder = subprocess.Popen(["cat", job.script, "last-line"], stdout=subprocess.PIPE)
            arguments = job.arguments
        stdin = feeder.stdout if feeder else subprocess.DEVNULL
        with self.start(arguments, job.start_from, stdin=stdin, stdout=subprocess.PIPE) as process:
            digest = hashlib.sha1()
            while piece := process.stdout.read(1 << 20):
                digest.update(piece)
        if feeder:
            feeder.communicate()
        expect_success(process)
        peak = re.search(r"VmHWM:\s*(\d+)", Path("peak").read_text())
        return digest.hexdigest(), peak and int(peak[1]) / 1024

    def output(self, *arguments):
        return subprocess.check_output([*self.command, *arguments], stdin=subprocess.DEVNULL)


class Shells:
    def __init__(self, sqlite3, duckdb, litesh):
        self.sqlite3, self.litesh = Shell("sqlite3", sqlite3), Shell("litesh", litesh, "-undo", "off")
        self.unrecorded = Shell("`-undo off`", litesh, "-undo", "off")
        self.recorded = Shell("litesh", litesh, "-undo", "on")
        self.duckdb = duckdb and Shell("DuckDB", duckdb)
        self.disagreements = []


def wait(process, patience):
    """Whether it ended by itself. `Popen.wait(timeout)` polls, which would blur short times."""
    timer = threading.Timer(patience, process.kill)
    timer.start()
    process.wait()
    in_time = not timer.finished.is_set() and process.returncode != -9
    timer.cancel()
    return in_time


def expect_success(process):
    if process.returncode:
        sys.exit(f"status {process.returncode} from {process.args}")


def duration(seconds):
    if seconds is None:
        return ""
    return f"{seconds * 1000:.1f} ms" if seconds < 0.1 else f"{seconds:.2f} s"


def megabytes(peak):
    return f"{peak:.0f} MB" if peak else ""


def table(headings, rows):
    print("|", " | ".join(headings), "|")
    print("|---" + "|--:" * (len(headings) - 1) + "|")
    for row in rows:
        print("|", " | ".join(row), "|", flush=True)
