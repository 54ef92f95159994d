"""The tables of time and memory."""

import os
from dataclasses import dataclass
from statistics import median

import workloads
from data import SHAPES
from measure import SCRATCH, Job, Shell, duration, megabytes, on_one_core, table

ON_EVERY_SHAPE = ["csv", "json", "list", "dump", "box", "import-new", "import-existing", "restore-read"]
# These would only repeat a neighbour's row, or do not depend on the size.
AT_USUAL_SIZE_ONLY = ["table", "column", "markdown", "restore-read", "start-up"]


@dataclass
class Result:
    theirs: float
    ours: float
    ratio: float
    their_peak: float
    our_peak: float
    agree: bool

    def ratio_text(self):
        return f"{self.ratio:.2f}×" if self.agree else "DIFFERS"


def compare(shells, name, dataset, pairs):
    workload = workloads.ALL[name](dataset)
    sides = [(shells.sqlite3, workload.job), (shells.litesh, workload.our_job or workload.job)]

    def outcome(shell, job):
        digest, peak = shell.inspect(job)
        return (digest, workload.stored and shells.sqlite3.output(SCRATCH, workload.stored)), peak

    def sample(shell, job):
        return median(shell.seconds(job) for _ in range(workload.repeats))

    # This run also warms the file cache.
    (expected, their_peak), (actual, our_peak) = (outcome(*side) for side in sides)
    if expected != actual:
        shells.disagreements.append(f"{name} on {dataset.name}")
    times = []
    for pair in range(pairs):
        order = -1 if pair % 2 else 1
        times.append([sample(*side) for side in sides[::order]][::order])
    theirs, ours = map(median, zip(*times))
    ratio = median(theirs / ours for theirs, ours in times)
    return Result(theirs, ours, ratio, their_peak, our_peak, expected == actual)


def full_table(title, shells, dataset, names, pairs):
    floors = {}

    def floor(job):
        key = job and tuple(job.arguments)
        if job and key not in floors:
            both = [shells.sqlite3, shells.litesh]
            floors[key] = min(median(shell.seconds(job) for _ in range(fewer(pairs))) for shell in both)
        return floors.get(key)

    def row(name):
        result = compare(shells, name, dataset, pairs)
        times = [result.theirs, result.ours, floor(workloads.ALL[name](dataset).floor)]
        peaks = [result.their_peak, result.our_peak]
        return [name, result.ratio_text(), *map(duration, times), *map(megabytes, peaks)]

    headings = ["Workload", "Ratio", "sqlite3", "litesh", "Floor", "sqlite3 peak", "litesh peak"]
    table(f"{title}: {dataset.rows:,} rows of eight mixed columns", headings, map(row, names))


def fewer(pairs):
    return (pairs + 1) // 2


def usual(shells, data, options):
    full_table("The usual size", shells, data.of(options.rows), options.workloads, options.pairs)


def ten_times(shells, data, options):
    names = [name for name in options.workloads if name not in AT_USUAL_SIZE_ONLY] or options.workloads
    full_table("Ten times the size", shells, data.of(options.rows * 10), names, max(1, options.pairs // 3))


def one_core(shells, data, options):
    if not hasattr(os, "sched_setaffinity"):
        print("\nThis system cannot keep a process to one core.")
        return
    with on_one_core():
        full_table("One core", shells, data.of(options.rows), options.workloads, fewer(options.pairs))


def shapes(shells, data, options):
    others = [shape for shape in SHAPES if shape != "mixed"]

    def cell(name, shape):
        result = compare(shells, name, data.of(options.rows, shape), fewer(options.pairs))
        if name == "box" and result.our_peak:
            return f"{result.ratio_text()} in {result.our_peak / result.their_peak:.0%} of the memory"
        return result.ratio_text()

    names = [name for name in options.workloads if name in ON_EVERY_SHAPE]
    rows = ([name, *(cell(name, shape) for shape in others)] for name in names)
    table("Other shapes of data: ratios", ["Workload", *others], rows)


def duckdb(shells, data, options):
    if not options.duckdb:
        print("\nDuckDB is not installed, so CSV loading was not compared with it.")
        return
    peer = Shell(options.duckdb)

    def row(dataset):
        theirs = Job([SCRATCH, f"CREATE TABLE t AS SELECT * FROM read_csv('{dataset.csv()}')"])
        ours = workloads.auto_import(dataset).our_job
        times = [(peer.seconds(theirs), shells.litesh.seconds(ours)) for _ in range(fewer(options.pairs))]
        ratio = median(theirs / ours for theirs, ours in times)
        return [f"{dataset.rows:,}", f"{ratio:.2f}×", *(duration(median(side)) for side in zip(*times))]

    datasets = [data.of(options.rows), data.of(options.rows * 10)]
    headings = ["Rows", "Ratio", "DuckDB", "litesh"]
    table("Loading CSV with inferred types, each into its own format", headings, map(row, datasets))
