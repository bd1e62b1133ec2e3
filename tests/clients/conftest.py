"""One project, served by the program, with the same tables in a real PostgreSQL to compare with."""
import os

import psycopg
import pytest

import serving


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    """A server that tests share, and whose definitions none may change."""
    with serving.Server(serving.make_workspace(tmp_path_factory.mktemp("shop"))) as server:
        yield server


@pytest.fixture
def workspace(tmp_path):
    return serving.make_workspace(tmp_path)


@pytest.fixture
def own(workspace):
    with serving.Server(workspace) as server:
        yield server


@pytest.fixture(scope="session")
def peer_url(shop):
    url = os.environ["POSTGRES_URL"]
    with psycopg.connect(url) as db:
        db.execute("""
            CREATE TABLE sales(id bigint, ts timestamp, channel text, store bigint, qty bigint, price numeric(9,2));
            CREATE TABLE stores(store bigint, country text, is_open boolean);
            CREATE SCHEMA hr;
            CREATE TABLE hr.staff(name text, store bigint);
            COMMENT ON TABLE sales IS 'A line of a receipt';
            COMMENT ON COLUMN sales.price IS 'In francs'""")
        for table in ("sales", "stores", "hr.staff"):
            with db.cursor().copy(f"COPY {table} FROM STDIN (FORMAT csv, HEADER)") as copy:
                copy.write((shop.project / f"data/{table}.csv").read_bytes())
    return url


@pytest.fixture
def peer(peer_url):
    with psycopg.connect(peer_url, autocommit=True) as db:
        yield db


@pytest.fixture
def db(shop):
    with psycopg.connect(shop.url(), autocommit=True) as connection:
        yield connection
