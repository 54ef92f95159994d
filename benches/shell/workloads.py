"""What is timed. Each workload is a function from a dataset to the jobs that it needs."""

from dataclasses import dataclass

from measure import SCRATCH, Job

EVERY_ROW = "SELECT * FROM t"


@dataclass
class Workload:
    job: Job
    # The engine's share: what would be left if the shell cost nothing.
    floor: Job = None
    # What litesh runs, where sqlite3 has no such command.
    our_job: Job = None
    # A query whose answer must be the same in the databases that the shells leave.
    stored: str = None
    # Runs in one sample, for a job too short to time alone.
    repeats: int = 1


def export(*commands):
    def workload(data):
        return Workload(Job([data.database(), *commands]), floor=Job([data.database(), ".mode off", EVERY_ROW]))

    return workload


def mode(name):
    return export(f".mode {name}", EVERY_ROW)


def load(data, job, our_job=None, stored=".sha3sum --schema"):
    copy = [f"ATTACH '{data.database()}' AS source", "INSERT INTO main.t SELECT * FROM source.t WHERE true"]
    return Workload(job, Job([SCRATCH, data.schema, *copy]), our_job, stored)


def typed_import(data):
    return Job([SCRATCH, data.schema, f".import --csv --skip 1 {data.csv()} t"])


def plain_import(data):
    return Job([SCRATCH, f".import --csv {data.csv()} t"])


def auto_import(data):
    """The peer imports text; litesh also works out the dialect and each column's type."""
    ours = Job([SCRATCH, f".import --auto {data.csv()} t"])
    return load(data, plain_import(data), ours, "SELECT count(*), sum(id), sum(c1), sum(length(c6)) FROM t")


def group_by(data):
    return Workload(Job([data.database(), "SELECT c1 % 100, count(*), max(c5) FROM t GROUP BY 1"]))


def create_index(data):
    copy = [f"ATTACH '{data.database()}' AS source", "CREATE TABLE c AS SELECT c4, c5 FROM source.t"]
    return Workload(Job([":memory:", *copy, "CREATE INDEX i ON c(c5, c4)"]))


ALL = {
    "csv": mode("csv"),
    "json": mode("json"),
    "list": mode("list"),
    "dump": export(".dump"),
    "box": mode("box"),
    "table": mode("table"),
    "column": mode("column"),
    "markdown": mode("markdown"),
    "import-new": lambda data: load(data, plain_import(data)),
    "import-existing": lambda data: load(data, typed_import(data)),
    "import-auto": auto_import,
    "restore-stdin": lambda data: load(data, Job([SCRATCH], data.dump())),
    "restore-read": lambda data: load(data, Job([SCRATCH, f".read {data.dump()}"])),
    "start-up": lambda _: Workload(Job([":memory:", "select 1"]), repeats=40),
    "group-by": group_by,
    "create-index": create_index,
    "small-statements": lambda data: Workload(Job([":memory:"], data.small_statements())),
}
