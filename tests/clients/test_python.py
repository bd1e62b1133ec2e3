"""psycopg, psycopg2, asyncpg, SQLAlchemy, pandas and pyodbc with psqlODBC."""
import asyncio
import datetime
import decimal
import pathlib
import subprocess
import threading

import asyncpg
import pandas
import psycopg
import psycopg2
import pyodbc
import pytest
import sqlalchemy

from serving import BY_CHANNEL, ENDLESS, WEB_COUNT, python_of, wait_for

HIT = ("/*+ require_index no_cache */ SELECT ts::DATE AS day, count(*) AS n, sum(price) AS total FROM sales"
       " WHERE ts >= {} AND ts::DATE < {} AND channel = {} GROUP BY 1 ORDER BY 1 LIMIT {}")
VALUES = (datetime.datetime(2024, 2, 1), datetime.date(2024, 3, 5), "web", 20)


@pytest.fixture
def hit(peer):
    rows = peer.execute(HIT.format(*["%s"] * 4), VALUES).fetchall()
    assert len(rows) == 20
    return rows


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("prepare", [False, True])
def test_psycopg(db, hit, binary, prepare):
    for _ in range(3):
        assert db.execute(HIT.format(*["%s"] * 4), VALUES, binary=binary, prepare=prepare).fetchall() == hit


@pytest.mark.parametrize("condition, value", [
    ("qty = ANY(%s)", [1, 3]), ("channel = ANY(%s)", ["web", "it's"]), ("qty <> ALL(%s)", [1, None]), ("qty = ANY(%s)", []),
    ("qty > %s", decimal.Decimal("2.5")), ("qty = %s", "2"), ("channel = %s", "web' OR 'a' = 'a"), ("channel = %s", None),
])
def test_values_hit_as_literals_do(db, peer, condition, value):
    hint = "/*+ require_index */" if value != [] else ""
    sql = f"{hint} SELECT count(*) FROM sales WHERE {condition}"
    assert db.execute(sql, [value]).fetchall() == peer.execute(sql, [value]).fetchall()


def test_cursors_transactions_and_pipelines(shop):
    with psycopg.connect(shop.url()) as db:
        with db.cursor("named") as cursor:
            cursor.execute("SELECT id FROM sales WHERE id >= %s ORDER BY id", [10])
            assert cursor.fetchmany(2) == [(10,), (11,)]
            cursor.scroll(100)
            assert len(list(cursor)) == 3 * WEB_COUNT - 112
        with pytest.raises(psycopg.errors.UndefinedTable), db.transaction():
            db.execute("FROM nothing")
        with db.pipeline():
            cursors = [db.execute("SELECT %s + 1", [i]) for i in range(50)]
        assert [cursor.fetchone()[0] for cursor in cursors] == list(range(1, 51))
        with db.cursor().copy("COPY (SELECT store, country FROM stores ORDER BY 1 LIMIT 2) TO STDOUT (FORMAT binary)") as copy:
            copy.set_types(["int8", "text"])
            assert list(copy.rows()) == [(0, "CH"), (1, "Côte d'Ivoire")]
        assert psycopg.types.TypeInfo.fetch(db, "numeric").array_oid == 1231


@pytest.mark.parametrize("sql, state", [
    ("SELEC 1", "42601"), ("FROM nothing", "42P01"), ("SELECT pirce FROM sales", "42703"), ("SELECT nothing(1)", "42883"),
    ("SELECT store FROM sales, stores", "42702"), ("SELECT id, count(*) FROM sales", "42803"), ("SELECT 'x'::int", "22P02"),
    ("SELECT 2147483647 + 1", "22003"), ("SELECT 1::nothing", "42704"), ("SHOW nothing", "42704"), ("SET threads = 1", "42704"),
    ("DELETE FROM sales", "25006"), ("CREATE TEMP TABLE t(a int)", "25006"), ("SELECT 1 INTO t", "25006"),
    ("WITH a AS (SELECT 1) INSERT INTO sales FROM a", "25006"), ("COPY sales TO 'out.csv'", "25006"), ("ATTACH 'x'", "25006"),
    ("COPY sales FROM STDIN", "25006"), ("FROM read_text('../users.json')", "42501"), ("SET ROLE clerk", "42501"),
    ("FROM pg_class, read_text('../users.json')", "42000"), ("FROM pg_class, duckdb_tables", "42501"),
    ("SELECT current_query() FROM pg_class", "42501"), ("FROM pg_class, 'shop/data/sales.csv'", "42501"),
    ("FROM pg_class, sales", "42P01"), ("SET client_encoding = 'LATIN1'", "0A000"), ("SET server_version = 1", "55P02"),
    ("FETCH 1 nothing", "34000"), ("DEALLOCATE nothing", "26000"), ("SAVEPOINT a", "25P01"), ("LISTEN a", "0A000"),
    (f"SET statement_timeout = '50ms'; {ENDLESS}", "57014"),
])
def test_errors_have_their_states(db, sql, state):
    with pytest.raises(psycopg.Error) as caught:
        db.execute(sql)
    assert caught.value.sqlstate == state
    assert db.execute("SHOW statement_timeout").fetchone() == ("0",)


def test_cancel(db):
    done = threading.Event()
    canceller = threading.Thread(target=wait_for, args=[lambda: done.wait(0.1) or db.cancel()])
    canceller.start()
    with pytest.raises(psycopg.errors.QueryCanceled):
        db.execute(ENDLESS)
    done.set()
    canceller.join()
    assert db.execute("SELECT 1 / 2").fetchone() == (0.5,)


def test_psycopg2(shop, hit):
    db = psycopg2.connect(shop.url())
    db.set_session(readonly=True, isolation_level="REPEATABLE READ")
    with db.cursor() as cursor:
        cursor.execute(HIT.format(*["%s"] * 4), VALUES)
        assert cursor.fetchall() == hit
    assert "each query reads the sources as they are then" in db.notices[0]
    db.close()


def test_asyncpg(shop, hit):
    async def use():
        db = await asyncpg.connect(shop.url())
        statement = await db.prepare(HIT.format("$1", "$2", "$3", "$4"))
        assert [kind.name for kind in statement.get_parameters()] == ["timestamp", "date", "text", "int8"]
        assert [tuple(row) for row in await statement.fetch(*VALUES)] == hit
        assert await db.fetchval("SELECT count(*) FROM sales WHERE qty = ANY($1)", [1, 2]) == 1200
        assert await db.fetchval("SELECT max(price) * $1::int FROM sales", 2) == decimal.Decimal("192.50")
        assert await db.fetchval("SELECT max(qty * $1) FROM sales WHERE ts < $2 - INTERVAL 1 DAY", 0.5, VALUES[0]) == 2
        assert await db.fetchval("SELECT date_trunc($1, max(ts)) FROM sales", "month") == datetime.datetime(2024, 3, 1)
        assert await db.fetchval("SELECT MEASURE(revenue) > 0 FROM models.orders WHERE day = $1", VALUES[1])
        assert await db.fetchval("SELECT count(*) FROM cheap WHERE id < $1", 5) == 5
        assert await db.fetchval("SELECT [1.5, NULL]") == [decimal.Decimal("1.5"), None]
        assert len(await db.fetchrow("PIVOT sales ON channel USING count(*) GROUP BY qty")) == 3
        async with db.transaction():
            assert len([row async for row in db.cursor("FROM sales", prefetch=700)]) == 3 * WEB_COUNT
        with pytest.raises(asyncio.TimeoutError):
            await db.fetch(ENDLESS, timeout=0.3)
        assert await db.fetchval("SELECT 1") == 1
        await db.close()
        async with asyncpg.create_pool(shop.url(), min_size=1, max_size=1) as pool:
            assert [await pool.fetchval("SELECT $1", word) for word in "ab"] == ["a", "b"]
    asyncio.run(use())


def test_a_prepared_statement_outlives_a_change_of_its_table(own):
    async def use():
        db = await asyncpg.connect(own.url())
        assert tuple(await db.fetchrow("FROM hr.staff")) == ("ana", 1)
        (own.project / "data/hr.staff.csv").write_text("name,store\nben,north\n")
        assert tuple(await db.fetchrow("FROM hr.staff")) == ("ben", "north")
        await db.close()
    asyncio.run(use())


def reflect(url):
    engine = sqlalchemy.create_engine(url.replace("postgresql", "postgresql+psycopg2"))
    inspector = sqlalchemy.inspect(engine)
    found = [sorted(inspector.get_table_names()), inspector.get_table_names("hr"), inspector.has_table("sales"),
             inspector.has_table("nothing"), inspector.get_table_comment("sales"), inspector.get_pk_constraint("sales"),
             inspector.get_foreign_keys("sales"), inspector.get_indexes("sales"), inspector.get_unique_constraints("sales"),
             repr(inspector.get_columns("sales")), repr(inspector.get_columns("staff", "hr"))]
    frames = [pandas.read_sql(BY_CHANNEL, engine), pandas.read_sql_table("stores", engine)]
    engine.dispose()
    return found, [(frame.to_csv(), list(frame.dtypes)) for frame in frames]


def test_sqlalchemy_and_pandas(shop, peer_url):
    assert reflect(shop.url()) == reflect(peer_url)


@pytest.mark.parametrize("driver", ["psycopg", "psycopg2", "asyncpg"])
def test_sqlalchemy_2(shop, peer_url, driver):
    ours, theirs = (subprocess.run([python_of("drivers"), pathlib.Path(__file__).with_name("reflect.py"),
                                    url.replace("postgresql", f"postgresql+{driver}")], capture_output=True, text=True, timeout=240)
                    for url in (shop.url(), peer_url))
    assert ours.returncode == 0, ours.stderr[-6000:]
    assert "NUMERIC(precision=9, scale=2)" in ours.stdout and ours.stdout == theirs.stdout


def browse_by_odbc(url, options):
    parts = psycopg.conninfo.conninfo_to_dict(url)
    db = pyodbc.connect("Driver={{PostgreSQL Unicode}};Server={host};Port={port};Database={dbname};Uid={user};Pwd={password};"
                        .format(**parts) + options)
    cursor = db.cursor()
    found = [[row[1:4] for row in cursor.tables(tableType="TABLE")], [row[1:11] for row in cursor.columns("sales")],
             cursor.primaryKeys("sales").fetchall(), cursor.foreignKeys(foreignTable="sales").fetchall(),
             cursor.statistics("sales").fetchall(), cursor.rowIdColumns("sales").fetchall()[1:],
             [tuple(row) for row in cursor.execute(HIT.format(*"????").replace("LIMIT ?", "LIMIT 20"), VALUES[:3])],
             [tuple(row) for row in cursor.execute("SELECT * FROM stores ORDER BY store")]]
    with pytest.raises(pyodbc.ProgrammingError):
        cursor.execute("SELECT pirce FROM sales")
    found.append(cursor.execute("SELECT {fn ucase(country)} FROM stores WHERE store = ?", 3).fetchval())
    db.close()
    return found


@pytest.mark.parametrize("options", ["", "UseDeclareFetch=1;Fetch=3;"])
def test_odbc(shop, peer_url, options):
    assert browse_by_odbc(shop.url(), options) == browse_by_odbc(peer_url, options)


@pytest.mark.parametrize("sql, values", [
    ("SELECT set_config('my.a', %s, false), set_config(%s, 'b', %s)", ["a", "my.b", False]),
    ("SELECT %s + 9007199254740993, %s, %s", [decimal.Decimal(text) for text in ("1E+1", "-1.25E-7", "1.25E+1")]),
    ("SELECT CAST('{1,2}' AS int[]), '{1.5,2}'::numeric(5,1)[]", []),
])
def test_as_postgresql_does(db, peer, sql, values):
    for statement, given in [(sql, values), ("SELECT current_setting('my.a', true), current_setting('my.b', true)", [])]:
        assert db.execute(statement, given).fetchall() == peer.execute(statement, given).fetchall()
