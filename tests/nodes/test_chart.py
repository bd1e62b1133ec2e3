"""The Helm chart, installed on a real kube-apiserver. With no kubelet, its containers' command lines run as processes."""
import json
import os
import pathlib
import re
import shutil
import socket
import ssl
import subprocess
import urllib.request
import uuid

import pytest

import nodes
import serving

TOP = pathlib.Path(__file__).parents[2]
TOOLS = pathlib.Path(os.environ["ENVIRONMENTS"]) / "kubernetes/bin"
TOKEN = uuid.uuid4().hex
FROM_GIT = {"store": {"url": "s3://bucket/prefix"}, "workspace": {"git": {"url": "https://example.com/work.git"}},
            "usersSecret": "users", "tlsSecret": "tls", "environmentSecrets": ["aws"]}
ON_VOLUMES = {"store": {"claim": "store"}, "workspace": {"claim": "work"}, "insecure": True,
              "sources": [{"claim": "lake", "path": "/lake"}],
              "redis": {"enabled": True, "passwordSecret": "redis"}, "spark": {"enabled": True, "image": "spark:3.5"}}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Kubernetes:
    def __init__(self, folder):
        self.folder, self.url = folder, f"https://127.0.0.1:{free_port()}"
        subprocess.run(["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=localhost", "-keyout", "tls.key",
                        "-out", "tls.crt", "-addext", "subjectAltName=DNS:localhost,IP:127.0.0.1"],
                       cwd=folder, check=True, capture_output=True)
        (folder / "tokens").write_text(f"{TOKEN},tester,1,system:masters\n")
        etcd, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        commands = [
            ["etcd", "--data-dir=etcd", f"--listen-client-urls={etcd}", f"--advertise-client-urls={etcd}", f"--listen-peer-urls={peer}"],
            ["kube-apiserver", f"--etcd-servers={etcd}", "--bind-address=127.0.0.1", f"--secure-port={self.url.rsplit(':')[-1]}",
             "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", "--tls-cert-file=tls.crt",
             "--tls-private-key-file=tls.key", "--token-auth-file=tokens", "--authorization-mode=RBAC",
             "--service-account-key-file=tls.key", "--service-account-issuer=tests",
             "--service-account-signing-key-file=tls.key", "--service-cluster-ip-range=10.0.0.0/24"]]
        with (folder / "log").open("w") as log:
            self.processes = [subprocess.Popen([TOOLS / name, *rest], cwd=folder, stdout=log, stderr=log) for name, *rest in commands]
        self.tls = ssl.create_default_context(cafile=folder / "tls.crt")

    def call(self, path, body=None):
        request = urllib.request.Request(self.url + path, body and json.dumps(body).encode(),
                                         {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json"})
        try:
            with urllib.request.urlopen(request, context=self.tls, timeout=30) as reply:
                return reply.read().decode()
        except urllib.error.HTTPError as refusal:
            raise OSError(refusal.read().decode()) from None

    def is_ready(self):
        assert all(process.poll() is None for process in self.processes), (self.folder / "log").read_text()[-3000:]
        try:
            return self.call("/readyz") == "ok"
        except OSError:
            return False

    def helm(self, *arguments, values):
        environment = {"HOME": str(self.folder), "HELM_KUBEAPISERVER": self.url, "HELM_KUBETOKEN": TOKEN,
                       "HELM_KUBECAFILE": f"{self.folder}/tls.crt"}
        return subprocess.run([TOOLS / "helm", *arguments, TOP / "packaging/helm", "-f", "-"], input=json.dumps(values), env=environment,
                              capture_output=True, text=True, timeout=120)

    def install(self, values):
        """Gives the nodes' pod, once the strictest standard for pods has admitted each kind."""
        space = f"n{uuid.uuid4().hex}"
        self.call("/api/v1/namespaces", {"metadata": {"name": space, "labels": {"pod-security.kubernetes.io/enforce": "restricted"}}})
        self.call(f"/api/v1/namespaces/{space}/serviceaccounts", {"metadata": {"name": "default"}})
        done = self.helm("install", "-n", space, "shop", values=values)
        assert done.returncode == 0 and "unknown field" not in done.stderr, done.stderr
        owners = [item for kind in ("statefulsets", "deployments")
                  for item in json.loads(self.call(f"/apis/apps/v1/namespaces/{space}/{kind}"))["items"]]
        pods = [owner["spec"]["template"]["spec"] for owner in owners]
        for settings in json.loads(self.call(f"/api/v1/namespaces/{space}/configmaps"))["items"]:
            pods += [json.loads(text)["spec"] for name, text in settings.get("data", {}).items() if name == "executor.json"]
        for pod in pods:
            self.call(f"/api/v1/namespaces/{space}/pods?dryRun=All&fieldValidation=Strict", {"metadata": {"name": "tried"}, "spec": pod})
        assert len(json.loads(self.call(f"/apis/policy/v1/namespaces/{space}/poddisruptionbudgets"))["items"]) == 1
        return pods


@pytest.fixture(scope="module")
def kubernetes(tmp_path_factory):
    own = Kubernetes(tmp_path_factory.mktemp("kubernetes"))
    try:
        serving.wait_for(own.is_ready, 120)
        yield own
    finally:
        for process in own.processes:
            process.kill()
            process.wait()


def launch(container, root, ports):
    """Its volumes are folders under the root, and its ports are free ones on loopback."""
    def local(text):
        for mount in container["volumeMounts"]:
            text = re.sub(f"(^|=){mount['mountPath']}(?=$|[/,])", f"\\1{root}/{mount['name']}", text)
        return re.sub(r"0\.0\.0\.0:(\d+)", lambda found: f"127.0.0.1:{ports[int(found[1])]}", text).replace("$(POD_NAME)", "shop-0")
    for mount in container["volumeMounts"]:
        (root / mount["name"]).mkdir(exist_ok=True)
    installed = {"cuboidfs": serving.PROGRAM, "/usr/share/cuboidfs/scripts/follow-git": TOP / "scripts/follow-git"}
    environment = {each["name"]: local(each["value"]) for each in container.get("env", []) if "value" in each}
    return subprocess.Popen([installed[container["command"][0]], *map(local, container["args"])], env=os.environ | environment)


def test_a_node_runs_on_a_workspace_from_git_with_its_store_in_a_bucket(kubernetes, shop, tmp_path):
    def commit():
        for words in ["add", "shop"], ["-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-qm", "A change"]:
            subprocess.run(["git", *words], cwd=shop.workspace, check=True)
    subprocess.run(["git", "init", "-qb", "main", shop.workspace], check=True)
    commit()
    store, root, ports = nodes.Bucket(tmp_path), tmp_path / "pod", {5433: free_port(), 7070: free_port()}
    git = {"url": f"file://{shop.workspace}", "seconds": 1}
    pod, = kubernetes.install(FROM_GIT | {"store": {"url": store.where}, "workspace": {"git": git}})
    for secret, files in {"users": [shop.workspace / "users.json"], "tls": kubernetes.folder.glob("tls.*")}.items():
        (root / secret / "..data").mkdir(parents=True)
        for file in files:  # as a kubelet lays them out
            os.chmod(shutil.copy(file, root / secret / "..data"), 0o440)
            (root / secret / file.name).symlink_to(f"..data/{file.name}")
    assert launch(pod["initContainers"][0], root, ports).wait(60) == 0
    processes = [launch(container, root, ports) for container in pod["containers"]]
    node = nodes.Node.__new__(nodes.Node)
    node.shop, node.tls, node.http_port = shop, kubernetes.tls, ports[7070]

    def passes(probe):
        request = pod["containers"][0][probe]["httpGet"]
        try:
            return request["scheme"] == "HTTPS" and node.call(request["path"], user=None).status == 200
        except OSError:
            return False
    try:
        serving.wait_for(lambda: all(map(passes, ["startupProbe", "livenessProbe", "readinessProbe"])))
        node.await_hit()
        shop.put(4)
        commit()
        serving.wait_for(lambda: node.ask().text == shop.report())
        assert [(row["node"], row["role"]) for row in node.table("nodes")] == [("shop-0", "builder")] and store.names("cuboids")
    finally:
        for process in processes:
            process.terminate()
        assert [process.wait(60) for process in processes] == [0, 0]


def test_volumes_redis_and_spark_are_admitted(kubernetes):
    node, redis, executor = kubernetes.install(ON_VOLUMES)
    assert "redis=redis://shop-cuboidfs-redis" in node["containers"][0]["args"] and redis["containers"][0]["name"] == "redis"
    shared = [{mount["mountPath"] for mount in pod["containers"][0]["volumeMounts"]} for pod in (node, executor)]
    assert {"/workspace", "/store", "/lake"} <= shared[0] & shared[1]


@pytest.mark.parametrize("changes, message", [
    ({"store": {"url": ""}}, "store.url or store.claim"), ({"tlsSecret": ""}, "tlsSecret"), ({"usersSecret": ""}, "usersSecret"),
    ({"workspace": {"claim": "work", "git": {"url": "https://example.com/a.git"}}}, "workspace.claim or workspace.git.url")])
def test_values_that_cannot_work_are_named(kubernetes, changes, message):
    assert message in kubernetes.helm("template", values=FROM_GIT | changes).stderr
