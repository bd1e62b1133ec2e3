"""The program as a server, on a small project."""
import base64
import csv
import datetime
import http.client
import io
import json
import os
import re
import subprocess
import time
import urllib.parse

PROGRAM = os.environ["PROGRAM"]
PASSWORD = "correct horse"
BY_CHANNEL = "SELECT channel, count(*) AS n, sum(price) AS total FROM sales GROUP BY channel ORDER BY channel"
WEB_COUNT = 1000
ENDLESS = "SELECT max(hash(n)) FROM range(1000000000000) AS t(n)"

DEFINITIONS = {
    "project.json": {"format": 2, "tables": {
        "sales": {"path": "data/sales.csv", "columns": {"price": "DECIMAL(9,2)"}, "description": "A line of a receipt"},
        "stores": {"path": "data/stores.csv"},
        "hr.staff": {"path": "data/hr.staff.csv"},
        "cheap": {"sql": "SELECT id, price FROM sales WHERE price < 10"}}},
    "acl.json": {"admins": ["lead"], "rules": [
        {"groups": ["web-team"], "table": "sales", "rows": "channel = 'web'", "hide_columns": ["price"]}]},
    "orders/model.json": {
        "fact": "sales", "joins": [{"table": "stores", "on": "sales.store = stores.store"}],
        "computed": {"day": "CAST(ts AS DATE)"}, "dimensions": ["day", "channel", "country", "qty"],
        "measures": {"revenue": "sum(price)"}, "descriptions": {"price": "In francs"},
        "segments": {"column": "ts", "every": "month"}},
    "orders/indexes.json": {"indexes": {
        "daily": {"dimensions": ["day", "channel"]}, "places": {"dimensions": ["country", "channel", "qty"]}}},
}


def run(*arguments, stdin=""):
    done = subprocess.run([PROGRAM, *arguments], input=stdin, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout


def python_of(environment):
    return f"{os.environ['ENVIRONMENTS']}/{environment}/bin/python"


def add_user(workspace, name, *flags, password=PASSWORD):
    run("user", "add", workspace, name, *flags, stdin=password + "\n")


def make_workspace(root):
    project = root / "work/shop"
    first = datetime.datetime(2024, 1, 1)
    files = {name: json.dumps(content) for name, content in DEFINITIONS.items()} | {
        "data/sales.csv": "id,ts,channel,store,qty,price\n" + "".join(
            f"{i},{first + datetime.timedelta(minutes=43 * i)},{('web', 'shop', '')[i % 3]},{i % 4},{i % 5},{i % 97}.25\n"
            for i in range(3 * WEB_COUNT)),
        "data/stores.csv": "store,country,is_open\n0,CH,true\n1,Côte d'Ivoire,false\n2,CH,true\n3,DE,\n",
        "data/hr.staff.csv": "name,store\nana,1\n",
        "orders/mix.sql": BY_CHANNEL.replace(", sum(price) AS total", "")}
    for name, text in files.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(text)
    add_user(project.parent, "boss", "--admin")
    add_user(project.parent, "lead")
    add_user(project.parent, "clerk", "--group", "web-team")
    run("build", project)
    return project.parent


def wait_for(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


class Server:
    def __init__(self, workspace, options="", command=("serve",), more=()):
        self.project = workspace / "shop"
        self.log = workspace.parent / "log"
        self.tls = None
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [PROGRAM, *command, "-o", f"postgres=0,http=0,log=debug{options}", workspace, *more], stdout=log, stderr=log)
        wait_for(lambda: "Listening on http" in self.log.read_text() or self.process.poll() is not None)
        self.port, self.http_port = map(int, re.findall(r"Listening on .*:(\d+)", self.log.read_text()))

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.process.terminate()
        status = self.process.wait(60)
        assert status == 0, self.log.read_text()[-6000:]
        assert PASSWORD not in self.log.read_text()

    def url(self, user="boss", password=PASSWORD, database="shop"):
        return f"postgresql://{user}:{urllib.parse.quote(password)}@127.0.0.1:{self.port}/{database}"

    def connect_http(self):
        if self.tls:
            return http.client.HTTPSConnection("localhost", self.http_port, timeout=60, context=self.tls)
        return http.client.HTTPConnection("127.0.0.1", self.http_port, timeout=60)

    def call(self, path, body=None, method=None, user="boss", password=PASSWORD, headers=None):
        """The reply, with its body as `text` and its bytes as `content`."""
        connection = self.connect_http()
        data = json.dumps(body) if isinstance(body, dict) else body
        connection.request(method or ("GET" if body is None else "POST"), path, data and data.encode(),
                           (login(user, password) if user else {}) | (headers or {}))
        reply = connection.getresponse()
        reply.content = reply.read()
        reply.text = reply.content.decode(errors="replace")
        connection.close()
        return reply

    def history(self):
        return rows_of(self.call("/files/shop/history.csv").text)


def login(user="boss", password=PASSWORD):
    return {"Authorization": "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()}


def psql(url, *commands):
    arguments = [part for command in commands for part in ("-c", command)]
    return subprocess.run(["psql", "-Xw", url, *arguments], capture_output=True, text=True, timeout=120)
