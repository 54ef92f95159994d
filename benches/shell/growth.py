"""How time and memory grow when one statement or one line is ten times as large."""

from pathlib import Path
from statistics import median

from measure import Job, duration, megabytes, table

PATIENCE = 10


def huge_statement(rows):
    values = ",\n".join(f"({n}, 'row; number {n}')" for n in range(rows))
    return f"CREATE TABLE t(a, b);\nINSERT INTO t VALUES\n{values};\n"


def huge_line(size):
    return f"SELECT length('{'a;b ' * (size // 4)}');\n"


def long_trigger(statements):
    body = "".join(f"INSERT INTO log VALUES({n});\n" for n in range(statements))
    return f"CREATE TABLE t(a);\nCREATE TABLE log(a);\nCREATE TRIGGER g AFTER INSERT ON t BEGIN\n{body}END;\n"


def measure(shell, job, runs):
    """The median time and the peak, or None for both if it takes too long."""
    first = shell.seconds(job, PATIENCE)
    if first is None:
        return None, None
    more = [shell.seconds(job) for _ in range(runs - 1)] if first < 1 else []
    return median([first, *more]), shell.inspect(job)[1]


def change(small, large, show):
    if small and large:
        return f"{show(small)} to {show(large)} ({large / small:.1f}×)"
    return f"over {PATIENCE} s" if show is duration else ""


def report(shells, options):
    cases = [
        ("One statement", huge_statement, max(1, options.rows // 4), "rows"),
        ("One line", huge_line, options.rows * 25, "bytes"),
        ("One trigger", long_trigger, max(1, min(6000, options.rows * 3 // 100)), "statements"),
    ]

    def row(name, script, size, unit):
        jobs = [Job([":memory:"], "small.sql"), Job([":memory:"], "large.sql")]
        for job, factor in zip(jobs, (1, 10)):
            Path(job.script).write_text(script(size * factor))
        cells = [f"{name}, {size:,} to {size * 10:,} {unit}"]
        for shell in (shells.sqlite3, shells.litesh):
            times, peaks = zip(*(measure(shell, job, options.pairs) for job in jobs))
            cells += [change(*times, duration), change(*peaks, megabytes)]
        return cells

    headings = ["Input", "sqlite3 time", "sqlite3 peak", "litesh time", "litesh peak"]
    table(headings, (row(*case) for case in cases))
