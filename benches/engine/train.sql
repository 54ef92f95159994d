-- A little of everything that people do in a shell, for train.c. A path that is missing here,
-- in a function that is not, is compiled for size and not for speed.
PRAGMA synchronous = OFF;
CREATE TABLE item(id INTEGER PRIMARY KEY, kind INTEGER, price REAL, weight REAL, made TEXT,
                  owner TEXT NOT NULL, note TEXT, grade INTEGER);
CREATE TABLE copy(id INTEGER PRIMARY KEY, kind INTEGER, price REAL, weight REAL, made TEXT,
                  owner TEXT, note TEXT, grade INTEGER);
CREATE TABLE loose(a, b, c, d, e, f, g, h);
CREATE TABLE kind(name TEXT PRIMARY KEY, code INTEGER UNIQUE, rate NUMERIC) WITHOUT ROWID;
CREATE TABLE log(at INTEGER PRIMARY KEY, what TEXT, amount);

-- Loading.
BEGIN;
WITH RECURSIVE number(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM number LIMIT 40000),
  scattered AS (SELECT n, n * 2654435761 % 4294967291 AS x FROM number)
INSERT INTO item
SELECT n, x % 500, x % 100000 / 100.0, x / 7919.0, datetime(1500000000 + x % 300000000, 'unixepoch'),
       'owner' || (x % 20011), substr(printf('%.*c', 30, 'n') || hex(x), 1 + x % 50), nullif(x % 4, 0)
FROM scattered;
INSERT INTO kind SELECT DISTINCT 'kind ' || kind, kind, kind / 8.0 FROM item;
SELECT load('INSERT OR FAIL INTO copy VALUES' || group_concat('(?,?,?,?,?,?,?,?)')) FROM item WHERE id <= 50;
SELECT feed(iif(id % 8, NULL, id), kind, price, weight, made, owner, note, grade) FROM item;
SELECT load('INSERT OR FAIL INTO loose VALUES' || group_concat('(?,?,?,?,?,?,?,?)')) FROM item WHERE id <= 50;
SELECT feed('' || id, '' || kind, '' || price, made, made, owner, note, iif(grade, 'x', x'00')) FROM item;
SELECT load('INSERT INTO log VALUES(?,?,?)');
SELECT feed(id, owner, price) FROM item;

-- A script of small statements.
SELECT run(printf('INSERT INTO log(what, amount) VALUES(%Q, %s);
                   UPDATE copy SET grade = grade + %d WHERE id = %d;
                   SELECT owner, price * 1.5 FROM item WHERE id = %d;
                   DELETE FROM log WHERE at = %d AND amount > 300;',
                  owner, price, kind, id * 7, id * 3, id))
FROM item WHERE id <= 4000;
COMMIT;

-- Exporting.
SELECT * FROM item;
SELECT * FROM copy;
SELECT * FROM loose;
SELECT * FROM log;

-- Sorting, grouping and joining.
CREATE INDEX by_owner ON item(owner, made);
CREATE INDEX by_kind ON item(kind);
CREATE INDEX by_price ON copy(price);
SELECT kind % 100, count(*), max(owner), sum(price), avg(weight), min(grade) FROM copy GROUP BY 1;
SELECT owner, count(DISTINCT kind), group_concat(id) FROM copy GROUP BY owner ORDER BY 2 DESC LIMIT 20;
SELECT * FROM item ORDER BY weight DESC;
SELECT DISTINCT note COLLATE NOCASE FROM item UNION SELECT owner FROM copy ORDER BY 1;
SELECT k.name, sum(i.price * k.rate)
FROM item i JOIN kind k ON k.code = i.kind LEFT JOIN copy c ON c.id = i.id
WHERE c.grade IS NOT NULL GROUP BY k.name HAVING count(*) > 1;
SELECT count(*) FROM item i JOIN log l ON l.what = i.owner WHERE i.id < 5000;
SELECT count(*) FROM copy c WHERE EXISTS (SELECT 1 FROM item WHERE owner = 'owner' || c.id);
SELECT id, rank() OVER w, sum(price) OVER w FROM item WHERE id < 8000
WINDOW w AS (PARTITION BY grade ORDER BY price);

-- Expressions.
SELECT id, upper(owner), length(note), coalesce(grade, 0), round(price),
       CASE WHEN price < 500 THEN 'low' ELSE 'high' END
FROM item
WHERE note LIKE '%1A%' OR kind IN (SELECT code FROM kind WHERE rate > 50) OR made BETWEEN '2020' AND '2021';
SELECT abs(price - weight), NOT kind & 3 | id >> 2, kind <> grade AND price >= 9, CAST(price AS TEXT),
       CAST(made AS INTEGER), replace(note, 'n', 'é'), instr(owner, '7'), trim(note), owner GLOB '*[12]',
       strftime('%Y-%m', made), json_object('kind', kind, 'note', note) ->> 'note', CAST(note AS BLOB)
FROM item WHERE id <= 10000;

-- Changing rows.
INSERT INTO item SELECT NULL, kind, price, weight, made, owner, note, grade FROM item WHERE id % 3 = 0;
UPDATE item SET price = price * 2, note = note || '!' WHERE grade = 1;
DELETE FROM item WHERE grade = 2;

-- Small transactions in a write-ahead log, with a trigger, a foreign key and long values.
PRAGMA journal_mode = WAL;
PRAGMA foreign_keys = ON;
CREATE TABLE stock(code INT PRIMARY KEY REFERENCES kind(code), held INT CHECK (held > 0), image BLOB) STRICT;
CREATE TRIGGER noting AFTER UPDATE ON stock BEGIN INSERT INTO log VALUES(NULL, 'stock', new.held); END;
SELECT run(printf('INSERT INTO stock VALUES(%d, 1, zeroblob(%d)) ON CONFLICT DO UPDATE SET held = held + 1',
                  kind, id * 3))
FROM item WHERE id <= 3000;
SELECT * FROM stock JOIN item ON kind = code WHERE id % 10 = 0;
PRAGMA integrity_check;
VACUUM;
