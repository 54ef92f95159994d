"""The table of time and memory."""

import sys
from statistics import median

from data import DataFiles, Dataset
from measure import SCRATCH, duration, megabytes, table
from workloads import AGAINST_DUCKDB, AGAINST_SQLITE3, RECORDED


def compare(shells, peer, label, workload, pairs, ours=None):
    sides = [(peer, workload.job), (ours or shells.litesh, workload.our_job or workload.job)]

    def outcome(shell, job):
        digest, peak = shell.inspect(job)
        return (digest, workload.stores and shells.sqlite3.output(SCRATCH, ".sha3sum --schema")), peak

    def sample(shell, job):
        return median(shell.seconds(job) for _ in range(workload.repeats))

    # This run also warms the file cache.
    (expected, their_peak), (actual, our_peak) = (outcome(*side) for side in sides)
    if expected != actual:
        shells.disagreements.append(label)
    times = []
    for pair in range(pairs):
        order = -1 if pair % 2 else 1
        times.append([sample(*side) for side in sides[::order]][::order])
    ratio = median(theirs / ours for theirs, ours in times)
    return [
        label,
        peer.name,
        f"{ratio:.2f}×" if expected == actual else "DIFFERS",
        *(duration(median(side)) for side in zip(*times)),
        *map(megabytes, [their_peak, our_peak]),
    ]


def rows(shells, options):
    dataset = Dataset(shells.sqlite3, options.shape, options.rows)
    files = DataFiles(shells.duckdb, options.rows * 8)
    for name in options.workloads:
        if name in AGAINST_SQLITE3:
            label, workload = AGAINST_SQLITE3[name]
            yield compare(shells, shells.sqlite3, label, workload(dataset), options.pairs)
        elif name in RECORDED:
            label, workload = RECORDED[name]
            yield compare(shells, shells.unrecorded, label, workload(dataset), options.pairs, shells.recorded)
        elif shells.duckdb:
            label, workload = AGAINST_DUCKDB[name]
            yield compare(shells, shells.duckdb, label, workload(files), max(1, options.pairs // 3))
        else:
            print(f"{name} is skipped: it needs --duckdb", file=sys.stderr)


def report(shells, options):
    headings = ["Workload", "Peer", "Ratio", "Peer's time", "litesh's time", "Peer's memory", "litesh's memory"]
    table(headings, rows(shells, options))
