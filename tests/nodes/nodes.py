"""Nodes on one workspace, and the store that they share: a folder, or a bucket in a real MinIO."""
import contextlib
import json
import os
import re
import select
import shutil
import signal
import socket
import socketserver
import sqlite3
import subprocess
import threading
import urllib.parse
import uuid

import serving

LEASE = float(os.environ.get("LEASE", 2))
REPORT = "SELECT channel, count(*) AS n, sum(qty) AS total FROM sales GROUP BY 1 ORDER BY 1"
HIT = "/*+ require_index no_cache */ " + REPORT


def files_below(root, folder):
    """Path.glob() fails if a node removes a folder meanwhile."""
    return {os.path.relpath(os.path.join(parent, name), root) for parent, _, names in os.walk(root / folder) for name in names}


class Shop:
    """A workspace whose answer to REPORT is known."""

    def __init__(self, root):
        self.root, self.workspace, self.project = root, root / "work", root / "work/shop"
        self.files = {}
        self.define("project.json", {"format": 2, "tables": {"sales": {"path": "data"}}})
        self.define("orders/model.json", {"fact": "sales", "dimensions": ["day", "channel", "qty"], "measures": {"total": "sum(qty)"},
                                          "segments": {"column": "day", "every": "month"}})
        self.define("orders/indexes.json", {"indexes": {"daily": {"dimensions": ["day", "channel"]}}})
        (self.project / "data").mkdir()
        for month in 1, 2, 3:
            self.put(month)
        serving.add_user(self.workspace, "boss", "--admin")

    def define(self, name, content):
        (self.project / name).parent.mkdir(parents=True, exist_ok=True)
        (self.project / name).write_text(json.dumps(content))

    def put(self, number, count=300, before=lambda: None):
        month = 1 + (number - 1) % 12
        rows = self.files[number] = [(f"2024-{month:02}-{1 + i % 28:02}", "abc"[i % 3], i * number % 101) for i in range(count)]
        (self.root / "next").write_text("day,channel,qty\n" + "".join(f"{day},{channel},{qty}\n" for day, channel, qty in rows))
        before()
        (self.root / "next").rename(self.project / f"data/{number}.csv")

    def report(self):
        rows = [row for rows in self.files.values() for row in rows]
        groups = {channel: [qty for _, own, qty in rows if own == channel] for channel in "abc"}
        return "channel,n,total\n" + "".join(f"{channel},{len(own)},{sum(own)}\n" for channel, own in groups.items())


class Store:
    def catalog(self, manifest=None):
        """Each cuboid file that it names, and whether that is to stay."""
        with contextlib.closing(sqlite3.connect(":memory:")) as db:
            db.deserialize(self.read((manifest or self.manifest())["catalog"]))
            return dict(db.execute("SELECT path, expires_at IS NULL FROM cuboid JOIN cuboid_file ON cuboid = id"))


class Folder(Store):
    def __init__(self, root):
        self.folder = root / "store"
        self.folder.mkdir()
        self.where = str(self.folder)

    def way(self, node):
        """Gives where the node finds it, what its environment needs, and a function that cuts it off or joins it again."""
        link = self.folder.with_name(f"way-{node}")

        def cut(how):
            link.with_name("link").symlink_to(self.folder.with_name("nowhere") if how else self.folder)
            link.with_name("link").rename(link)
        cut(None)
        return str(link), {}, cut

    def names(self, folder):
        return {os.path.relpath(f"{inner}/{name}", self.folder) for inner, _, names in os.walk(self.folder / folder) for name in names}

    def read(self, name):
        return (self.folder / name).read_bytes()

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)

    def remove(self, name):
        (self.folder / name).unlink()

    def lose_manifest(self):
        shutil.rmtree(self.folder / "manifest")

    def manifest(self):
        while True:
            with contextlib.suppress(FileNotFoundError, ValueError):
                return json.loads(self.read("manifest/" + max(os.listdir(self.folder / "manifest/head"))))


class Relaying(socketserver.BaseRequestHandler):
    def handle(self):
        with socket.create_connection(self.server.target) as upstream, contextlib.suppress(OSError):
            other = {self.request: upstream, upstream: self.request}
            while self.server.cut != "reset":
                for side in select.select([] if self.server.cut else list(other), [], [], 0.02)[0]:
                    if not (some := side.recv(1 << 16)):
                        return
                    other[side].sendall(some)


class Relay(socketserver.ThreadingTCPServer):
    """When it is cut, it resets connections; or it holds their bytes back, and delivers them late."""
    daemon_threads, request_queue_size, cut = True, 64, None

    def __init__(self, url):
        super().__init__(("127.0.0.1", 0), Relaying)
        self.target = "127.0.0.1", urllib.parse.urlsplit(url).port
        threading.Thread(target=self.serve_forever, daemon=True).start()


class Bucket(Store):
    def __init__(self, root):
        self.endpoint, self.name = os.environ["AWS_ENDPOINT_URL"], f"b{uuid.uuid4().hex}"
        self.where = f"s3://{self.name}/a store"
        self.request("PUT", "")

    def request(self, method, rest, body=None):
        settings = f'user = "{os.environ["AWS_ACCESS_KEY_ID"]}:{os.environ["AWS_SECRET_ACCESS_KEY"]}"'
        return subprocess.run(["curl", "-fsS", "-K-", "--aws-sigv4", "aws:amz:us-east-1:s3", "-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD",
                               "-X", method, *(["--data-raw", body] if body else []), f"{self.endpoint}/{self.name}/{rest}"],
                              input=settings.encode(), stdout=subprocess.PIPE, check=True).stdout

    def way(self, node):
        relay = Relay(self.endpoint)
        return self.where, {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{relay.server_address[1]}"}, lambda how: setattr(relay, "cut", how)

    def names(self, folder):
        names, after, page = [], "", "<IsTruncated>true"
        while "<IsTruncated>true" in page:
            page = self.request("GET", f"?list-type=2&prefix=a%20store%2F{folder}%2F{after}").decode()
            names += re.findall("<Key>a store/(.*?)</Key>", page)
            after = "&start-after=" + urllib.parse.quote("a store/" + "".join(names[-1:]), safe="")
        return set(names)

    def read(self, name):
        return self.request("GET", urllib.parse.quote("a store/" + name))

    def write(self, name, text):
        self.request("PUT", urllib.parse.quote("a store/" + name), text)

    def remove(self, name):
        self.request("DELETE", urllib.parse.quote("a store/" + name))

    def lose_manifest(self):
        self.remove("manifest.json")

    def manifest(self):
        return json.loads(self.read("manifest.json"))


class Node(serving.Server):
    def __init__(self, shop, store, name, options="elect"):
        self.shop, self.name, self.state, self.log, self.tls = shop, name, shop.root / name, shop.root / f"{name}.log", None
        self.where, self.environment, self.cut = store.way(name)
        self.options = f"http=0,log=info,memory=512M,node={name},lease_seconds={LEASE},store={self.where},state={self.state},{options}"
        self.start()

    def start(self, anew=False):
        if anew:
            shutil.rmtree(self.state)
        with self.log.open("w") as log:
            self.process = subprocess.Popen([serving.PROGRAM, "serve", "-o", self.options, self.shop.workspace],
                                            stdout=log, stderr=log, env=os.environ | self.environment)
        serving.wait_for(lambda: "Listening on" in self.log.read_text() or self.process.poll() is not None)
        assert self.process.poll() is None, self.log.read_text()
        self.http_port = int(re.search(r"Listening on .*:(\d+)", self.log.read_text())[1])
        assert self.call("/healthz").status == 200

    def kill(self):
        self.process.kill()
        assert self.process.wait() == -signal.SIGKILL, self.log.read_text()[-6000:]

    def stop(self):
        self.process.send_signal(signal.SIGCONT)
        self.__exit__()

    def ask(self, sql=REPORT, **login):
        return self.call("/api/v1/projects/shop/query", {"sql": sql, "format": "csv"}, **login)

    def await_hit(self):
        serving.wait_for(lambda: self.ask(HIT).getheader("Cuboidfs-Route") == "index", 60)
        assert self.ask(HIT).text == self.shop.report()

    def table(self, name):
        return serving.rows_of(self.call(f"/files/shop/{name}.csv").text)

    def metric(self, name):
        return float(re.search(rf"^cuboidfs_{name} (.*)", self.call("/metrics").text, re.M)[1])

    def copies(self):
        return {name for name in files_below(self.state, "cuboids") if name.endswith(".parquet")}


def builder_among(nodes):
    """The one, once there is just one."""
    found = []

    def look():
        found[:] = [node for node in nodes if node.metric("builder")]
        return len(found) == 1
    serving.wait_for(look)
    return found[0]
