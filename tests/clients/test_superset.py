import json
import pathlib
import subprocess

from serving import python_of


def test_it_lists_tables_and_charts_from_an_index(own, peer, tmp_path):
    settings = tmp_path / "superset_config.py"
    settings.write_text(f"SECRET_KEY = 'for a test'\nWTF_CSRF_ENABLED = False\nTALISMAN_ENABLED = False\n"
                        f"SQLALCHEMY_DATABASE_URI = 'sqlite:///{tmp_path}/superset.db?check_same_thread=false'\n")
    done = subprocess.run([python_of("superset"), pathlib.Path(__file__).with_name("superset_chart.py"), own.url()],
                          env={"SUPERSET_HOME": tmp_path, "SUPERSET_CONFIG_PATH": settings, "HOME": tmp_path},
                          capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stderr[-3000:]
    totals = peer.execute("SELECT sum(price) FROM sales WHERE ts >= '2024-01-15' AND ts < '2024-03-10' AND channel = 'web'"
                          " GROUP BY date_trunc('month', ts) ORDER BY 1 DESC")
    assert json.loads(done.stdout.splitlines()[-1]) == {
        "schemas": ["hr", "information_schema", "models", "public"], "tables": ["cheap", "sales", "stores"],
        "series": [total for total, in totals]}
    assert [row["route"] for row in own.history() if "revenue" in row["sql"]] == ["index"]
