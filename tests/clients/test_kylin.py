"""Kylin's calls, with the fields that its clients send and read."""
import json

from serving import BY_CHANNEL, WEB_COUNT


def ask(shop, sql, user="boss", headers=None, **more):
    return json.loads(shop.call("/kylin/api/query", {"sql": sql, "project": "shop"} | more, user=user, headers=headers).text)


def test_a_query(shop, peer):
    got = ask(shop, BY_CHANNEL.replace("sales", '"DEFAULT".SALES'), limit=50000, offset=0, acceptPartial=False)
    assert got["results"] == [[value if value is None else str(value) for value in row] for row in peer.execute(BY_CHANNEL)]
    assert [(column["label"], column["columnTypeName"], column["scale"]) for column in got["columnMetas"]] == \
        [("channel", "VARCHAR", 0), ("n", "BIGINT", 0), ("total", "DECIMAL", 2)]
    assert not got["pushDown"] and got["realizations"][0]["modelAlias"] == "orders"
    pushed = ask(shop, BY_CHANNEL, forcedToPushDown=True)
    assert pushed["pushDown"] and pushed["results"] == got["results"]
    assert ask(shop, "SELECT max(id) FROM sales", forced_to_index=True)["isException"]


def test_pages_parameters_and_envelopes(shop):
    assert ask(shop, "SELECT id FROM sales ORDER BY id", limit=2, offset=5)["results"] == [["5"], ["6"]]
    assert len(ask(shop, "FROM range(100000)", limit=0)["results"]) == 100000
    assert ask(shop, "SELECT count(*), '?', TIMESTAMPTZ '2024-01-01 10:00:00+01' FROM sales WHERE channel = ? AND qty < ?", params=[
        {"className": "java.lang.String", "value": "web"}, {"className": "java.lang.Integer", "value": "1"}])["results"] == \
        [["200", "?", "2024-01-01 09:00:00"]]
    assert ask(shop, "SELECT ? = 0.1, ?, ?", params=[{"className": "java.math.BigDecimal", "value": 0.1}, 1.0, "a"])["results"] == \
        [["true", "1.0", "a"]]
    wrapped = ask(shop, "SELECT count(*) FROM sales", "clerk", {"Accept": "application/vnd.apache.kylin-v4-public+json"})
    assert (wrapped["code"], wrapped["data"]["results"]) == ("000", [[str(WEB_COUNT)]])
    assert "pirce" in ask(shop, "SELECT pirce FROM sales")["exceptionMessage"]
    assert ask(shop, "SELECT 1", project="other")["code"] == "999"


def test_the_catalog(shop):
    def get(path, user="boss"):
        return json.loads(shop.call("/kylin/api/" + path, user=user).text)
    tables = {(table["table_SCHEM"], table["table_NAME"]): [(column["column_NAME"], column["type_NAME"]) for column in table["columns"]]
              for table in get("tables_and_columns?project=shop")}
    assert tables["DEFAULT", "cheap"] == [("id", "BIGINT"), ("price", "DECIMAL(9,2)")] and ("hr", "staff") in tables
    assert [(table["name"], len(table["columns"])) for table in get("tables?project=shop", "clerk")] == [("sales", 5), ("orders", 6)]
    assert [project["name"] for project in get("projects")] == ["shop"]
    assert get("user/authentication")["userDetails"]["username"] == "boss"
    assert "project" in get("tables")["msg"]
