"""The routes that the workbench adds, as any program may call them."""
import gzip
import json
import socket
import xml.etree.ElementTree as ElementTree

import pytest

import serving

PROJECT = "/api/v1/projects/shop/"
SCRIPT = {"Cuboidfs-Client": "test"}


def cookie_of(server, user):
    reply = server.call("/api/v1/session", {"name": user, "password": serving.PASSWORD}, user=None)
    return {"Cookie": reply.getheader("Set-Cookie").split(";")[0]}


def test_the_page_needs_no_login_and_is_compressed_if_asked(shop):
    plain, packed = (shop.call("/", user=None, headers=headers) for headers in ({}, {"Accept-Encoding": "br, gzip"}))
    assert plain.status == 200 and gzip.decompress(packed.content) == plain.content
    assert "unsafe" not in plain.getheader("Content-Security-Policy")
    assert shop.call("/assets/../users.json", user=None).status == 404


def test_a_cookie_counts_only_beside_the_header(shop):
    cookie = cookie_of(shop, "lead")
    assert shop.call("/files", user=None, headers=cookie).status == 401
    user = json.loads(shop.call("/api/v1/session", user=None, headers=cookie | SCRIPT).text)
    assert user == {"name": "lead", "admin": False, "projects": [{"name": "shop", "admin": True}]}
    assert shop.call("/api/v1/session", {"name": "x" * 20000, "password": ""}, user=None).status == 413


@pytest.mark.parametrize("headers", [{"Sec-Fetch-Site": "same-site"}, {"Origin": "http://127.0.0.1:1"}, {"Origin": "null"}])
def test_a_page_of_another_site_may_not_write(shop, headers):
    assert shop.call(PROJECT + "query", {"sql": "SELECT 1"}, headers=headers).status == 403


def test_ask_keeps_to_its_limit_and_gives_values_as_text(shop):
    sql = "SELECT 2::HUGEINT << 70, NULL, chr(0), [n] FROM range(9) t(n) LIMIT 5"
    answer = json.loads(shop.call(PROJECT + "ask", {"sql": sql, "limit": 2}).text)
    assert answer["rows"] == [[str(2 << 70), None, "\0", f"[{n}]"] for n in range(2)] and answer["plan"]["rows"] == 5


@pytest.mark.parametrize("route, body", [("check", {"files": {}}), ("tune", {}), ("init", {}), ("init", {"sources": ["data"]})])
def test_only_admins_design(shop, route, body):
    assert shop.call(PROJECT + route, body, user="clerk").status == 403


def test_check_and_tune_write_nothing(shop):
    before = {path: path.read_bytes() for path in shop.project.rglob("*.json")}
    wrong = shop.call(PROJECT + "check", {"files": {"orders/indexes.json": '{"indexes": {"i": {"dimensions": ["dai"]}}}'}})
    assert wrong.status == 400 and "day" in json.loads(wrong.text)["error"]["hint"]
    proposal = json.loads(shop.call(PROJECT + "tune", {"sql": "SELECT store, max(id) FROM sales GROUP BY 1"}).text)
    assert shop.call(PROJECT + "check", {"files": {file["path"]: file["text"] for file in proposal["files"]}}).status == 200
    assert proposal["files"] and before == {path: path.read_bytes() for path in shop.project.rglob("*.json")}


def test_an_upload_is_whole_or_absent_and_replaces_nothing(own):
    rows = "n\n" + "1234567\n" * 2_000_000
    assert own.call("/api/v1/uploads/fresh/n.csv", rows, "PUT").status == 201
    for path, user, status in [("fresh/n.csv", "boss", 412), ("fresh/m.csv", "lead", 403), ("shop/m.csv", "clerk", 403),
                               ("shop/model.json", "boss", 400), ("shop/a/b.csv", "boss", 400), ("shop/..", "boss", 404),
                               (".cuboidfs/a.csv", "boss", 404)]:
        assert own.call("/api/v1/uploads/" + path, "n\n2\n", "PUT", user=user).status == status
    folder = own.project.parent / "fresh/uploads"
    with socket.create_connection(("127.0.0.1", own.http_port)) as cut:
        cut.sendall(f"PUT /api/v1/uploads/fresh/cut.csv HTTP/1.1\r\nHost: h\r\nAuthorization: {serving.login()['Authorization']}\r\n"
                    "Content-Length: 100\r\n\r\nn\n1\n".encode())
        serving.wait_for(lambda: len(list(folder.iterdir())) == 2)
    serving.wait_for(lambda: [path.name for path in folder.iterdir()] == ["n.csv"])
    assert own.call("/api/v1/projects/fresh/init", {"sources": ["uploads/n.csv"]}).status == 200
    assert own.call("/api/v1/projects/fresh/query", {"sql": "SELECT count(*) AS n FROM n", "format": "csv"}).text == "n\n2000000\n"
    assert own.call("/api/v1/projects/fresh/init", {"sources": ["uploads/n.csv"]}).status == 412


def test_a_flame_graph_is_a_file_beside_the_result(own):
    own.call("/files/shop/slow.sql", "/*+ no_cache */ SELECT store::VARCHAR, count(*) FROM sales GROUP BY 1", "PUT")
    titles = [each.text for each in ElementTree.fromstring(own.call("/files/shop/slow.flame.svg").text).findall(".//{*}title")]
    assert any(title.startswith("table scan") and title.endswith("3000 rows") for title in titles)
