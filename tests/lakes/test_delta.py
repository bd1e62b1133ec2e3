"""Tables written by deltalake. It writes neither column mapping nor deletion vectors, so those logs are ours, and it reads them."""
import base64
import datetime
import json
import pathlib
import shutil
import struct
import uuid
import zlib

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, QueryBuilder, write_deltalake

import serving
from projects import REPORT, sales, unordered


def as_written(home):
    return pa.table(QueryBuilder().register("t", DeltaTable(home)).execute("SELECT * FROM t").read_all())


def test_appends_deletes_compaction_and_a_new_column(home, project):
    write_deltalake(home, sales(1), partition_by=["channel"])
    write_deltalake(home, sales(2), mode="append")
    project.define(home)
    project.add_model()
    project.expect(as_written(home))
    write_deltalake(home, sales(2, first=5000), mode="append")
    DeltaTable(home).create_checkpoint()
    project.expect(as_written(home))
    DeltaTable(home).delete("id < 1010")
    project.expect(as_written(home), months_kept=1)
    write_deltalake(home, sales(3).append_column("note", pa.array(["new"] * 40)), mode="append", schema_mode="merge")
    project.expect(as_written(home), months_kept=2)
    DeltaTable(home).optimize.compact()
    project.expect(as_written(home))
    DeltaTable(home).delete()
    project.run("build")
    assert project.rows("SELECT count(*) AS n, count(note) AS notes FROM sales") == [{"n": 0, "notes": 0}]


def test_a_server_follows_the_log_and_a_new_table_in_its_place(home, project, request):
    write_deltalake(home, sales(1))
    project.define(home)
    with project.serve() as server:
        assert server.count() == 40
        write_deltalake(home, sales(2), mode="append")
        serving.wait_for(lambda: server.count() == 80, 30 if home.startswith("s3") else 0)
        if home.startswith("s3"):
            request.getfixturevalue("bucket").files.delete_dir(home.removeprefix("s3://"))
        else:
            shutil.rmtree(home)
        for _ in range(3):
            write_deltalake(home, sales(3, 5), mode="append")
        serving.wait_for(lambda: server.count() == 15)


def test_types_and_partition_values(tmp_path, project):
    moment = datetime.datetime(2024, 3, 31, 1, 30, 0, 250)
    table = pa.table({
        "n": pa.array([1, None], pa.int8()), "day": [moment.date(), None], "flag": [True, None], "local": [moment, None],
        "instant": [moment.replace(tzinfo=datetime.UTC), None], "word": ["a=b/ü %41", None], "file_index": [7, 8],
        "bytes": [b"\0\xff", None], "nested": [{"at": moment.replace(tzinfo=datetime.UTC), "list": [{"x": 1}, None]}, None],
        "pairs": pa.array([[("k", {"v": 1.5})], None], pa.map_(pa.string(), pa.struct({"v": pa.float64()})))})
    write_deltalake(tmp_path / "t", table, partition_by=["n", "day", "flag", "local", "instant", "word"])
    project.define(str(tmp_path / "t"), {"time_zone": "Europe/Zurich"})
    assert project.rows() == unordered(table.to_pylist())


def field(name, kind, number=None):
    mapping = {"delta.columnMapping.id": number, "delta.columnMapping.physicalName": f"col-{number}"} if number else {}
    return {"name": name, "type": kind, "nullable": True, "metadata": mapping}


def struct_of(*fields):
    return {"type": "struct", "fields": fields}


class Log:
    def __init__(self, folder, *features):
        self.folder, self.version = folder, 0
        (folder / "_delta_log").mkdir(parents=True)
        protocol = {"minReaderVersion": 3, "minWriterVersion": 7, "readerFeatures": features, "writerFeatures": features}
        self.pending = [{"protocol": protocol}]

    def describe(self, *fields, partitions=(), mode="none"):
        self.pending.append({"metaData": {
            "id": str(uuid.UUID(int=1)), "format": {"provider": "parquet", "options": {}}, "schemaString": json.dumps(struct_of(*fields)),
            "partitionColumns": partitions, "configuration": {"delta.columnMapping.mode": mode}, "createdTime": 0}})

    def add(self, name, table=None, action="add", **more):
        file = self.folder / name
        if table is not None:
            pq.write_table(table, file, use_deprecated_int96_timestamps=True, row_group_size=30000)
        self.pending.append({action: {"path": name, "size": file.stat().st_size, "modificationTime": 0, "dataChange": True,
                                      "partitionValues": {}, "stats": json.dumps({"numRecords": pq.read_metadata(file).num_rows})} | more})

    def commit(self):
        (self.folder / f"_delta_log/{self.version:020}.json").write_text("\n".join(map(json.dumps, self.pending)))
        self.pending, self.version = [], self.version + 1


def stored(number, kind):
    return pa.field(f"col-{number}", kind, metadata={"PARQUET:field_id": str(number)})


@pytest.mark.parametrize("mode", ["name", "id"])
def test_column_mapping(tmp_path, project, mode):
    log, day = Log(tmp_path / "t", "columnMapping"), datetime.date(2024, 1, 2)
    point, part = field("point", struct_of(field("x", "long", 4)), 3), field("part", "date", 5)
    log.describe(field("a", "long", 1), field("b", "long", 2), point, part, partitions=["part"], mode=mode)
    schema = pa.schema([stored(1, pa.int64()), stored(2, pa.int64()), stored(3, pa.struct([stored(4, pa.int64())]))])
    log.add("1.parquet", pa.table([[1], [20], [{"col-4": 300}]], schema=schema), partitionValues={"col-5": "2024-01-02"})
    log.commit()
    project.define(str(log.folder))
    project.write("m/model.json", {"fact": "sales", "dimensions": ["part"], "measures": {"total": "sum(a)"}})
    project.write("m/indexes.json", {"indexes": {"i": {"dimensions": ["part"]}}})
    project.run("build")
    assert project.rows() == [{"a": 1, "b": 20, "point": {"x": 300}, "part": day}]
    assert mode == "id" or as_written(log.folder).to_pylist() == project.rows()  # deltalake reads no table by ids
    point = field("point", struct_of(field("y", "long", 4), field("x", "long", 7)), 3)
    log.describe(field("a", "long", 2), field("b", "long", 6), point, part, partitions=["part"], mode=mode)
    log.commit()
    assert project.rows() == [{"a": 20, "b": None, "point": {"y": 300, "x": None}, "part": day}]
    assert project.run("query", "SELECT sum(a) AS a FROM sales") == b"a\n20\n"


def z85(data):
    ours = b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
    gits = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~"
    return base64.b85encode(data, pad=True).translate(bytes.maketrans(gits, ours)).decode()


def vector_of(positions):
    """One bucket of Roaring's portable format, with an array for each 65,536 rows."""
    arrays = {high: [p & 65535 for p in positions if p >> 16 == high] for high in sorted({p >> 16 for p in positions})}
    heads = b"".join(struct.pack("<HH", high, len(lows) - 1) for high, lows in arrays.items())
    offsets, body = b"", b""
    for lows in arrays.values():
        offsets += struct.pack("<I", 8 + 8 * len(arrays) + len(body))
        body += struct.pack(f"<{len(lows)}H", *lows)
    return struct.pack("<IQIII", 1681511377, 1, 0, 12346, len(arrays)) + heads + offsets + body


def test_deletion_vectors(tmp_path, project, bucket):
    log = Log(tmp_path / "t", "deletionVectors")
    log.describe(field("id", "long"), field("day", "date"), field("channel", "string"), field("price", "decimal(9,2)"),
                 field("file_row_number", "long"))
    first = sales(1, 70000).append_column("file_row_number", pa.array([3] * 70000))
    log.add("1.parquet", first)
    log.add("2.parquet", sales(2))
    log.commit()
    project.define(str(log.folder))
    project.add_model()
    project.run("build")
    small, large, name = vector_of([3, 4]), vector_of([0, 3, 4, 29999, 30000, 65536, 69999]), uuid.uuid4()
    log.add("2.parquet", action="remove")
    log.add("2.parquet", deletionVector={"storageType": "i", "pathOrInlineDv": z85(small), "sizeInBytes": len(small), "cardinality": 2})
    log.commit()
    assert project.plan(REPORT)["segments"]["read"] == 1
    file = log.folder / f"ab/deletion_vector_{name}.bin"
    file.parent.mkdir()
    file.write_bytes(b"\1" + b"".join(struct.pack(">I", len(v)) + v + struct.pack(">I", zlib.crc32(v)) for v in (small, large)))
    log.add("1.parquet", deletionVector={"storageType": "u", "pathOrInlineDv": "ab" + z85(name.bytes), "offset": 9 + len(small),
                                         "sizeInBytes": len(large), "cardinality": 7})
    log.add("1.parquet", action="remove")
    log.commit()
    gone = [2003, 2004], [1000, 1003, 1004, 30999, 31000, 66536, 70999]
    written = pa.concat_tables([table.filter(~pc.field("id").isin(ids)) for table, ids in zip((sales(2), first), gone)],
                               promote_options="default")
    assert as_written(log.folder).num_rows == written.num_rows  # now and then, deltalake takes out other rows of a large file
    project.expect(written)
    for each in filter(pathlib.Path.is_file, log.folder.rglob("*")):
        bucket.put(f"t/{each.relative_to(log.folder)}", each.read_bytes())
    shutil.rmtree(project.folder.parent / ".cuboidfs")
    project.define(bucket.url("t"))
    project.expect(written)
    shutil.rmtree(project.folder.parent / ".cuboidfs")
    bucket.put(f"t/ab/{file.name}", file.read_bytes()[:-5] + b"\0" + file.read_bytes()[-4:])
    assert "checksum" in project.error()


def test_checkpoints_of_several_files(tmp_path, project):
    for month in (1, 2, 3):
        write_deltalake(tmp_path / "t", sales(month), mode="append")
    DeltaTable(tmp_path / "t").create_checkpoint()
    written, log = unordered(as_written(tmp_path / "t").to_pylist()), tmp_path / "t/_delta_log"
    whole = pq.read_table(log / f"{2:020}.checkpoint.parquet")
    shutil.rmtree(log)
    (log / "_sidecars").mkdir(parents=True)
    project.define(str(tmp_path / "t"))
    pq.write_table(whole[:2], log / f"{2:020}.checkpoint.{1:010}.{2:010}.parquet")
    assert "has no Delta Lake log" in project.error()
    pq.write_table(whole[2:], log / f"{2:020}.checkpoint.{2:010}.{2:010}.parquet")
    assert project.rows() == written
    added = [{"add": add | {"stats_parsed": {"most": float("inf")}, "partitionValues": None}} for add in whole["add"].to_pylist() if add]
    pq.write_table(pa.Table.from_pylist(added), log / "_sidecars/a.parquet")
    actions = [{key: row[key]} for row in whole.to_pylist(maps_as_pydicts="strict") for key in ("protocol", "metaData") if row[key]]
    actions.append({"sidecar": {"path": "a.parquet"}})
    (log / f"{7:020}.checkpoint.{uuid.uuid4()}.json").write_text("\n".join(map(json.dumps, actions)))
    assert project.rows() == written
    (log / f"{9:020}.json").write_text("")
    assert "lacks version 8" in project.error()


def test_sparks_timestamps_are_in_utc(tmp_path, project):
    log, moment = Log(tmp_path / "t"), datetime.datetime(2024, 7, 1, 12, tzinfo=datetime.UTC)
    log.describe(field("at", "timestamp"), field("inner", struct_of(field("at", "timestamp"))))
    log.add("1.parquet", pa.table({"at": [moment], "inner": [{"at": moment}]}))
    log.commit()
    project.define(str(log.folder), {"time_zone": "Asia/Tokyo"})
    assert project.rows() == [{"at": moment, "inner": {"at": moment}}]


@pytest.mark.parametrize("feature, kind, path, words", [
    ("catalogManaged", "long", "1.parquet", "the Delta Lake feature catalogManaged"),
    ("variantType", "variant", "1.parquet", "the type variant"), ("timestampNtz", "long", "../t/1.parquet", "outside its folder")])
def test_what_cannot_be_read_is_refused_by_name(tmp_path, project, feature, kind, path, words):
    log = Log(tmp_path / "t", feature)
    log.describe(field("id", kind))
    log.add(path, sales(1))
    log.commit()
    project.define(str(log.folder))
    assert words in project.error()


def test_init_takes_a_table(home, project):
    write_deltalake(home, sales(1, 500))
    DeltaTable(home).delete("id < 1100")
    project.run("init", home)
    assert project.rows() == unordered(as_written(home).to_pylist())
