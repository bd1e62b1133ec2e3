import concurrent.futures
import decimal
import json
import os
import urllib.parse
import uuid

import psycopg
import psycopg.rows
import pyarrow as pa
import pytest

import serving
from projects import REPORT, SALES, unordered

OWNER = urllib.parse.urlsplit(os.environ["POSTGRES_URL"])


@pytest.fixture
def url(monkeypatch):
    name = f"d{uuid.uuid4().hex}"
    with psycopg.connect(OWNER.geturl(), autocommit=True) as owner:
        owner.execute(f"CREATE DATABASE {name}")
    monkeypatch.setenv("PGPASSWORD", OWNER.password)
    return f"postgresql://{OWNER.username}@{OWNER.hostname}:{OWNER.port}/{name}"


@pytest.fixture
def db(url):
    with psycopg.connect(url, autocommit=True, row_factory=psycopg.rows.dict_row) as connection:
        connection.execute("""
            CREATE TABLE sales(id bigint PRIMARY KEY, day date, channel text, price numeric(9,2), written timestamptz DEFAULT now());
            INSERT INTO sales SELECT n, DATE '2024-01-01' + n / 200, (ARRAY['web', '', NULL])[1 + n % 3], n % 97 * 1.25,
                                     TIMESTAMPTZ '2024-01-01' + n * INTERVAL '1 second' FROM generate_series(0, 17990, 10) AS n;
            CREATE VIEW shown AS SELECT * FROM sales""")
        yield connection


def define(project, url, settings=None, **table):
    project.define({"connection": "db"} | table, settings, {"db": {"type": "postgres", "url": url}})


def as_written(db):
    return pa.Table.from_pylist(db.execute("SELECT * FROM sales").fetchall(), SALES.append(pa.field("written", pa.timestamp("us", "UTC"))))


@pytest.mark.parametrize("table", ["public.sales", "shown"])
def test_only_changed_ranges_are_read_again(url, db, project, table):
    define(project, url, table=table, changes="written")
    project.add_model()
    project.expect(as_written(db))
    db.execute("UPDATE sales SET price = 1, written = written + INTERVAL '1 ms' WHERE id = 17000")
    project.expect(as_written(db), months_kept=2)
    db.execute("DELETE FROM sales WHERE id = 50")
    project.expect(as_written(db), months_kept=2)
    db.execute("INSERT INTO sales VALUES (-1, '2024-01-01', 'late', 2, '2024-01-01 00:00:03'), (99999, '2024-04-01', 'new', 3, NULL)")
    project.expect(as_written(db))
    db.execute("UPDATE sales SET price = 7 WHERE id = 60")
    project.expect(as_written(db))
    db.execute("TRUNCATE sales")
    assert project.rows() == []


def test_a_server_notices_a_late_commit_and_a_new_column(url, db, project):
    define(project, url, changes="written")
    with project.serve() as server, psycopg.connect(url) as slow:
        slow.execute("INSERT INTO sales(id) VALUES (20000)")
        db.execute("INSERT INTO sales(id) VALUES (20001)")
        serving.wait_for(lambda: server.count() == 1801)
        slow.commit()
        serving.wait_for(lambda: server.count() == 1802)
        db.execute("ALTER TABLE sales ADD qty int DEFAULT 2")
        serving.wait_for(lambda: server.ask("SELECT sum(qty) AS n FROM sales", "csv").text == "n\n3604\n")
        db.execute("ALTER TABLE sales RENAME TO gone")
        serving.wait_for(lambda: 'cannot read db:sales: relation \\"sales\\" does not exist' in str(server.count()))


def test_without_changes_it_is_read_when_due_and_for_a_build(url, db, project):
    define(project, url)
    project.add_model()
    project.expect(as_written(db))
    db.execute("DELETE FROM sales WHERE id < 100")
    assert len(project.rows()) == 1800
    project.run("build")
    assert len(project.rows()) == 1790
    define(project, url, refresh_seconds=0.01)
    assert project.plan(REPORT)["route"] == "index"
    db.execute("DELETE FROM sales WHERE id < 200")
    project.expect(as_written(db))


def waiting(url):
    with psycopg.connect(url) as other:
        return other.execute("SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock'").fetchone()[0]


def test_a_table_that_is_being_loaded_anew_is_not_seen_empty(url, db, project):
    define(project, url)
    with concurrent.futures.ThreadPoolExecutor() as pool:
        with db.transaction():
            db.execute("TRUNCATE sales; INSERT INTO sales(id) VALUES (1)")
            rows = pool.submit(project.rows, "SELECT id FROM sales")
            serving.wait_for(lambda: waiting(url))
        assert rows.result() == [{"id": 1}]
    db.execute('CREATE MATERIALIZED VIEW "a.b" AS SELECT 2 AS id')
    define(project, url, table="public.a.b")
    assert project.rows() == [{"id": 2}]


def test_types(url, db, project):
    db.execute(r"""
        CREATE TYPE mood AS ENUM ('fine'); CREATE DOMAIN cents AS numeric(12,2);
        CREATE TABLE "Odd ""one" AS SELECT true AS b, 1::int2 AS small, 0.1::float8 / 3 AS real, 1.5::cents AS cents, 2.5::money AS money,
            12345678901234567890.123::numeric AS free, E'a,"b"\r\n\\N\n' AS "te""xt", ''::varchar(3) AS empty, 'a'::char(3) AS padded,
            '\x00ff'::bytea AS bytes, '12:30:01.5'::time AS time, '2024-03-31 01:30:00.00025'::timestamp AS local,
            '2024-03-31 01:30+05'::timestamptz AS instant, gen_random_uuid() AS uuid, ARRAY[1, NULL] AS numbers,
            ARRAY['a"', 'NULL'] AS words, '{"a": 1}'::jsonb AS json, 'fine'::mood AS mood, '-1 day'::interval AS span,
            '0044-03-15 BC'::date AS ides, repeat('x', 3000000) AS long;
        INSERT INTO "Odd ""one" DEFAULT VALUES""")
    define(project, url, table='Odd "one', columns={"free": "DECIMAL(38,3)"})
    written = db.execute('SELECT b, small, real, cents, free, "te""xt", empty, bytes, time, local, instant, uuid, numbers, words, mood,'
                         ' long FROM "Odd ""one"').fetchall()
    assert project.rows("SELECT * EXCLUDE (money, padded, json, span, ides) FROM sales") == unordered(written)
    assert project.rows("SELECT money, padded, json, span, year(ides) AS ides FROM sales WHERE b") == [
        {"money": decimal.Decimal("2.5"), "padded": "a", "json": '{"a": 1}', "span": "-1 days", "ides": -43}]


def test_a_refusing_or_slow_server_is_named(url, db, project, monkeypatch):
    define(project, url, changes="writen")
    assert 'did you mean "written"' in project.error()
    define(project, url, {"timeout_seconds": 1})
    with db.transaction():
        db.execute("LOCK sales")
        assert "db:sales" in project.error()
        assert "db:sales: the server has sent no row for 1 s" in project.run("check", fails=True)
        serving.wait_for(lambda: not waiting(url))
    db.execute('ALTER TABLE sales ADD "ID" int')
    define(project, url)
    assert "but for letter case" in project.error()
    monkeypatch.setenv("PGPASSWORD", "hunter2")
    assert "password authentication failed" in project.error() and "hunter2" not in project.error()


def test_init_takes_a_database(url, db, project):
    assert "may hold no secret" in project.run("init", OWNER.geturl(), fails=True)
    assert "has no table missing" in project.run("init", f"{url}#shown,missing", fails=True)
    project.run("init", url)
    tables = json.loads((project.folder / "project.json").read_text())["tables"]
    assert tables == {"sales": {"connection": "postgres", "table": "public.sales"}}
    project.run("build")
    assert project.plan(REPORT)["route"] == "index"
