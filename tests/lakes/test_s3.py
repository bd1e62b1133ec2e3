import datetime
import gzip
import os
import subprocess
import xml.etree.ElementTree

import pyarrow as pa
import pytest

import faults
import serving
from projects import KEY_ID, REPORT, SECRET, parquet_bytes, report_of, sales, unordered


def noise(month, rows=20000):
    """Too large to be fetched whole for its footer."""
    return sales(month, rows).append_column("noise", pa.array([os.urandom(32) for _ in range(rows)]))


def test_a_folder_builds_and_only_a_changed_object_is_stale(bucket, project):
    months = [sales(1), sales(2), sales(3)]
    for key, table in zip(["a b+c.parquet", "deep/ü%20&=?#[1].PARQUET"], months):
        bucket.put(f"sales/{key}", table)
    for litter in ("sales/_temporary/0/a.parquet", "sales/.a.parquet", "sales-old/a.parquet"):
        bucket.put(litter, sales(9))
    bucket.put("sales/_SUCCESS", b"")
    project.define(bucket.url("sales"))
    project.add_model()
    project.expect(pa.concat_tables(months[:2]))
    bucket.put("sales/c.parquet", months[2])
    project.expect(pa.concat_tables(months))
    bucket.put("sales/c.parquet", sales(3, 7))
    project.expect(pa.concat_tables([*months[:2], sales(3, 7)]), months_kept=2)


def test_an_object_a_glob_text_and_folders_with_values(bucket, project):
    bucket.put("t/year=2023/a.csv", b"n,word\n1,x\n")
    bucket.put("t/year=2024/b.csv.gz", gzip.compress(b"Title\n\nn;word\n2;y\n"))
    bucket.put("t/year=2024/c.jsonl", b'{"n": 4, "word": "z"}\n')
    for path, total in {"t/": 7, "t/**/*.csv*": 3, "t/year=202[4]/*": 6, "t/year=2023/a.csv": 1}.items():
        project.define(bucket.url(path))
        assert project.rows("SELECT CAST(sum(n) AS INT) AS n, min(typeof(year)) AS type FROM sales") == [{"n": total, "type": "BIGINT"}]
    project.define(bucket.url("t/*.csv"))
    assert f"no data file is at {bucket.url('t/*.csv')}" in project.error()


def test_a_listing_has_many_pages(bucket, project):
    content = parquet_bytes(sales(1, 1))
    for number in range(1001):
        bucket.put(f"sales/{number}.parquet" if number % 100 == 99 else f"sales/{number}.crc", content)
    project.define(bucket.url("sales/"))
    assert project.rows("SELECT count(*) AS n FROM sales") == [{"n": 10}]


def test_a_table_larger_than_the_cache_builds_and_answers(bucket, project):
    months = [noise(month) for month in range(1, 7)]
    for number, table in enumerate(months):
        bucket.put(f"sales/{number}.parquet", table)
    project.define(bucket.url("sales"), {"cache_mb": 2})
    project.add_model()
    project.run("build")
    with project.serve() as server:
        assert server.ask("SELECT count(DISTINCT noise) AS n FROM sales", "csv").text == "n\n120000\n"
        usage, = serving.rows_of(server.call("/files/shop/cache.csv").text)
    assert 0 < int(usage["bytes"]) <= 2 << 20 and float(usage["limit_mb"]) == 2
    assert project.rows(REPORT) == report_of(pa.concat_tables(months))


def test_a_hit_makes_no_request(bucket, proxy, project):
    bucket.put("sales/1.parquet", sales(1))
    project.define(bucket.url("sales"), {"poll_seconds": 600})
    project.add_model()
    project.run("build")
    with project.serve() as server:
        assert server.count() == 40
        proxy.fault = lambda path, headers: faults.SILENCE
        plan = server.plan(REPORT)
    assert plan["route"] == "index"
    age = datetime.datetime.now(datetime.UTC) - datetime.datetime.fromisoformat(plan["as_of"] + "Z")
    assert datetime.timedelta(0) <= age < datetime.timedelta(minutes=2)


def test_busy_and_cut_replies_are_made_good(bucket, proxy, project):
    table = noise(1)
    bucket.put("sales/1.parquet", table)
    project.define(bucket.url("sales"), {"poll_seconds": 600})
    proxy.fault = lambda path, headers: (faults.PASS, faults.BUSY, faults.CUT)[len(proxy.requests) % 3]
    assert project.rows() == unordered(table.to_pylist())
    assert len({start for path, start in proxy.requests if path.endswith("1.parquet")}) == 4  # each of two reads is resumed


def test_an_object_that_is_replaced_in_mid_read_is_read_again(bucket, proxy, project):
    later = noise(2)
    bucket.put("sales/1.parquet", noise(1))
    project.define(bucket.url("sales"), {"poll_seconds": 600})
    steps = []

    def cut_then_replace(path, headers):
        if steps == ["cut"]:
            bucket.put("sales/1.parquet", later)
            steps.append("replaced")
        if not steps and path.endswith(".parquet") and "Range" not in headers:
            steps.append("cut")
            return faults.CUT
        return faults.PASS

    proxy.fault = cut_then_replace
    assert project.rows() == unordered(later.to_pylist())
    assert steps == ["cut", "replaced"]


def test_a_source_that_fails_is_named_and_loses_nothing(bucket, proxy, project):
    bucket.put("sales/1.parquet", sales(1))
    project.define(bucket.url("sales"), local={"path": "local.json"})
    project.write("local.json", [{"n": 5}])
    project.add_model()
    project.run("build")
    with project.serve() as server:
        assert server.count() == 40
        proxy.fault = lambda path, headers: faults.BUSY
        serving.wait_for(lambda: server.count() != 40)
        assert bucket.url("sales") in server.count() and "503" in server.count()
        assert server.ask("FROM local", "csv").text == "n\n5\n"
        project.add_model(freshness="built")
        assert server.count() == 40
        project.add_model()
        proxy.fault = lambda path, headers: faults.PASS
        serving.wait_for(lambda: server.count() == 40)
        assert server.ask(REPORT).headers["Cuboidfs-Route"] == "index"
        bucket.put("sales/2.parquet", sales(2))
        serving.wait_for(lambda: server.count() == 80)


def test_a_silent_source_fails_within_the_timeout(bucket, proxy, project):
    project.define(bucket.url("sales"), {"timeout_seconds": 3}, local={"path": "local.json"})
    project.write("local.json", [{"n": 5}])
    proxy.fault = lambda path, headers: faults.SILENCE
    assert f"waiting for {bucket.url('sales')}" in project.error()
    with project.serve() as server:
        assert server.ask("FROM local", "csv").text == "n\n5\n"


def temporary_credentials(minio):
    reply = subprocess.run(["curl", "-fsS", "--aws-sigv4", "aws:amz:us-east-1:sts", "-u", f"{KEY_ID}:{SECRET}", f"{minio}/",
                            "-d", "Action=AssumeRole&Version=2011-06-15"], capture_output=True, check=True).stdout
    found = xml.etree.ElementTree.fromstring(reply)
    return [found.findtext(f".//{{*}}{name}") for name in ("AccessKeyId", "SecretAccessKey", "SessionToken")]


def test_credentials(minio, bucket, project, monkeypatch, tmp_path):
    bucket.put("sales/1.parquet", sales(1))
    project.define(bucket.url("sales"))
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    assert "403 SignatureDoesNotMatch" in project.error()
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    assert "no credentials were found" in project.error()
    profile = "[brief]\r\naws_access_key_id = {}\r\naws_secret_access_key={}\r\naws_session_token = {}\r\n"
    (tmp_path / "credentials").write_text(profile.format(*temporary_credentials(minio)))
    monkeypatch.setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:1")
    project.define({"path": bucket.url("sales"), "connection": "c"},
                   connections={"c": {"type": "s3", "endpoint": minio, "profile": "brief"}})
    assert len(project.rows()) == 40


@pytest.mark.parametrize("connection", [
    {"type": "s3", "secret_access_key": "hunter2"}, {"type": "postgres", "url": "postgresql://a:hunter2@h/d"},
    {"type": "postgres", "url": "postgresql://a:?hunter2@h/d"}, {"type": "postgres", "url": "postgresql://a:hunter2@h/d?user=a@b"},
    {"type": "postgres", "url": "host=h password=hunter2"}, {"type": "trino", "url": "https://a:hunter2@h"}])
def test_a_secret_in_a_definition_is_an_error(project, connection):
    project.define("s3://b/k", connections={"c": connection})
    assert "may hold no secret" in project.error() and "hunter2" not in project.error()


def test_no_query_reaches_the_objects_by_itself(project):
    project.define("local.json")
    project.write("local.json", [{"n": 5}])
    assert "cuboidfs_pieces" in project.error("""FROM cuboidfs_pieces({'n': 1}, '{"pieces": [["SELECT 1 AS n", []]]}')""")


def test_init_tune_and_check_take_a_bucket(bucket, project):
    bucket.put("sales/1.parquet", sales(1, 2000))
    project.run("init", bucket.url("sales/"))
    (project.folder / "report.sql").write_text(REPORT)
    for command in ("tune", "check", "build"):
        project.run(command)
    assert project.plan(REPORT)["route"] == "index"
    assert project.rows(REPORT) == report_of(sales(1, 2000))
