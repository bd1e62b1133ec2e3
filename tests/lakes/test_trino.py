"""Hive tables of a real Trino."""
import datetime
import decimal
import json
import os
import urllib.request

import pyarrow as pa
import pytest

import serving
from projects import SALES

URL = os.environ["TRINO_URL"]


def trino(sql):
    request, rows = urllib.request.Request(f"{URL}/v1/statement", sql.encode(), {"X-Trino-User": "tests"}), []
    while request:
        reply = json.load(urllib.request.urlopen(request, timeout=60))
        assert "error" not in reply, reply["error"]["message"]
        rows += reply.get("data", [])
        request = reply.get("nextUri")
    return rows


@pytest.fixture(scope="module", autouse=True)
def schema():
    trino("CREATE SCHEMA hive.shop")
    trino("""CREATE TABLE hive.shop.facts AS SELECT n AS id, date_add('minute', 431 * n, TIMESTAMP '2023-12-30 23:59:59.500') AS ts,
             element_at(ARRAY['web', 'Web', 'wéb ', 'it''s', '', NULL], 1 + n % 6) AS channel, CAST(n % 7 - 3 AS integer) AS qty,
             CAST(nullif(n % 97, 5) * 1.25 AS decimal(9,2)) AS price, IF(n = 9, nan(), n / 4e0) AS weight, n % 2 = 0 AS even
             FROM UNNEST(sequence(1, 2000)) AS t(n)""")


def define(project, table, pushdown=False, **more):
    project.define({"connection": "t", "table": f"hive.shop.{table}"} | more, {"poll_seconds": 600},
                   {"t": {"type": "trino", "url": URL, "user": "tests", "pushdown": pushdown}}, names={"path": "names.json"})
    project.write("names.json", [{"qty": 1, "name": "one"}, {"qty": 2, "name": "two"}])


def as_written():
    rows = [{"id": id, "day": datetime.date.fromisoformat(day), "channel": channel, "price": decimal.Decimal(price)}
            for id, day, channel, price in trino("SELECT id, day, channel, price FROM hive.shop.sales")]
    return pa.Table.from_pylist(rows, SALES)


def test_appends_and_deletes(project):
    rows = ("SELECT n, DATE '2024-{0:02}-01', CAST(n * 0.25 AS decimal(9,2)), IF(n % 2 = 0, 'web', 'shop')"
            " FROM UNNEST(sequence({0}0000, {0}0099)) AS t(n)")
    trino("CREATE TABLE hive.shop.sales(id bigint, day date, price decimal(9,2), channel varchar) WITH (partitioned_by = ARRAY['channel'])")
    trino("INSERT INTO hive.shop.sales " + rows.format(1))
    define(project, "sales", changes="id")
    project.add_model()
    project.expect(as_written())
    trino("INSERT INTO hive.shop.sales " + rows.format(2))
    project.expect(as_written(), months_kept=1)
    trino("DELETE FROM hive.shop.sales WHERE channel = 'web'")
    project.expect(as_written())
    trino("ALTER TABLE hive.shop.sales ADD COLUMN note varchar")
    assert project.rows("SELECT count(*) AS n, count(note) AS notes FROM sales") == [{"n": 100, "notes": 0}]
    trino("DROP TABLE hive.shop.sales")
    assert "cannot read t:hive.shop.sales" in project.error() and "does not exist" in project.error()


def test_types(project):
    trino("""CREATE VIEW hive.shop.odd AS SELECT TINYINT '1' AS tiny, REAL '16777.217' AS single, 0.1e0 / 3 AS real, X'00ff' AS bytes,
             CAST('a' AS char(3)) AS padded, TIMESTAMP '2024-03-31 01:30:00.000250' AS local, ARRAY[1, 2] AS list,
             TIMESTAMP '2024-03-31 01:30:00 Asia/Tokyo' AS instant, DECIMAL '12345678901234567890.123' AS long,
             'a,"b"' || chr(10) AS text""")
    define(project, "odd")
    assert project.rows() == [{
        "tiny": 1, "single": pa.scalar(16777.217, pa.float32()).as_py(), "real": 0.1 / 3, "bytes": b"\0\xff", "padded": "a",
        "local": datetime.datetime(2024, 3, 31, 1, 30, 0, 250), "list": "[1,2]", "long": decimal.Decimal("12345678901234567890.123"),
        "instant": datetime.datetime(2024, 3, 30, 16, 30, tzinfo=datetime.UTC), "text": 'a,"b"\n'}]


# Each with what Trino must be sent, or with None if it must be sent nothing.
MISSES = {
    "SELECT channel, count(*), sum(price), avg(qty), min(ts), max(channel) FROM sales GROUP BY 1": "sum(",
    "SELECT count(*), sum(price * qty - 1) FROM sales WHERE ts >= '2024-02-01' AND channel IN ('web', 'it''s') AND NOT even": "'it''s'",
    "SELECT count(price), max(id) FROM sales WHERE id < 0 OR price IS NULL AND even = true": "IS NULL",
    "SELECT count(*), sum(qty) FROM sales WHERE price BETWEEN 1000 AND 2000.5": "BETWEEN",
    "SELECT date_trunc('week', ts), year(ts), sum(CASE WHEN qty > 0 THEN price ELSE 0 END) FROM sales GROUP BY ALL": "date_trunc('week'",
    "SELECT CAST(ts AS DATE), count(*) FILTER (channel < 'w'), sum(weight) FROM sales WHERE id > 9 GROUP BY 1": "count_if(",
    "SELECT upper(channel), qty / 2, qty % 2, count(*) FROM sales WHERE channel ILIKE 'w%' GROUP BY ALL": "WHERE true GROUP BY",
    "SELECT name, sum(price) FROM sales JOIN names USING (qty) GROUP BY ROLLUP (1)": '"qty"',
    "SELECT max(weight) FROM sales": None,
    "SELECT count(*) FROM sales WHERE weight > 400": None,
    "SELECT id FROM sales WHERE id < 4": None,
}


def test_a_miss_is_pushed_down_as_far_as_it_means_the_same(project):
    define(project, "facts")
    with project.serve() as server:
        wanted = {sql: sorted(server.ask(sql, "csv").text.splitlines()) for sql in MISSES}
        define(project, "facts", pushdown=True)
        for sql, sent in MISSES.items():
            plan = server.plan(sql)
            assert (plan["route"], plan["engine"]) == ("source", "trino" if sent else "duckdb"), sql + server.log.read_text()[-500:]
            assert not sent or sent in plan["sql"].split(";")[0]
            assert sorted(server.ask(sql, "csv").text.splitlines()) == wanted[sql]
        serving.add_user(project.folder.parent, "clerk")
        project.write("acl.json", {"rules": [{"users": ["clerk"], "table": "sales", "rows": "channel = 'web'"}]})
        assert server.ask("SELECT count(*) AS n FROM sales", "csv", user="clerk").text == "n\n333\n"
        assert server.plan("SELECT count(*) FROM sales", "~clerk/", user="clerk")["engine"] == "duckdb"


def test_init_takes_a_schema(project):
    project.run("init", URL.replace("http://", "trino://tests@") + "/hive/shop#facts")
    project.run("build")
    assert project.plan("SELECT channel, count(*) FROM facts GROUP BY 1")["route"] == "index"
