"""Tables written by pyiceberg. It writes no files of deletes by itself, and reads none by value, so those are ours."""
import datetime
import decimal
import json
import os
import pathlib
import shutil
import uuid

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg import manifest
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.manifest import DataFileContent
from pyiceberg.typedef import Record
from pyiceberg.types import LongType, StringType

import serving
from projects import KEY_ID, SALES, SECRET, sales, unordered

POSITIONS = pa.schema([pa.field("file_path", pa.string(), False, {"PARQUET:field_id": "2147483546"}),
                       pa.field("pos", pa.int64(), False, {"PARQUET:field_id": "2147483545"})])


def new_table(home, schema=SALES, version=2):
    catalog = SqlCatalog("c", uri="sqlite://", **{
        "s3.endpoint": os.environ["AWS_ENDPOINT_URL"], "s3.region": "us-east-1", "s3.access-key-id": KEY_ID, "s3.secret-access-key": SECRET,
        "s3.resolve-region": "false", "py-io-impl": "pyiceberg.io.pyarrow.PyArrowFileIO"})
    catalog.create_namespace("n")
    return catalog.create_table("n.t", schema, home if "://" in home else f"file://{home}", properties={"format-version": str(version)})


def as_written(table):
    return table.scan().to_arrow()


@pytest.mark.parametrize("home, version", [("on disk", 1), ("in a bucket", 2)], indirect=["home"])
def test_appends_deletes_compaction_and_changes_of_schema(home, project, version):
    table = new_table(home, version=version)
    project.define(home)
    project.add_model()
    assert project.rows() == []
    table.append(sales(1))
    with table.update_spec() as spec:
        spec.add_identity("channel")
    table.append(sales(2))
    project.expect(as_written(table))
    table.delete("id < 1010")
    project.expect(as_written(table), months_kept=1)
    with table.update_schema() as schema:
        schema.add_column("note", StringType())
    table.append(sales(3).append_column("note", pa.array(["new"] * 40)))
    project.expect(as_written(table), months_kept=2)
    with table.update_schema() as schema:
        schema.rename_column("price", "old price")
    with table.update_schema() as schema:
        schema.add_column("price", table.schema().find_type("old price"))
    project.expect(as_written(table), months_kept=0)
    table.overwrite(as_written(table))
    project.expect(as_written(table))


def test_types_and_nested_fields_go_by_id(tmp_path, project):
    moment = datetime.datetime(2024, 3, 31, 1, 30, 0, 250)
    rows = pa.table({
        "n": pa.array([1, None], pa.int32()), "time": [moment.time(), None], "local": [moment, None], "bytes": [b"\0\xff", None],
        "instant": [moment.replace(tzinfo=datetime.UTC), None], "nested": [{"a": 1, "list": [{"x": 1, "y": 2}, None]}, None],
        "pairs": pa.array([[("k", {"v": 1.5})], None], pa.map_(pa.string(), pa.struct({"v": pa.float64()})))})
    table = new_table(str(tmp_path / "t"), rows.schema)
    table.append(rows)
    with table.update_schema() as schema:
        schema.update_column("n", LongType())
        schema.delete_column("nested.a")
        schema.rename_column("nested.list.element.x", "z")
    with table.update_schema() as schema:
        schema.add_column(("nested", "a"), LongType())
    project.define(str(tmp_path / "t"), {"time_zone": "Europe/Zurich"})
    assert project.rows() == unordered(as_written(table).to_pylist())
    assert project.rows()[0]["nested"] == {"list": [{"z": 1, "y": 2}, None], "a": None}


class DeletesManifest(manifest.ManifestWriterV2):
    def content(self):
        return manifest.ManifestContent.DELETES

    @property
    def _meta(self):
        return super()._meta | {"content": "deletes"}


def commit_file(table, rows, content, partition=(), **more):
    path = f"{table.location()}/data/{uuid.uuid4()}.parquet"
    with table.io.new_output(path).create() as out:
        pq.write_table(rows, out)
    file = manifest.DataFile.from_args(
        content=content, file_path=path, file_format=manifest.FileFormat.PARQUET, partition=Record(*partition),
        record_count=rows.num_rows, file_size_in_bytes=len(table.io.new_input(path)), **more)
    file.spec_id = table.spec().spec_id
    with table.transaction() as transaction, transaction.update_snapshot().fast_append() as update:
        if content == DataFileContent.DATA:
            update.append_data_file(file)
            return
        with DeletesManifest(table.spec(), table.schema(), update.new_manifest_output(), update.snapshot_id, "deflate") as writer:
            writer.add(manifest.ManifestEntry.from_args(snapshot_id=update.snapshot_id, data_file=file))
        earlier = update._existing_manifests()
        update._existing_manifests = lambda: [writer.to_manifest_file(), *earlier]


def test_deletes_by_position(home, project):
    table = new_table(home)
    table.append(sales(1))
    first = next(iter(table.scan().plan_files())).file.file_path
    table.append(sales(2))
    project.define(home)
    project.add_model()
    project.run("build")
    bounds = {2147483546: first.encode()}
    commit_file(table, pa.table([[first] * 2, [0, 39]], schema=POSITIONS), DataFileContent.POSITION_DELETES,
                lower_bounds=bounds, upper_bounds=bounds)
    assert as_written(table).num_rows == 78
    project.expect(as_written(table), months_kept=1)
    commit_file(table, pa.table([[first] * 2, [0, 5]], schema=POSITIONS), DataFileContent.POSITION_DELETES)
    assert as_written(table).num_rows == 77
    project.expect(as_written(table))


def keys(number, name, values):
    return pa.table([values], schema=pa.schema([SALES.field(name).with_metadata({"PARQUET:field_id": str(number)})]))


def test_deletes_by_value_reach_only_earlier_rows(home, project):
    table = new_table(home)
    table.append(sales(1))
    table.append(sales(2))
    project.define(home)
    project.add_model()
    project.run("build")
    commit_file(table, keys(1, "id", [1000, 1001]), DataFileContent.EQUALITY_DELETES, equality_ids=[1], null_value_counts={1: 0},
                lower_bounds={1: (1000).to_bytes(8, "little")}, upper_bounds={1: (1001).to_bytes(8, "little")})
    left = pa.concat_tables([sales(1)[2:], sales(2)])
    project.expect(left, months_kept=1)
    commit_file(table, keys(3, "channel", [None]), DataFileContent.EQUALITY_DELETES, equality_ids=[3])
    table.append(sales(1, 3))
    project.expect(pa.concat_tables([left.drop_null(), sales(1, 3)]))


def test_files_from_elsewhere_take_names_and_partition_values(tmp_path, project):
    moment = datetime.datetime(2024, 1, 2, 3, 4, 5, 6, datetime.UTC)
    table = new_table(str(tmp_path / "t"), SALES.append(pa.field("at", pa.timestamp("us", "UTC"))))
    with table.update_spec() as spec:
        for name in ("day", "channel", "price", "at"):
            spec.add_identity(name)
    commit_file(table, pa.table({"id": [1]}), DataFileContent.DATA, (19724, "it's", decimal.Decimal("-0.05"), 1704164645000006))
    project.define(str(tmp_path / "t"), {"time_zone": "Asia/Tokyo"})
    assert "has no field ids" in project.error()
    table.transaction().set_properties({"schema.name-mapping.default": table.schema().name_mapping.model_dump_json()}).commit_transaction()
    assert project.rows() == [{"id": 1, "day": moment.date(), "channel": "it's", "price": decimal.Decimal("-0.05"), "at": moment}]


def test_a_server_follows_commits(home, project):
    table = new_table(home)
    project.define(home)
    with project.serve() as server:
        for month in (1, 2, 3):
            table.append(sales(month))
            serving.wait_for(lambda: server.count() == 40 * month, 30 if home.startswith("s3") else 0)


def test_a_moved_table_a_pinned_version_and_what_is_refused(tmp_path, project):
    table = new_table(str(tmp_path / "old"))
    table.append(sales(1))
    earlier = pathlib.Path(table.metadata_location).name
    table.append(sales(2))
    shutil.move(tmp_path / "old", tmp_path / "t")
    latest = tmp_path / "t/metadata" / pathlib.Path(table.metadata_location).name
    project.run("init", tmp_path / "t")
    assert len(project.rows("FROM t")) == 80
    project.define({"path": str(latest.with_name(earlier)), "format": "iceberg"})
    assert len(project.rows()) == 40
    project.define(str(tmp_path / "t"))
    shutil.copy(latest, latest.with_name("00002-failed.metadata.json"))
    assert "only a catalog can tell" in project.error()
    latest.with_name("00003-x.metadata.json").write_text(json.dumps(json.loads(latest.read_text()) | {"format-version": 3}))
    assert "format version 3" in project.error()
    shutil.copy(latest, latest.with_name("00004-x.metadata.json"))
    listed = latest.with_name(pathlib.Path(table.current_snapshot().manifest_list).name)
    listed.write_bytes(listed.read_bytes()[:-40])
    assert listed.name in project.error()


def test_added_files_are_read_by_any_mapped_name_and_may_be_replaced(tmp_path, project):
    first, second = pa.table({"x": [1], "s": [{"a": 1, "b": 2}]}), pa.table({"x": [0], "s": [{"c": 10, "b": 20}]})
    table, files = new_table(str(tmp_path / "t"), first.schema), [tmp_path / "t/1.parquet", tmp_path / "t/2.parquet"]
    project.define(str(tmp_path / "t"))
    project.write("m/model.json", {"fact": "sales", "dimensions": ["x"]})
    project.write("m/indexes.json", {"indexes": {"i": {"dimensions": ["x"]}}})
    for x in (1, 2):
        table.delete()
        pq.write_table(first.set_column(0, "x", [[x]]), files[0])
        table.add_files([f"file://{files[0]}"])
        assert project.rows("SELECT max(x) AS x FROM sales") == [{"x": x}]
        project.run("build")
    with table.update_schema() as schema:
        schema.rename_column("s.a", "c")
    pq.write_table(second, files[1])
    table.add_files([f"file://{files[1]}"])
    assert project.rows() == unordered(as_written(table).to_pylist())
    with table.update_schema() as schema:
        schema.add_column("y", LongType(), default_value=7)
    assert "the column y has an initial default" in project.error()


def test_a_dropped_table_does_not_answer_for_its_successor(tmp_path, project):
    dropped = new_table(str(tmp_path / "t"))
    for month in (1, 2, 3):
        dropped.append(sales(month))
    for file in (tmp_path / "t/metadata").glob("0000[01]-*"):
        file.unlink()
    new_table(str(tmp_path / "t"))
    project.define(str(tmp_path / "t"))
    assert "only a catalog can tell" in project.error()
