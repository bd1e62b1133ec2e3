"""Run by Superset's own Python. Through its API it connects to the URL given, and prints what it finds, as JSON."""
import json
import sys

import flask_migrate
from superset.app import create_app

app = create_app()
with app.app_context():
    from superset import security_manager
    from superset.extensions import appbuilder
    flask_migrate.upgrade()
    appbuilder.add_permissions(update_perms=True)
    security_manager.sync_role_definitions()
    security_manager.add_user("admin", "a", "a", "a@example.com", security_manager.find_role("Admin"), "admin")

client = app.test_client()
token = client.post("/api/v1/security/login", json={"username": "admin", "password": "admin", "provider": "db"}).json["access_token"]


def call(path, body=None):
    reply = client.open("/api/v1/" + path, method="POST" if body else "GET", json=body, headers={"Authorization": f"Bearer {token}"})
    assert reply.status_code < 300, reply.text
    return reply.json


source = {"database_name": "shop", "sqlalchemy_uri": sys.argv[1]}
call("database/test_connection/", source)
database = call("database/", source)["id"]
dataset = call("dataset/", {"database": database, "schema": "public", "table_name": "sales"})["id"]
revenue = {"expressionType": "SIMPLE", "aggregate": "SUM", "column": {"column_name": "price"}, "label": "revenue"}
month = {"columnType": "BASE_AXIS", "expressionType": "SQL", "sqlExpression": "ts", "label": "ts", "timeGrain": "P1M"}
context = {"datasource": {"id": dataset, "type": "table"}, "queries": [{
    "columns": [month], "metrics": [revenue], "row_limit": 10000, "orderby": [[revenue, False]],
    "filters": [{"col": "ts", "op": "TEMPORAL_RANGE", "val": "2024-01-15 : 2024-03-10"},
                {"col": "channel", "op": "IN", "val": ["web"]}]}]}
chart = call("chart/", {"slice_name": "Revenue", "viz_type": "echarts_timeseries_bar", "datasource_id": dataset,
                        "datasource_type": "table", "params": "{}", "query_context": json.dumps(context)})["id"]
print(json.dumps({
    "schemas": sorted(call(f"database/{database}/schemas/")["result"]),
    "tables": [table["value"] for table in call(f"database/{database}/tables/?q=(schema_name:public)")["result"]],
    "series": [row["revenue"] for row in call(f"chart/{chart}/data/")["result"][0]["data"]]}))
