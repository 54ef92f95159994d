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
        self.name = f"{shape}-{self.rows}"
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

    def csv(self):
        return self._export("csv", ".mode csv", ".headers on", "SELECT * FROM t")

    def dump(self):
        return self._export("sql", ".dump")

    def small_statements(self):
        def write(path):
            lines = ["CREATE TABLE s(k INTEGER PRIMARY KEY, name TEXT, n INTEGER);", "BEGIN;"]
            for k in range(1, self.rows // 20 + 2):
                lines += [
                    f"INSERT INTO s(k, name, n) VALUES({k}, 'name ' || {k}, {k} % 7);",
                    f"UPDATE s SET n = n + {k % 5} WHERE k = {k // 2};",
                    f"SELECT name, n * 1.5 FROM s WHERE k = {k // 3};",
                    f"DELETE FROM s WHERE k = {k - 100} AND n = 3;",
                ]
            Path(path).write_text("\n".join([*lines, "COMMIT;\n"]))

        return self._file("small.sql", write)


class Data:
    def __init__(self, sqlite3):
        self.sqlite3 = sqlite3

    def of(self, rows, shape="mixed"):
        return Dataset(self.sqlite3, shape, rows)
