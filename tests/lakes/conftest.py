"""A real MinIO, a proxy that spoils its replies, and a project to read them with."""
import os
import uuid

import pyarrow.fs
import pytest

import faults
import projects


@pytest.fixture(autouse=True)
def environment(monkeypatch, tmp_path):
    """The developer's own files of AWS settings are not read."""
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "credentials"))
    monkeypatch.setenv("AWS_ALLOW_HTTP", "true")


@pytest.fixture(scope="session")
def minio():
    return os.environ["AWS_ENDPOINT_URL"]


@pytest.fixture
def bucket(minio):
    files = pyarrow.fs.S3FileSystem(access_key=projects.KEY_ID, secret_key=projects.SECRET, endpoint_override=minio,
                                    region="us-east-1", allow_bucket_creation=True)
    return projects.Bucket(files, f"b{uuid.uuid4().hex}")


@pytest.fixture
def proxy(minio, monkeypatch):
    with faults.Proxy(minio) as between:
        monkeypatch.setenv("AWS_ENDPOINT_URL", between.url)
        yield between


@pytest.fixture(params=["on disk", "in a bucket"])
def home(request, tmp_path):
    """Where a lake table is to be."""
    return str(tmp_path / "lake/sales") if request.param == "on disk" else request.getfixturevalue("bucket").url("lake/sales")


@pytest.fixture
def project(tmp_path):
    own = projects.Project(tmp_path / "work/shop")
    yield own
    for file in own.folder.parent.rglob("*"):
        assert not file.is_file() or projects.SECRET.encode() not in file.read_bytes(), file
