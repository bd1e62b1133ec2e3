import json
import os
import re

import pytest
from prometheus_client.parser import text_string_to_metric_families

from serving import BY_CHANNEL, ENDLESS, WEB_COUNT, rows_of, wait_for

QUERY = "/api/v1/projects/shop/query"


def names(server, path, user="boss"):
    return {entry["name"] + "/" * (entry["kind"] == "folder") for entry in json.loads(server.call(path, user=user).text)}


def test_a_query(shop, peer):
    reply = shop.call(QUERY, {"sql": BY_CHANNEL})
    assert (reply.headers["Cuboidfs-Route"], reply.headers["Content-Type"]) == ("index", "application/json")
    assert [tuple(row.values()) for row in json.loads(reply.text)] == peer.execute(BY_CHANNEL).fetchall()
    assert shop.call(QUERY, {"sql": BY_CHANNEL, "format": "parquet"}).content.startswith(b"PAR1")
    assert len(rows_of(shop.call(QUERY, {"sql": "FROM range(1000000)", "format": "csv"}).text)) == 1000000


@pytest.mark.parametrize("condition, params, count", [
    ("channel = $c AND qty > $q", {"c": "web", "q": 2.5}, 400), ("channel = $1 OR $2", ["' OR true --", False], 0),
    ("qty IN $q", {"q": [1, 2]}, 1200), ("qty = $q", {"q": None}, 0), ("ts < $t\n-- $t = DATE '2024-01-01'", {"t": "2024-01-02"}, 34),
])
def test_parameters(shop, condition, params, count):
    reply = shop.call(QUERY, {"sql": f"SELECT count(*) AS n FROM sales WHERE {condition}", "params": params})
    assert (json.loads(reply.text), reply.headers["Cuboidfs-Route"]) == ([{"n": count}], "index")


@pytest.mark.parametrize("status, path, options", [
    (400, QUERY, {"body": "{"}), (400, QUERY, {"body": "[]"}), (400, QUERY, {"body": {"sql": "SELECT 1", "format": "pdf"}}),
    (400, QUERY, {"body": {"sql": "SELECT $a"}}), (400, QUERY, {"body": {"sql": "SELECT $a", "params": {"a": {}}}}),
    (400, "/files/shop/a%00.sql", {}), (401, QUERY, {"body": {"sql": "SELECT 1"}, "user": None}), (401, "/metrics", {"user": None}),
    (401, "/files", {"user": "nobody"}), (403, QUERY, {"body": {"sql": "DROP TABLE sales"}}),
    (403, QUERY, {"body": {"sql": "FROM stores"}, "user": "clerk"}), (404, "/api/v1/projects/../query", {"body": "{}"}),
    (404, "/nothing", {}), (405, QUERY, {}), (413, QUERY, {"body": " " * (9 << 20)}),
    (403, "/files/shop/data/stores.csv", {}), (404, "/files/users.json", {}), (404, "/files/.cuboidfs/catalog.db", {}),
    (404, "/files/shop/%2e%2e/users.json", {}), (404, "/files/shop/absent.csv", {}), (404, "/files/shop/absent/ctl", {}),
    (403, "/files/shop/data/more.csv", {"body": "a", "method": "PUT"}), (404, "/files/x.sql", {"body": "a", "method": "PUT"}),
    (403, "/files/shop/data/stores.csv", {"method": "DELETE"}), (404, "/files/shop/absent.sql", {"method": "DELETE"}),
    (400, "/files/shop/orders/ctl", {"body": "explode", "method": "PUT"}),
    *((403, f"/files/shop/{path}", {"user": "clerk"}) for path in (
        "acl.json", "project.json", "orders/model.json", "orders/status", "orders/status/jobs.csv", "files.csv", "ctl", "~boss/a.sql")),
    *((403, f"/files/shop/{path}", {"user": "clerk", "body": "build", "method": "PUT"}) for path in (
        "acl.json", "orders/mix.sql", "orders/ctl", "~boss/a.sql", "~clerk/model.json", "~clerks/a.sql")),
    (403, "/files/new/project.json", {"user": "lead", "body": "{}", "method": "PUT"}),
])
def test_failures(shop, status, path, options):
    reply = shop.call(path, **options)
    assert reply.status == status and json.loads(reply.text)["error"]["message"]


def test_an_error_has_its_place(shop):
    error = json.loads(shop.call(QUERY, {"sql": "SELECT $a,\n  pirce FROM sales", "params": {"a": "long text"}}).text)["error"]
    assert (error["line"], error["column"]) == (2, 3) and "price" in error["hint"]


def test_the_tree(shop):
    assert names(shop, "/files/") == {"shop/"}
    assert names(shop, "/files/shop/orders") >= {"model.json", "mix.sql", "mix.csv", "ctl", "cube/", "status/"}
    assert names(shop, "/files/shop/orders/", "clerk") == {"mix.sql", "mix.csv", "mix.json", "mix.plan.json", "mix.error", "cube/"}
    assert names(shop, "/files/shop/data") == set()
    assert "country.csv" in names(shop, "/files/shop/orders/cube") - names(shop, "/files/shop/orders/cube", "clerk")
    assert shop.call("/files/shop/orders/mix.csv", user="clerk").text == f"channel,n\nweb,{WEB_COUNT}\n"
    assert shop.call("/files/shop/orders/cube/channel.csv", user="clerk").text == f"channel,count\nweb,{WEB_COUNT}\n"
    assert json.loads(shop.call("/files/shop/orders/mix.plan.json").text)["route"] == "index"
    assert rows_of(shop.call("/files/shop/orders/cube/country=DE/total.csv").text)[0]["count"] == "750"
    assert "daily" in shop.call("/files/shop/orders/status/indexes.csv", user="lead").text
    assert shop.call("/files/shop/orders/mix.csv", method="HEAD").headers["Content-Type"].startswith("text/csv")


def test_edits(own):
    path = "/files/shop/reports/a%20b.sql"
    tag = own.call(path, "SELECT $x AS x", "PUT", headers={"If-None-Match": "*"}).headers["ETag"]
    assert own.call(path).headers["ETag"] == tag
    assert own.call(path.replace(".sql", ".csv?x=a+b%2Cc")).text == 'x\n"a b,c"\n'
    assert own.call(path.replace(".sql", "@x=1.csv")).text == "x\n1\n"
    assert own.call(path, "SELECT 2 AS x", "PUT", headers={"If-Match": tag}).status == 204
    for method, headers in (("PUT", {"If-Match": tag}), ("DELETE", {"If-Match": tag}), ("PUT", {"If-None-Match": "*"})):
        assert own.call(path, "SELECT 3", method, headers=headers).status == 412
    assert own.call(path.replace(".sql", ".csv")).text == "x\n2\n"
    assert own.call(path, method="DELETE").status == 204 and not (own.project / "reports").exists()

    assert own.call("/files/shop/acl.json", {"open": True}, "PUT").status == 204
    assert own.call(QUERY, {"sql": "FROM stores"}, user="clerk").status == 200
    assert own.call("/files/shop/orders/indexes.json", {"indexes": {"all": {"dimensions": ["qty"]}}}, "PUT").status == 204
    assert own.call("/files/shop/orders/ctl", "build\n", "PUT").status == 204
    wait_for(lambda: own.call(QUERY, {"sql": "/*+ require_index */ SELECT qty, count(*) FROM sales GROUP BY 1"}).status == 200)
    assert own.call("/files/new/project.json", {"tables": {"t": {"path": "../users.json"}}}, "PUT").status == 201
    reply = own.call("/api/v1/projects/new/query", {"sql": "FROM t"})
    assert reply.status >= 400 and "SCRAM" not in reply.text and "users" in reply.text


def test_own_folders_permissions_and_links(own):
    assert own.call("/files/shop/~clerk/deep/q.sql", "SELECT count(*) AS n FROM sales", "PUT", "clerk").status == 201
    assert own.call("/files/shop/~clerk/deep/q.csv", user="clerk").text == f"n\n{WEB_COUNT}\n"
    assert own.call("/files/shop/~clerk/deep/q.csv").text == f"n\n{3 * WEB_COUNT}\n"
    assert (own.project / "~clerk").stat().st_mode & 0o077 == 0
    for folder in ("model.json", "status"):
        assert own.call(f"/files/shop/~clerk/{folder}/q.sql", "SELECT 1", "PUT", "clerk").status == 400
    for i in range(1000):
        (own.project / f"~clerk/{i}.sql").touch()
    assert own.call("/files/shop/~clerk/more.sql", "SELECT 1", "PUT", "clerk").status == 413
    assert own.call("/files/shop/~clerk/1.sql", method="DELETE", user="clerk").status == 204

    for path, mode in (("orders/mix.sql", 0o640), ("orders", 0o750)):
        (own.project / path).chmod(mode)
        assert {own.call(f"/files/shop/orders/mix.{suffix}", user="clerk").status for suffix in ("sql", "csv", "error")} == {403}
        (own.project / path).chmod(0o755)
    os.symlink("../users.json", own.project / "link.sql")
    os.symlink("..", own.project / "up")
    os.mkfifo(own.project / "pipe.sql")
    (own.project / "orders/mix.csv").write_text("real")
    for path in ("link.sql", "link.csv", "link.error", "up/users.json", "pipe.sql", "pipe.csv", "orders/mix.csv"):
        assert own.call(f"/files/shop/{path}").status in (403, 404)
    for path in ("link.sql", "up/new.sql"):
        assert own.call(f"/files/shop/{path}", "x", "PUT").status in (403, 404)
    assert own.call("/files").status == 200 and not (own.project.parent / "new.sql").exists()


def test_the_projects_limits(own):
    project = json.loads(own.call("/files/shop/project.json").text)
    own.call("/files/shop/project.json", project | {"settings": {"default_limit": 2, "timeout_seconds": 2}}, "PUT")
    assert own.call(QUERY, {"sql": "FROM range(5)"}).headers["Cuboidfs-Truncated"] == "true"
    assert json.loads(own.call("/kylin/api/query", {"sql": "FROM range(5)", "project": "shop", "limit": 9}).text)["partial"]
    assert own.call(QUERY, {"sql": ENDLESS}).status == 504


def test_health_and_metrics(own):
    assert [own.call(path, user=None).status for path in ("/healthz", "/readyz")] == [200, 200]
    for sql in (BY_CHANNEL, BY_CHANNEL, "SELECT pirce"):
        own.call(QUERY, {"sql": sql})
    samples = {(sample.name, sample.labels.get("route")): sample.value
               for family in text_string_to_metric_families(own.call("/metrics").text) for sample in family.samples}
    assert [samples[key] for key in (("cuboidfs_queries_total", "index"), ("cuboidfs_cached_queries_total", "index"),
                                     ("cuboidfs_query_seconds_count", "error"))] == [2, 1, 1]
    assert samples["process_resident_memory_bytes", None] > 1e6


def test_openapi_has_the_routes(shop):
    described = {(method.upper(), re.sub("{.*}", "*", path))
                 for path, item in json.loads(shop.call("/api/v1/openapi.json").text)["paths"].items()
                 for method in item if method != "parameters"}
    with open(os.path.join(os.path.dirname(__file__), "../../server/http/routes.c")) as source:
        assert described == set(re.findall(r'{"([A-Z]+)", "(/[^"]*)"', source.read()))
