"""The benchmark's data: the same on every run, and made only when a workload asks for it."""

from pathlib import Path

WORDS = "lorem ipsum, dolor sit amet consectetur \"adipiscing\" elit sed do eiusmod tempor it''s magna "
FOREIGN_WORDS = "café naïve Zürich 東京都 大阪市 Москва Αθήνα São Paulo 서울특별시 Kraków İstanbul "


def scattered(salt, modulus):
    return f"((value * {2654435761 + 40503 * salt} + {salt}) % 4294967291 % {modulus})"


def integer(salt):
    return "INTEGER", scattered(salt, 10 ** (2 + salt % 7))


def price(salt):
    return "REAL", f"{scattered(salt, 100_000)} / 100.0"


def measurement(salt):
    return "REAL", f"{scattered(salt, 1_000_000_007)} / 7919.0"


def date(salt):
    return "TEXT", f"datetime(1500000000 + {scattered(salt, 300_000_000)}, 'unixepoch')"


def address(salt):
    return "TEXT", f"'user' || {scattered(salt, 1_000_000)} || '@example.com'"


def prose(salt, longest=40, words=WORDS):
    return "TEXT", f"'a' || substr('{words * 8}', 1 + {scattered(salt, 60)}, {scattered(salt + 1, longest)}) || 'z'"


def long_prose(salt):
    return prose(salt, 300)


def foreign(salt):
    return prose(salt, 30, FOREIGN_WORDS)


def sparse(salt):
    return "INTEGER", f"nullif({scattered(salt, 4)}, 0)"


MIXED = [integer, price, measurement, date, address, prose, sparse]
# The columns after the key, and the share of the usual number of rows that gives a like amount of work.
SHAPES = {
    "mixed": (MIXED, 1),
    "narrow": ([address], 2),
    "wide": (MIXED * 7, 1 / 8),
    "numeric": ([integer, price, measurement] * 2 + [integer], 1),
    "text-heavy": ([long_prose] * 3, 1 / 3),
    "non-ASCII": ([foreign] * 4, 1 / 2),
}


class Dataset:
    """One table, `t`, as a database, a CSV file and a dump."""

    def __init__(self, sqlite3, shape, usual_rows):
        kinds, share = SHAPES[shape]
        self.sqlite3, self.rows = sqlite3, max(1, int(usual_rows * share))
        self.shape, self.usual_rows, self.name = shape, usual_rows, f"{shape}-{self.rows}"
        self.columns = [kind(salt) for salt, kind in enumerate(kinds, 1)]
        declared = ", ".join(f"c{n} {type_}" for n, (type_, _) in enumerate(self.columns, 1))
        self.schema = f"CREATE TABLE t(id INTEGER PRIMARY KEY, {declared})"

    def _file(self, suffix, make):
        path = f"{self.name}.{suffix}"
        if not Path(path).exists():
            make(path)
        return path

    def _export(self, suffix, *commands):
        return self._file(suffix, lambda path: self.sqlite3.output(self.database(), f".output {path}", *commands))

    def database(self):
        values = ", ".join(expression for _, expression in self.columns)
        fill = f"INSERT INTO t SELECT value, {values} FROM generate_series(1, {self.rows})"
        return self._file("db", lambda path: self.sqlite3.output(path, self.schema, fill))

    def times(self, factor):
        return Dataset(self.sqlite3, self.shape, self.usual_rows * factor)

    def gigabyte(self):
        fill = "INSERT INTO t SELECT value, 0, zeroblob(1000) FROM generate_series(1, 1000000)"
        return self._file("1g.db", lambda path: self.sqlite3.output(path, "CREATE TABLE t(id INTEGER PRIMARY KEY, n, body)", fill))

    def csv(self):
        return self._export("csv", ".mode csv", ".headers on", "SELECT * FROM t")

    def dump(self):
        return self._export("sql", ".dump")


class DataFiles:
    """One table as CSV, JSON Lines and Parquet files, written by DuckDB."""

    TABLE = "readings"

    def __init__(self, duckdb, rows):
        self.duckdb, self.rows = duckdb, rows

    def file(self, suffix):
        path = f"{self.TABLE}.{suffix}"
        query = f"""
            SELECT value AS id, 'name ' || {scattered(1, 4001)} AS name,
                   DATE '2020-01-01' + {scattered(2, 2000)}::INTEGER AS day,
                   {scattered(3, 1_000_000)} / 100.0 AS reading, {scattered(4, 1000)} AS n,
                   'a "note", number ' || {scattered(5, 100_000)} AS note
            FROM range({self.rows}) AS numbers(value)"""
        if not Path(path).exists():
            self.duckdb.output(":memory:", f"COPY ({query}) TO '{path}'")
        return path
