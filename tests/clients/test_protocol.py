"""The flow of messages, logins and limits."""
import pathlib
import random
import re
import select
import socket
import ssl
import struct
import subprocess
import time

import psycopg
import pytest

import serving
from serving import BY_CHANNEL, ENDLESS, PASSWORD, WEB_COUNT, Server, add_user, wait_for
from wire import SYNC, Wire, bind, execute, message, parse, query, strings

NUMBERS = "SELECT store FROM stores ORDER BY 1"


@pytest.fixture
def wire(shop):
    connection = Wire(shop.port).log_in()
    yield connection
    connection.close()


def test_a_portal_is_read_in_pieces_until_its_transaction_ends(wire):
    assert wire.ask(parse(NUMBERS), bind(portal="p"), execute(3, "p"), execute(3, "p"), execute(3, "p"), SYNC) == \
        "1 2 D:0 D:1 D:2 s D:3 C:SELECT 1 C:SELECT 0 Z:I"
    assert wire.ask(execute(1, "p"), SYNC) == "E:34000 Z:I"
    assert wire.ask(query("BEGIN")) == "C:BEGIN Z:T"
    assert wire.ask(parse(NUMBERS), bind(portal="p"), execute(1, "p"), SYNC) == "1 2 D:0 s Z:T"
    assert wire.ask(execute(1, "p"), bind(portal="p"), SYNC) == "D:1 s E:42P03 Z:E"


def test_after_an_error_all_is_skipped_up_to_sync(wire):
    assert wire.ask(parse("SELECT pirce", "s"), bind(name="s"), query("SELECT 1"), SYNC) == "E:42703 Z:I"
    assert wire.ask(query("SELECT 1; SELECT pirce; SELECT 2")) == "T D:1 C:SELECT 1 E:42703 Z:I"
    assert wire.ask(parse("SELECT 1; SELECT 2"), SYNC) == "E:42601 Z:I"
    assert wire.ask(parse("SELECT $1", "s"), parse("SELECT 1", "s"), SYNC) == "1 E:42P05 Z:I"
    assert wire.ask(bind(name="s"), SYNC) == "E:08P01 Z:I"
    assert wire.ask(parse("SELECT $1", oids=[23]), bind(b"\1", binary=1), SYNC) == "1 E:22P03 Z:I"
    assert wire.ask(bind(b"1 OR true"), execute(), SYNC) == "2 E:22P02 Z:I"
    assert wire.ask(message("Q", b"SELECT '\xff'\0")) == "E:22021 Z:I"
    assert wire.ask(query(" -- nothing")) == "I Z:I"
    assert wire.ask(parse(""), bind(), message("D", b"P\0"), execute(), message("C", b"Sabsent\0"), SYNC) == "1 2 n I 3 Z:I"


def test_transactions(wire):
    assert wire.ask(query("BEGIN READ WRITE; SET my.a = 1; SAVEPOINT s; FROM nothing")) == \
        "C:BEGIN C:SET C:SAVEPOINT E:42P01 Z:E"
    assert wire.ask(query("SELECT 1")) == "E:25P02 Z:E"
    assert wire.ask(query("ROLLBACK TO s; SET LOCAL my.a = 2; SHOW my.a; COMMIT; SHOW my.a")) == \
        "C:ROLLBACK C:SET T D:2 C:SHOW C:COMMIT T D:1 C:SHOW Z:I"
    assert wire.ask(query("BEGIN; SET my.a = 3; FROM nothing")).endswith("Z:E")
    assert wire.ask(query("COMMIT; SELECT current_setting('my.a')")) == "C:ROLLBACK T D:1 C:SELECT 1 Z:I"
    assert wire.ask(query(f"DECLARE c CURSOR WITH HOLD FOR {NUMBERS}; COMMIT")) == "C:DECLARE CURSOR N:25P01 C:COMMIT Z:I"
    assert wire.ask(query("FETCH 1 c; DISCARD ALL; FETCH 1 c")) == "T D:0 C:FETCH 1 C:DISCARD ALL E:34000 Z:I"
    assert wire.ask(query("SET TIME ZONE 'Asia/Tokyo'; SET application_name TO x")) == "N:01000 C:SET C:SET S Z:I"
    assert wire.ask(query("SELECT set_config('search_path', 'hr', false); SELECT name FROM staff")).endswith("D:ana C:SELECT 1 Z:I")
    assert wire.ask(query("SELECT CASE WHEN false THEN set_config('my.a', '1', false) END")) == "E:0A000 Z:I"


def test_a_rollback_undoes_settings_and_cursors(wire):
    assert wire.ask(query(f"BEGIN; SET my.a = 1; SAVEPOINT s; SET my.a = 2; DECLARE c CURSOR FOR {NUMBERS}; ROLLBACK TO s;"
                          "SHOW my.a; FETCH c")).endswith("D:1 C:SHOW E:34000 Z:E")
    assert wire.ask(query(f"ROLLBACK; BEGIN; DECLARE h CURSOR WITH HOLD FOR {NUMBERS}; ROLLBACK; FETCH h")).endswith("E:34000 Z:I")


def test_a_connection_that_was_idle_goes_on(wire):
    assert wire.ask(query("BEGIN")) == "C:BEGIN Z:T"
    time.sleep(1.3)
    wire.socket.sendall(query("SELECT 7")[:8])
    time.sleep(1.3)
    assert wire.ask(query("SELECT 7")[8:]) == "T D:7 C:SELECT 1 Z:T"


def test_a_newer_protocol_is_negotiated_down(shop):
    assert Wire(shop.port).start(version=3 << 16 | 2, more=["_pq_.x", "1"]) == ("v", struct.pack("!ii", 3 << 16, 1) + b"_pq_.x\0")
    assert b"0A000" in Wire(shop.port).start(version=2 << 16)[1]


def test_nothing_runs_before_a_login(shop):
    early = Wire(shop.port)
    assert early.start() == ("R", struct.pack("!i", 10) + strings("SCRAM-SHA-256", ""))
    assert early.ask(query("SELECT 1")) == "E:08P01"
    assert Wire(shop.port).ask(b"GET / HTTP/1.1\r\n\r\n") == "E:08P01"
    salts = []
    for _ in range(2):  # a stranger looks like a user
        stranger = Wire(shop.port)
        stranger.start("nobody")
        salts.append(stranger.challenge().split(",")[1:])
    assert salts[0] == salts[1]
    with pytest.raises(psycopg.OperationalError, match="the projects are: shop"):
        psycopg.connect(shop.url(database="postgres"))


def test_limits_of_a_connection(wire):
    assert wire.ask(query("BEGIN"))
    assert wire.ask(parse("SELECT 1"), *(bind(portal=f"p{i}") for i in range(200)), SYNC).endswith("2 E:54000 Z:E")
    assert wire.ask(b"Q" + struct.pack("!i", 9 << 20)) == "E:54000"


def test_damaged_messages_end_only_their_connection(shop):
    chance = random.Random(14)
    whole = b"".join([parse("SELECT $1, $2 FROM pg_am", "s", [1007]), message("D", b"Ss\0"), bind(b"{1}", b"x", name="s"),
                      execute(1), query("BEGIN; DECLARE c CURSOR FOR VALUES (1); FETCH c; COPY stores TO STDOUT"), SYNC])
    for _ in range(60):
        damaged = bytearray(whole)
        damaged[chance.randrange(len(whole))] = chance.choice([0, 1, 255, *b"'$;PBDECS"])
        connection = Wire(shop.port).log_in()
        connection.socket.sendall(damaged)
        connection.socket.shutdown(socket.SHUT_WR)
        connection.file.read()
        connection.close()
    assert Wire(shop.port).log_in().ask(query("SELECT 1")) == "T D:1 C:SELECT 1 Z:I"


def test_rules_and_history(own):
    with psycopg.connect(own.url("clerk"), autocommit=True) as db:
        assert db.execute("/*+ require_index */ SELECT channel, count(*) FROM public.sales GROUP BY 1").fetchall() == \
            [("web", WEB_COUNT)]
        for sql in ("SELECT price FROM sales", "FROM stores", "FROM cheap", "COPY stores TO STDOUT"):
            with pytest.raises((psycopg.errors.InsufficientPrivilege, psycopg.errors.UndefinedColumn)):
                db.execute(sql)
    with psycopg.connect(own.url("lead")) as db:
        assert len(db.execute(BY_CHANNEL).fetchall()) == 3
    history = own.history()
    assert [history[0][key] for key in ("user", "door", "route")] == ["clerk", "postgres", "index"]
    assert history[-1]["user"] == "lead"


def test_a_name_gives_no_rights(own):
    add_user(own.project.parent, "root")
    with psycopg.connect(own.url("root")) as db, pytest.raises(psycopg.errors.InsufficientPrivilege):
        db.execute("FROM sales")


def test_a_removed_user_is_put_out(own):
    clerk, boss = Wire(own.port).log_in("clerk"), Wire(own.port).log_in()
    serving.run("user", "remove", own.project.parent, "clerk")
    assert clerk.ask(query("SELECT 1")) == "E:57P01"
    assert boss.ask(query("SELECT 1")).endswith("Z:I")
    assert own.call("/files", user="clerk").status == 401


def test_a_password_is_normalised_as_libpq_does(own):
    add_user(own.project.parent, "zoe", password="caf\u00e9 \u2168")
    psycopg.connect(own.url("zoe", "cafe\u0301 IX")).close()


def test_wrong_passwords_are_slowed_at_both_doors(own):
    began = time.monotonic()
    for _ in range(3):
        with pytest.raises(psycopg.OperationalError, match="password authentication failed"):
            psycopg.connect(own.url(password=PASSWORD + "!"))
        assert own.call("/files", password=PASSWORD + "!").status == 401
    assert own.call("/files").status == 200
    assert time.monotonic() - began >= 0.25 + 0.5 + 1 + 2
    assert "cuboidfs_failed_logins_total 6" in own.call("/metrics").text


def test_a_first_start_makes_an_admin(workspace):
    (workspace / "users.json").unlink()
    with Server(workspace) as server:
        password = server.log.read_text().splitlines()[0].split()[-1]
        assert server.call("/files/shop/acl.json", user="admin", password=password).status == 200
    assert password not in (workspace / "users.json").read_text()
    assert (workspace / "users.json").stat().st_mode & 0o777 == 0o600
    with Server(workspace) as server:
        assert "password" not in server.log.read_text()


def test_too_many_and_too_idle(workspace):
    with Server(workspace, ",max_connections=2,idle_seconds=2") as server:
        held = [Wire(server.port).log_in() for _ in range(2)]
        with pytest.raises(psycopg.OperationalError, match="max_connections=2"):
            psycopg.connect(server.url())
        assert [connection.ask() for connection in held] == ["E:57P05"] * 2
        silent = [socket.create_connection(("127.0.0.1", server.http_port), timeout=60) for _ in range(2)]
        assert server.call("/files").status == 429
        assert [connection.recv(1) for connection in silent] == [b""] * 2
        wait_for(lambda: server.call("/files").status == 200)
        Wire(server.port).log_in()


def test_a_wrong_key_cancels_nothing_and_leaving_does(own):
    connection = Wire(own.port).log_in()
    connection.socket.sendall(query(ENDLESS))
    time.sleep(0.3)
    assert not Wire(own.port).ask(struct.pack("!ii", 16, 80877102) + connection.key[:4] + bytes(b ^ 1 for b in connection.key[4:]))
    time.sleep(0.3)
    assert not own.history()
    connection.close()
    asking = own.connect_http()
    asking.request("POST", "/api/v1/projects/shop/query", f'{{"sql": "{ENDLESS} LIMIT 1"}}', serving.login())
    time.sleep(0.3)
    asking.close()
    wait_for(lambda: sorted(row["door"] for row in own.history() if "cancel" in row["error"]) == ["http", "postgres"])


def test_a_slow_reader_holds_back_only_itself_and_is_drained(own):
    slow, idle = Wire(own.port).log_in(), Wire(own.port).log_in()
    slow.socket.sendall(query("SELECT repeat('x', 1000) FROM range(50000)"))
    assert slow.read()[0] == "T"
    assert idle.ask(query("SELECT 1")).endswith("Z:I")
    own.process.terminate()
    wait_for(lambda: own.call("/readyz").status == 503)
    with pytest.raises(psycopg.OperationalError, match="stopping"):
        psycopg.connect(own.url())
    assert slow.ask().endswith("C:SELECT 50000 Z:I")
    assert (slow.ask(), idle.ask()) == ("E:57P01", "E:57P01")
    assert own.process.wait(30) == 0


def test_tls(workspace):
    refused = subprocess.run([serving.PROGRAM, "serve", "-o", "http=0.0.0.0:0", workspace], capture_output=True, text=True, timeout=60)
    assert refused.returncode == 1 and "tls_cert" in refused.stderr
    certificate, key = workspace.parent / "cert.pem", workspace.parent / "key.pem"
    subprocess.run(["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=localhost", "-keyout", key,
                    "-out", certificate], check=True, capture_output=True)
    with Server(workspace, f",tls_cert={certificate},tls_key={key}") as server:
        for binding in ("require", "disable"):
            with psycopg.connect(server.url(), host="localhost", hostaddr="127.0.0.1", sslmode="verify-full",
                                 sslrootcert=certificate, channel_binding=binding) as db:
                assert db.execute("SELECT 1").fetchone() == (1,)
                time.sleep(1.3)
                assert len(db.execute("SELECT repeat('x', 1000) FROM range(3000)").fetchall()) == 3000
        server.tls = ssl.create_default_context(cafile=certificate)
        assert server.call("/files").status == 200
    with Server(workspace, f",tls_cert={certificate},tls_key={key},idle_seconds=2") as server:
        with psycopg.connect(server.url(), sslmode="require", autocommit=True) as db:
            assert select.select([db], [], [], 60)[0]
            with pytest.raises(psycopg.OperationalError, match="idle for the limit of idle_seconds=2"):
                db.execute("SELECT 1")


def test_a_mount_listens_too(workspace):
    point = workspace.parent / "mnt"
    point.mkdir()
    with Server(workspace, command=("mount", "-f"), more=[point]) as server:
        wait_for(lambda: str(point) in pathlib.Path("/proc/mounts").read_text())  # it listens first
        assert server.call("/files/shop/new.sql", "SELECT 7 AS n", "PUT").status == 201
        assert subprocess.check_output(["timeout", "-k", "5", "60", "cat", point / "shop/new.csv"]) == b"n\n7\n"
        assert Wire(server.port).log_in().ask(query("SELECT 1")).endswith("Z:I")
        assert [row["door"] for row in server.history()] == ["mount", "postgres"]
    assert (workspace / "shop/new.sql").stat().st_mode & 0o777 == 0o644


def test_a_large_result_begins_to_arrive_while_its_query_runs(own):
    rows = "SELECT n, CASE WHEN n < 300000 THEN 'x' ELSE error('late') END FROM range(400000) AS t(n)"
    connection = Wire(own.port).log_in()
    for messages in ([query(rows)], [parse(rows), bind(), message("D", b"P\0"), execute(), SYNC]):
        connection.socket.sendall(b"".join(messages))
        kinds = ""
        while not kinds.endswith("Z"):
            kinds += connection.read()[0]
        assert re.fullmatch("(12)?TD+EZ", kinds)
    with psycopg.connect(own.url()) as db:
        for binary in (False, True):
            cursor = db.execute("/*+ no_cache */ SELECT n, n::TEXT FROM range(300000) AS t(n)", binary=binary)
            assert cursor.statusmessage == "SELECT 300000" and cursor.fetchall() == [(n, str(n)) for n in range(300000)]
        with pytest.raises(psycopg.errors.NumericValueOutOfRange):
            db.execute("SELECT CASE n WHEN 9 THEN TIMESTAMP '290309-12-22 (BC)' ELSE TIMESTAMP '2024-01-01' END"
                       " FROM range(100000) AS t(n)", binary=True)
