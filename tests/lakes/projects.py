"""A project whose table `sales` is somewhere else."""
import datetime
import decimal
import io
import json
import os
import subprocess

import pyarrow as pa
import pyarrow.parquet as pq

import serving

KEY_ID, SECRET = os.environ["AWS_ACCESS_KEY_ID"], os.environ["AWS_SECRET_ACCESS_KEY"]
REPORT = "SELECT channel, count(*) AS n, sum(price) AS total FROM sales GROUP BY channel"
SALES = pa.schema({"id": pa.int64(), "day": pa.date32(), "channel": pa.string(), "price": pa.decimal128(9, 2)})


def sales(month, count=40, first=None):
    first = month * 1000 if first is None else first
    return pa.Table.from_pylist([
        {"id": first + i, "day": datetime.date(2024, month, 1 + i % 28), "channel": ("web", "shop & more/50%", None)[i % 3],
         "price": decimal.Decimal(i % 97 * 125).scaleb(-2)} for i in range(count)], SALES)


def parquet_bytes(table):
    written = io.BytesIO()
    pq.write_table(table, written)
    return written.getvalue()


def unordered(rows):
    return sorted(rows, key=lambda row: [(value is None, str(value)[:19]) for _, value in sorted(row.items())])


def report_of(table):
    groups = {}
    for row in table.to_pylist():
        groups.setdefault(row["channel"], []).append(row["price"])
    known = {channel: [price for price in prices if price is not None] for channel, prices in groups.items()}
    return unordered({"channel": channel, "n": len(groups[channel]), "total": sum(prices) if prices else None}
                     for channel, prices in known.items())


class Bucket:
    def __init__(self, files, name):
        self.files, self.name = files, name
        files.create_dir(name)

    def url(self, key):
        return f"s3://{self.name}/{key}"

    def put(self, key, content):
        with self.files.open_output_stream(f"{self.name}/{key}", compression=None) as out:
            out.write(content if isinstance(content, bytes) else parquet_bytes(content))


class Project:
    def __init__(self, folder):
        self.folder = folder

    def write(self, name, content):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(json.dumps(content))

    def define(self, table, settings=None, connections=None, **others):
        self.write("project.json", {"format": 2, "connections": connections or {}, "settings": {"poll_seconds": 0.1} | (settings or {}),
                                    "tables": {"sales": {"path": table} if isinstance(table, str) else table} | others})

    def add_model(self, **more):
        self.write("orders/model.json", {"fact": "sales", "dimensions": ["day", "channel"], "measures": {"revenue": "sum(price)"},
                                         "segments": {"column": "day", "every": "month"}} | more)
        self.write("orders/indexes.json", {"indexes": {"daily": {"dimensions": ["day", "channel"]}}})

    def run(self, command, *arguments, flags=(), fails=False):
        done = subprocess.run([serving.PROGRAM, command, *flags, self.folder, *arguments], capture_output=True, timeout=120)
        assert SECRET.encode() not in done.stdout + done.stderr
        assert done.returncode == (1 if fails else 0), done.stderr.decode()
        return done.stderr.decode() if fails else done.stdout

    def rows(self, sql="FROM sales"):
        return unordered(pq.read_table(io.BytesIO(self.run("query", sql, flags=("--format", "parquet")))).to_pylist())

    def plan(self, sql):
        return json.loads(self.run("query", sql, flags=("--format", "plan.json")))

    def error(self, sql="FROM sales"):
        return self.run("query", sql, fails=True)

    def expect(self, table, months_kept=None):
        """It has the table's rows; so many segments still answer; and once it is built, its index agrees."""
        assert self.rows() == unordered(table.to_pylist())
        if months_kept is not None:
            segments = self.plan(REPORT)["segments"]
            assert segments["read"] == months_kept, segments
            assert self.rows(REPORT) == report_of(table)
        self.run("build")
        assert self.rows(REPORT.replace("SELECT", "SELECT /*+ require_index */")) == report_of(table)

    def serve(self):
        serving.add_user(self.folder.parent, "boss", "--admin")
        return Server(self.folder.parent)


class Server(serving.Server):
    def ask(self, sql, form="json", **login):
        reply = self.call("/api/v1/projects/shop/query", {"sql": sql, "format": form}, **login)
        assert SECRET not in reply.text + self.log.read_text()
        return reply

    def plan(self, sql, folder="", **login):
        assert self.call(f"/files/shop/{folder}asked.sql", sql, "PUT", **login).status < 300
        return json.loads(self.call(f"/files/shop/{folder}asked.plan.json", **login).text)

    def count(self):
        reply = self.ask("SELECT count(*) AS n FROM sales", "csv")
        return int(reply.text.split()[1]) if reply.status == 200 else reply.text
