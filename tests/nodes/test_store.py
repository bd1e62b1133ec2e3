"""What nodes do with a store, a step at a time."""
import http.server
import json
import resource
import shutil
import signal
import subprocess
import threading
import time

import pytest

import serving
from nodes import HIT, LEASE, REPORT, builder_among, files_below
from serving import wait_for

STRAY = "cuboids/shop/orders/2024-01/daily/0123456789abcdef-0123456789ab.parquet"
OPEN, STRICT = {"open": True}, {"rules": [{"users": ["clerk"], "table": "sales", "rows": "channel = 'a'"}]}


def refusal(*arguments):
    done = subprocess.run([serving.PROGRAM, *arguments], capture_output=True, text=True, timeout=120)
    assert done.returncode in (1, 2), done.stdout
    return done.stderr


def test_a_store_is_moved_by_one_command_and_an_empty_node_serves_it_without_building(shop, store, start):
    serving.run("build", shop.workspace)
    serving.run("query", shop.project, REPORT)
    built = {str(path.relative_to(shop.workspace / ".cuboidfs")) for path in shop.workspace.glob(".cuboidfs/cuboids/**/*.parquet")}
    assert "up to date" in serving.run("build", "-o", f"store={store.where}", shop.workspace)
    assert store.names("cuboids") == built and len(built) == 3
    node = start("a")
    assert node.ask(HIT).text == shop.report()
    wait_for(lambda: node.metric("builder"))
    assert [query["door"] for query in node.table("history")] == ["cli", "http"]
    assert "a is the store's builder" in refusal("build", "-o", f"store={store.where},lease_seconds=0.5", shop.workspace)
    assert serving.run("query", "-o", f"store={store.where}", shop.project, HIT) == shop.report()
    assert store.names("cuboids") == built
    serving.run("build", "-o", f"state={shop.root}/other", shop.workspace)
    assert "has cuboids of its own" in refusal("build", "-o", f"store={store.where},state={shop.root}/other", shop.workspace)


def test_ctl_tune_history_and_hits_are_the_same_from_any_node(shop, store, start):
    builder, follower = start("a"), start("b", "follower")
    follower.await_hit()
    assert follower.call("/files/shop/orders/ctl", "rebuild segment=2024-02\n", "PUT").status == 204
    assert follower.call("/files/shop/orders/ctl", "rebiuld\n", "PUT").status == 400
    wait_for(lambda: [(job["command"], job["state"]) for job in follower.table("orders/status/jobs")][-2:] ==
             [("rebuild segment=2024-02", "done"), ("rebiuld", "refused")])
    by_qty = "SELECT qty, count(*) FROM sales GROUP BY 1"
    assert builder.ask(by_qty).getheader("Cuboidfs-Route") == "source" and builder.ask(HIT).status == 200
    wait_for(lambda: len({len(node.table("history")) for node in (builder, follower)}) == 1)
    hits = sum(query["route"] == "index" for query in follower.table("history"))
    assert hits >= 3 and [node.table("orders/status/indexes")[0]["hits"] for node in (builder, follower)] == [str(hits)] * 2
    assert follower.call("/files/shop/ctl", "tune\n", "PUT").status == 204
    wait_for(lambda: follower.ask(by_qty).getheader("Cuboidfs-Route") == "index")
    assert [(row["node"], row["role"], row["epoch"]) for row in follower.table("nodes")] == [("a", "builder", "1"), ("b", "follower", "1")]


def test_a_paused_builder_publishes_and_removes_nothing_when_it_wakes(shop, store, start):
    old = start("a")
    old.await_hit()
    slow = "sum(list_sum(list_transform(range(1500 + qty), lambda n: length(md5(n::VARCHAR)))))"
    model = json.loads((shop.project / "orders/model.json").read_text())
    shop.define("orders/model.json", model | {"measures": model["measures"] | {"slow": slow}})
    wait_for(lambda: old.table("orders/status/jobs")[-1]["state"] == "running")
    old.process.send_signal(signal.SIGSTOP)
    shop.define("orders/model.json", model)
    shop.put(4)
    new = start("b")
    new.await_hit()
    wait_for(lambda: new.table("orders/status/jobs")[-1]["state"] == "done")
    published, named = store.manifest(), store.catalog()
    old.process.send_signal(signal.SIGCONT)
    old.await_hit()
    assert builder_among([old, new]) is new and store.manifest()["epoch"] == published["epoch"] == 2
    assert store.catalog() == named and set(named) <= store.names("cuboids")
    wait_for(lambda: old.copies() <= set(named))


def test_a_builder_that_was_paused_for_less_than_its_lease_hands_over(shop, store, start):
    old, other = start("a"), start("b")
    wait_for(lambda: len(old.table("nodes")) == 2)
    assert builder_among([old, other]) is old
    old.process.send_signal(signal.SIGSTOP)
    old.process.send_signal(signal.SIGCONT)
    wait_for(lambda: other.metric("builder"))
    shop.put(4)
    old.await_hit()
    assert not old.metric("builder") and store.manifest()["epoch"] == 2


def test_a_node_that_is_cut_off_says_so_and_stays_right(shop, store, start):
    node = start("a")
    node.await_hit()
    node.cut("reset")
    wait_for(lambda: node.call("/readyz").status == 503)
    assert node.call("/readyz?without=store").status == 200 and not node.metric("builder")
    assert node.call("/files/shop/orders/ctl", "build\n", "PUT").status == 500
    node.stop()
    node.start()
    assert node.ask(HIT).text == shop.report()
    shop.put(4)
    assert (reply := node.ask()).text == shop.report() and reply.getheader("Cuboidfs-Route") == "mixed"
    next(node.state.glob("cuboids/**/*.parquet")).write_text("damaged")
    assert (reply := node.ask("/*+ no_native no_cache */" + REPORT)).text == shop.report() and reply.getheader("Cuboidfs-Route") == "source"
    node.cut(None)
    node.await_hit()
    assert node.call("/readyz").status == 200


def test_copies_stay_within_their_bound_and_are_fetched_when_needed(shop, store, start):
    node = start("a", "elect,cache=1K")
    node.await_hit()
    wait_for(lambda: not node.copies())
    assert node.ask(HIT.replace("no_cache", "no_cache no_native")).text == shop.report()
    shop.define("orders/indexes.json", {"indexes": {"daily": {"dimensions": ["day", "channel"]}, "few": {"dimensions": ["channel"]}}})
    wait_for(lambda: [index["state"] for index in node.table("orders/status/indexes")] == ["ready"] * 2)
    wait_for(lambda: len(store.catalog()) == 6)
    wait_for(lambda: len(node.copies()) <= 1 and node.metric("cached_cuboid_bytes") <= 1024)
    assert [job["state"] for job in node.table("orders/status/jobs")] == ["done"] * 2


def test_the_sweep_removes_only_what_it_has_condemned_and_mends_what_is_lost(shop, store, start):
    serving.run("build", "-o", f"store={store.where}", shop.workspace)
    lost = min(store.catalog())
    store.remove(lost)
    store.write(STRAY, "of a builder that died")
    others = {"catalogs/2024.pdf", f"cuboids/{STRAY}", f"cuboids/{store.manifest()['catalog']}"}
    for name in others:
        store.write(name, "someone else's, or of a store within this one")
    node = start("a")
    assert node.ask().text == shop.report()
    wait_for(lambda: {name for name in (store.manifest().get("condemned") or {}).get("names", []) if "cuboids" in name} == {STRAY})
    wait_for(lambda: lost not in store.catalog() and len(store.catalog()) == 3 and store.names("cuboids") - others == set(store.catalog()))
    node.await_hit()
    assert others <= store.names("catalogs") | store.names("cuboids")


def test_builds_alone_sweep_the_store_despite_a_node_that_died_long_ago(shop, store):
    serving.run("build", "-o", f"store={store.where}", shop.workspace)
    store.write(STRAY, "of a builder that died")
    store.write("nodes/1700000000000-0123456789abcdef", json.dumps({"node": "dead", "epoch": 1, "serial": 1, "at": 1700000000000}))
    for number in 4, 5, 6, 7:
        shop.put(number)
        serving.run("build", "-o", f"store={store.where}", shop.workspace)
    assert store.names("cuboids") == set(store.catalog()) and not store.names("nodes")
    assert store.names("catalogs") - set(store.manifest()["condemned"]["names"]) == {store.manifest()["catalog"]}


def test_a_catalog_that_is_lost_on_either_side_is_replaced_by_the_other(shop, store, start):
    serving.run("build", "-o", f"store={store.where}", shop.workspace)
    named, node = store.catalog(), start("a")
    builder_among([node])
    for file in node.state.glob("catalog.sqlite*"):
        file.unlink()
    node.await_hit()
    assert store.catalog() == named
    node.stop()
    store.write(damaged := store.manifest()["catalog"], "no database")
    node.start()
    wait_for(lambda: store.manifest()["catalog"] != damaged)
    assert store.catalog() == named


def test_the_builder_replaces_a_catalog_that_is_damaged_under_it(shop, store, start):
    serving.run("build", "-o", f"store={store.where}", shop.workspace)
    named, node = store.catalog(), start("a", "elect,lease_seconds=0.5")
    builder_among([node])
    store.write(damaged := store.manifest()["catalog"], "no database")
    wait_for(lambda: store.manifest()["catalog"] != damaged)
    assert store.catalog() == named


def test_a_store_that_has_lost_its_manifest_keeps_its_cuboids_and_rules(shop, store, start):
    serving.add_user(shop.workspace, "clerk")
    shop.define("acl.json", STRICT)
    serving.run("build", "-o", f"store={store.where}", shop.workspace)
    named = store.catalog()
    store.lose_manifest()
    (shop.project / "acl.json").unlink()
    node = start("a")
    assert node.ask(user="clerk").text.count("\n") == 2
    node.await_hit()
    wait_for(lambda: "catalog" in store.manifest())
    assert store.catalog() == named


def test_a_daemon_does_not_begin_anew_a_store_that_it_has_known(shop, store, start):
    node = start("a")
    wait_for(lambda: [job["state"] for job in node.table("orders/status/jobs")] == ["done"])
    node.stop()
    store.lose_manifest()
    node.start()
    assert node.ask(HIT).text == shop.report() and node.call("/readyz").status == 503
    assert "run cuboidfs build" in node.log.read_text() and not node.metric("builder")
    node.stop()
    assert "up to date" in serving.run("build", "-o", f"store={node.where},state={node.state}", shop.workspace)
    node.start()
    assert node.call("/readyz").status == 200


def test_a_running_node_does_not_take_another_store_for_its_own(shop, store, start):
    serving.run("build", "-o", f"store={store.where}", shop.workspace)
    node = start("a", "follower")
    wait_for(lambda: len(node.copies()) == 3)
    store.lose_manifest()
    serving.run("build", "-o", f"store={store.where}", shop.workspace)
    wait_for(lambda: "another store has taken the place" in node.log.read_text() and node.call("/readyz").status == 503)
    assert node.ask(HIT).text == shop.report()


def test_a_builder_that_cannot_write_gives_way(shop, store, start):
    full = start("a")
    full.await_hit()
    other = start("b")
    limits = resource.prlimit(full.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(full.process.pid, resource.RLIMIT_FSIZE, (2000, limits[1]))
    shop.put(4)
    other.await_hit()
    assert other.metric("builder") and full.ask().text == shop.report()
    resource.prlimit(full.process.pid, resource.RLIMIT_FSIZE, limits)


def test_a_new_node_and_one_that_was_away_keep_to_the_last_good_rules(shop, store, start):
    serving.add_user(shop.workspace, "clerk")
    shop.define("acl.json", {"rules": [{"users": ["clerk"], "table": "sales"}]})
    first, away = start("a"), start("b")
    assert away.ask(user="clerk").text == shop.report()
    away.stop()
    shop.define("acl.json", {"rules": [{"users": ["clerk"], "table": "sales", "rows": "channel = 'a'"}]})
    own = first.ask(user="clerk").text
    wait_for(lambda: b"channel" in store.read("rules/shop"))
    first.stop()
    (shop.project / "acl.json").unlink()
    away.start()
    assert away.ask(user="clerk").text == start("c").ask(user="clerk").text == own and own.count("\n") == 2


@pytest.mark.parametrize("mishap", ["killed before sharing", "an old copy is restored"])
def test_older_rules_in_the_store_do_not_replace_newer_ones(shop, store, start, mishap):
    serving.add_user(shop.workspace, "clerk")
    shop.define("acl.json", OPEN)
    node = start("a")
    assert node.ask(user="clerk").text == shop.report()
    wait_for(lambda: store.names("rules"))
    old = store.read("rules/shop").decode()
    node.cut("reset" if mishap == "killed before sharing" else None)
    shop.define("acl.json", STRICT)
    own = node.ask(user="clerk").text
    node.kill() if mishap == "killed before sharing" else node.stop()
    node.cut(None)
    store.write("rules/shop", old)
    (shop.project / "acl.json").unlink()
    node.start()
    assert node.ask(user="clerk").text == start("b").ask(user="clerk").text == own and own.count("\n") == 2


def test_rules_are_shared_whatever_the_project_is_called_and_whatever_lies_beside_them(shop, store, start):
    shop.define("acl.json", STRICT)
    serving.add_user(shop.workspace, "clerk")
    shop.project.rename(shop.workspace / "shop.new")
    start("a")
    wait_for(lambda: store.names("rules") == {"rules/shop.new"})
    store.write("rules/.DS_Store", "no rules")
    store.write("rules/a stray", "no rules")
    (shop.workspace / "shop.new/acl.json").write_text(json.dumps(OPEN))
    wait_for(lambda: b"open" in store.read("rules/shop.new"))


def test_a_rolling_restart_fails_no_request_that_is_retried_once(shop, store, start):
    nodes = [start(name) for name in "abc"]
    failures, answers, ends = [], [], threading.Event()

    def try_on(node):
        try:
            return node.ask().text
        except OSError as failure:
            return repr(failure)

    def keep_asking():
        while not ends.is_set():
            first, second = nodes[len(answers) % 3], nodes[(len(answers) + 1) % 3]
            answers.append(try_on(first))
            if answers[-1] != shop.report() and (again := try_on(second)) != shop.report():
                failures.append((answers[-1], again))
    asker = threading.Thread(target=keep_asking)
    asker.start()
    try:
        for node in nodes:
            was_builder, epoch = builder_among(nodes) is node, store.manifest()["epoch"]
            node.stop()
            assert not was_builder or not store.manifest()["builder"] or store.manifest()["epoch"] > epoch
            node.start(anew=True)
            node.await_hit()
            time.sleep(LEASE / 8)
    finally:
        ends.set()
        asker.join()
    assert not failures and answers.count(shop.report()) > 20


class Careless(http.server.BaseHTTPRequestHandler):
    """A mock of the servers that take a condition, and ignore it."""

    def do_PUT(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.send_response(200)
        self.send_header("ETag", '"1"')
        self.end_headers()

    do_DELETE = do_PUT

    def log_message(self, *arguments):
        pass


def test_a_server_without_conditional_writes_is_refused(shop, monkeypatch):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Careless) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.server_port}")
        assert "lacks conditional writes" in refusal("serve", "-o", f"http=0,store=s3://b/p,state={shop.root}/a", shop.workspace)
        server.shutdown()


@pytest.mark.parametrize("options, message", [
    ("elect", "need store="), ("store=gs://b/p", "a folder or s3://"), ("store=s,lease_seconds=nan", "from 0.5 to 3600"),
    ("store=s,elect,follower", "follower goes with neither"), ("store=s3://absent/p", "NoSuchBucket"),
    ("store=ROOT/a", "one node's state")])
def test_bad_options_are_named(shop, options, message):
    assert message in refusal("serve", "-o", f"http=0,state=ROOT/a,{options}".replace("ROOT", str(shop.root)), shop.workspace)


def test_a_store_is_not_taken_for_a_state_nor_a_state_for_a_store(shop):
    serving.run("build", "-o", f"store={shop.root}/store", shop.workspace)
    before = files_below(shop.root, "store")
    assert "name it with store=" in refusal("build", "-o", f"state={shop.root}/store", shop.workspace)
    assert files_below(shop.root, "store") == before
    assert "is one node's state" in refusal("build", "-o", f"store={shop.workspace}/.cuboidfs,state={shop.root}/a", shop.workspace)


def test_a_build_that_cannot_take_over_names_the_cause(shop):
    options = f"store={shop.root}/store"
    serving.run("build", "-o", options, shop.workspace)
    for catalog in list(shop.root.glob("store/catalogs/*")):
        catalog.unlink()
        catalog.symlink_to(catalog)
    assert "builder: cannot read" in refusal("build", "-o", options + ",lease_seconds=2", shop.workspace)


def test_a_command_for_what_the_builder_lacks_is_listed_as_refused(shop, store, start):
    builder = start("a")
    shutil.copytree(shop.workspace, shop.root / "ahead")
    shop.workspace = shop.root / "ahead"
    shutil.copytree(shop.workspace / "shop", shop.workspace / "later")
    follower = start("b", "follower")
    builder_among([builder])
    assert follower.call("/files/later/orders/ctl", "build\n", "PUT").status == 204
    wait_for(lambda: ",build,refused," in follower.call("/files/later/orders/status/jobs.csv").text)
