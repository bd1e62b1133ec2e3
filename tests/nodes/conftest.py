import signal

import pytest

import nodes


@pytest.fixture(autouse=True)
def environment(monkeypatch, tmp_path):
    """The developer's own files of AWS settings are not read."""
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "credentials"))


@pytest.fixture
def shop(tmp_path):
    return nodes.Shop(tmp_path)


@pytest.fixture(params=["folder", "bucket"])
def store(request, tmp_path):
    return (nodes.Folder if request.param == "folder" else nodes.Bucket)(tmp_path)


@pytest.fixture
def start(shop, store):
    """Starts a node. Each must end well, unless the test has ended it."""
    started = []

    def start_one(name, options="elect"):
        started.append(nodes.Node(shop, store, name, options))
        return started[-1]
    yield start_one
    running = [node for node in started if node.process.returncode is None]
    for node in running:
        node.cut(None)
        node.process.send_signal(signal.SIGCONT)
        node.process.terminate()
    for node in running:
        assert node.process.wait(60) == 0, node.log.read_text()[-6000:]
