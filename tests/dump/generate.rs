//! Random databases, each as a script that builds it and a script that prints all that it holds.

use fastrand::Rng;

/// Joins pieces of SQL that need not be UTF-8.
macro_rules! sql {
    ($($piece:expr),+ $(,)?) => { [$(AsRef::<[u8]>::as_ref(&$piece)),+].concat() };
}
pub(crate) use sql;

const AWKWARD: [&[u8]; 24] = [
    b"'",
    b"\"",
    b"`",
    b"]",
    b"\\",
    b"\\u0041",
    b"\n",
    b"\r\n",
    b"\r",
    b"\t",
    b";",
    b"--",
    b"/*",
    b"\ngo\n",
    b"\n.quit\n",
    b"\x1b",
    b"\x7f",
    b"\xff",
    b"\xc3",
    b"\xc3\xa9",
    b"\xef\xbb\xbf",
    b",",
    b" ",
    b"word",
];

pub fn awkward_bytes(random: &mut Rng) -> Vec<u8> {
    let count = random.usize(..5);
    let pieces = (0..count).flat_map(|_| AWKWARD[random.usize(..AWKWARD.len())]);
    pieces.copied().collect()
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02X}")).collect()
}

/// As a script must spell it: a shell drops one carriage return at the end of each line.
fn quoted(text: &[u8], quote: u8) -> Vec<u8> {
    let mut out = vec![quote];
    for (at, &byte) in text.iter().enumerate() {
        if byte == quote || text[at..].starts_with(b"\r\n") {
            out.push(byte);
        }
        out.push(byte);
    }
    out.push(quote);
    out
}

fn name(random: &mut Rng, unique: &str) -> Vec<u8> {
    match random.u8(..3) {
        0 => unique.into(),
        _ => quoted(&sql!(unique, awkward_bytes(random)), b'"'),
    }
}

pub fn real(random: &mut Rng) -> String {
    let edges = [
        0.0,
        0.1,
        1e15,
        1e17,
        f64::MAX,
        f64::MIN_POSITIVE,
        5e-324,
        i64::MAX as f64,
    ];
    let number = match random.u8(..5) {
        0 => edges[random.usize(..edges.len())],
        1 => f64::from_bits(random.u64(..1 << 52)),
        2 => f64::from(random.i32(..)) / 100.0,
        _ => f64::from_bits(random.u64(..f64::INFINITY.to_bits())),
    };
    let sign = if random.bool() && number > 0.0 {
        "-"
    } else {
        ""
    };
    match random.u8(..20) {
        0 => format!("{sign}9e999"),
        _ => format!("{sign}{number:e}"),
    }
}

fn integer(random: &mut Rng) -> i64 {
    [0, i64::MIN, i64::MAX, random.i64(..), random.i64(-9..9)][random.usize(..5)]
}

pub fn text(random: &mut Rng) -> String {
    let mut bytes = awkward_bytes(random);
    if random.u8(..4) == 0 {
        bytes.extend([0, random.u8(..), random.u8(..)]);
    }
    format!("CAST(x'{}' AS TEXT)", hex(&bytes))
}

pub fn value(random: &mut Rng) -> String {
    match random.u8(..8) {
        0 => "NULL".into(),
        1 => integer(random).to_string(),
        2 | 3 => real(random),
        4 => format!("x'{}'", hex(&awkward_bytes(random))),
        5 => format!("'{}'", integer(random)),
        _ => text(random),
    }
}

/// An expression that tells any two values apart, without the shell's own formatting.
pub fn exactly(column: &[u8]) -> Vec<u8> {
    let real = sql!("format('%!.25e', ", column, ")");
    sql!(
        "typeof(",
        column,
        ") || iif(typeof(",
        column,
        ") = 'real', ",
        real,
        ", hex(",
        column,
        "))"
    )
}

pub struct Table {
    pub name: Vec<u8>,
    /// Those that can be written.
    pub columns: Vec<Vec<u8>>,
    pub has_rowid: bool,
}

#[derive(Default)]
pub struct Sample {
    pub script: Vec<u8>,
    pub tables: Vec<Table>,
    queries: Vec<u8>,
    has_statistics: bool,
}

impl Sample {
    pub fn new(random: &mut Rng) -> Self {
        let mut sample = Self::default();
        sample.run("BEGIN");
        for number in 0..random.usize(1..6) {
            sample.add_table(random, number);
        }
        if random.bool() {
            sample.add_virtual_tables(random);
        }
        sample.add_dependents(random);
        if random.u8(..4) == 0 {
            sample.run("ANALYZE");
            sample.has_statistics = true;
        }
        sample.run("COMMIT");
        sample
    }

    /// A script that prints the schema and every row.
    pub fn fingerprint(&self, with_rowids: bool) -> Vec<u8> {
        let statistics = "SELECT hex(tbl), hex(idx), stat FROM sqlite_stat1 ORDER BY 1, 2;";
        sql!(
            self.own_fingerprint(with_rowids),
            if self.has_statistics { statistics } else { "" }
        )
    }

    /// `fingerprint` without the query planner's statistics.
    pub fn own_fingerprint(&self, with_rowids: bool) -> Vec<u8> {
        let mut script = sql!(
            "SELECT type, hex(name), hex(tbl_name), hex(rtrim(sql, char(10))) ",
            "FROM sqlite_schema WHERE name NOT GLOB 'sqlite_s*' ORDER BY name;\nPRAGMA integrity_check;\n",
            self.queries
        );
        for table in &self.tables {
            let mut columns: Vec<_> = table.columns.iter().map(|name| exactly(name)).collect();
            if with_rowids && table.has_rowid {
                columns.push(b"oid".into());
            }
            let row = columns.join(&b" || ' ' || "[..]);
            script.extend(sql!("SELECT ", row, " FROM ", table.name, " ORDER BY 1;\n"));
        }
        script
    }

    fn run(&mut self, statement: impl AsRef<[u8]>) {
        self.script.extend(sql!(statement, ";\n"));
    }

    fn ask(&mut self, query: impl AsRef<[u8]>) {
        self.queries.extend(sql!(query, ";\n"));
    }

    fn add_table(&mut self, random: &mut Rng, number: usize) {
        let key = [
            "",
            "INTEGER PRIMARY KEY",
            "INTEGER PRIMARY KEY AUTOINCREMENT",
            "INTEGER PRIMARY KEY DESC",
            "ANY PRIMARY KEY",
            "ANY PRIMARY KEY",
        ][random.usize(..6)];
        let (strict, has_rowid) = (
            random.u8(..4) == 0,
            !key.starts_with("ANY") || random.bool(),
        );
        let mut columns = vec![name(random, "k")];
        let key = if key.is_empty() { "ANY" } else { key };
        let mut definition = sql!(columns[0], " ", key);
        for unique in ["rowid", "_rowid_", "[select]", "c1", "c2"] {
            if random.bool() {
                let column = if unique.starts_with('c') {
                    name(random, unique)
                } else {
                    unique.into()
                };
                let types = [
                    "ANY",
                    "",
                    "TEXT",
                    "REAL",
                    "INT",
                    "NUMERIC",
                    "BLOB",
                    "TEXT COLLATE NOCASE",
                ];
                let kind = types[if strict {
                    0
                } else {
                    random.usize(..types.len())
                }];
                let default = quoted(&awkward_bytes(random), b'\'');
                definition.extend(sql!(", ", column, " ", kind, " DEFAULT ", default));
                columns.push(column);
            } else if random.bool() {
                let storage = ["VIRTUAL", "STORED"][random.usize(..2)];
                let computed = name(random, &format!("g{}", definition.len()));
                definition.extend(sql!(
                    ", ",
                    computed,
                    " ANY AS (hex(",
                    columns[0],
                    ")) ",
                    storage
                ));
            }
        }
        let options = [(strict, "STRICT"), (!has_rowid, "WITHOUT ROWID")];
        let options: Vec<_> = options
            .iter()
            .filter(|option| option.0)
            .map(|option| option.1)
            .collect();
        let table = Table {
            name: name(random, &format!("t{number}")),
            columns,
            has_rowid,
        };
        self.run(sql!(
            "CREATE TABLE ",
            table.name,
            "(",
            definition,
            ") ",
            options.join(", ")
        ));
        self.script.extend(table.changes(random));
        if key.ends_with("AUTOINCREMENT") {
            self.ask("SELECT hex(name), seq FROM sqlite_sequence ORDER BY 1");
        }
        self.tables.push(table);
    }

    fn add_virtual_tables(&mut self, random: &mut Rng) {
        let search = sql!("\"s", ["", " ", "'", "\"\""][random.usize(..4)], "\"");
        let module = ["fts4", "fts5"][random.usize(..2)];
        self.run(sql!(
            "CREATE VIRTUAL TABLE ",
            search,
            " USING ",
            module,
            "(body)"
        ));
        self.run("CREATE VIRTUAL TABLE boxes USING rtree(id, low, high)");
        for id in 0..random.u8(..9) {
            self.run(sql!(
                "INSERT INTO ",
                search,
                " VALUES('word ' || ",
                text(random),
                ")"
            ));
            self.run(format!(
                "INSERT INTO boxes VALUES({id}, {}, 1000.5)",
                random.u8(..)
            ));
        }
        self.ask(sql!(
            "SELECT rowid, hex(body) FROM ",
            search,
            " WHERE body MATCH 'word'"
        ));
        self.ask("SELECT * FROM boxes WHERE low < 200 ORDER BY id");
    }

    /// A view on a view that is made later, and triggers that would show if they fired too soon.
    fn add_dependents(&mut self, random: &mut Rng) {
        let table = &self.tables[random.usize(..self.tables.len())];
        let (table, column) = (table.name.clone(), table.columns[0].clone());
        let [outer, inner, first, second, index] =
            ["v1", "v2", "r1", "r2", "i"].map(|unique| name(random, unique));
        let comment = ["", " -- note\n", " /* ; */"][random.usize(..3)];
        self.run(sql!(
            "CREATE VIEW ",
            outer,
            " AS SELECT * FROM ",
            inner,
            comment
        ));
        self.run(sql!(
            "CREATE VIEW ",
            inner,
            " AS SELECT count(*) FROM ",
            table
        ));
        let delete = sql!("BEGIN DELETE FROM ", table, "; END");
        self.run(sql!(
            "CREATE TRIGGER ",
            first,
            " INSTEAD OF DELETE ON ",
            outer,
            " ",
            delete
        ));
        self.run(sql!(
            "CREATE TRIGGER ",
            second,
            " AFTER INSERT ON ",
            table,
            " BEGIN DELETE FROM ",
            outer,
            "; END"
        ));
        self.run(sql!(
            "CREATE INDEX ",
            index,
            " ON ",
            table,
            "(",
            column,
            " DESC)",
            comment
        ));
        self.ask(sql!("SELECT * FROM ", outer));
    }
}

impl Table {
    /// Statements that add, change and remove rows.
    pub fn changes(&self, random: &mut Rng) -> Vec<u8> {
        let mut script = Vec::new();
        let key = &self.columns[0];
        for _ in 0..random.usize(..12) {
            let mut values = vec![random.i64(-5..20).to_string()];
            values.extend(self.columns[1..].iter().map(|_| value(random)));
            script.extend(sql!(
                "REPLACE INTO ",
                self.name,
                " VALUES(",
                values.join(", "),
                ");\n"
            ));
        }
        let gone = random.u8(2..9).to_string();
        script.extend(sql!(
            "DELETE FROM ",
            self.name,
            " WHERE ",
            key,
            " % ",
            gone,
            " = 1;\n"
        ));
        script
    }
}
