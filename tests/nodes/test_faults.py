"""Three nodes under queries and changing data, while they are killed, paused and cut off. SEED and FAULTS set the run."""
import http.client
import os
import random
import signal
import threading
import time

from nodes import LEASE, REPORT, builder_among
from serving import wait_for

SEED, FAULTS = int(os.environ.get("SEED", 1)), int(os.environ.get("FAULTS", 8))
KEPT_SECONDS = 50  # a cuboid that is replaced stays in the catalog for a minute at least


class Load:
    """An answer must be that of the data as it was at some moment while it was asked."""

    def __init__(self, shop, nodes):
        self.shop, self.reports, self.landed = shop, [shop.report()], 0
        self.wrong, self.routes, self.ends = [], [], threading.Event()
        self.threads = [threading.Thread(target=self.change)] + [threading.Thread(target=self.ask, args=(node,)) for node in nodes]
        for thread in self.threads:
            thread.start()

    def change(self):
        chance = random.Random(SEED)
        while not self.ends.wait(chance.uniform(0.3, 2.5)):
            self.shop.put(chance.randint(1, 16), chance.randint(50, 400), lambda: self.reports.append(self.shop.report()))
            self.landed = len(self.reports) - 1

    def ask(self, node):
        while not self.ends.wait(0.05):
            earliest = self.landed
            try:
                reply = node.ask(("/*+ no_cache */ " if len(self.routes) % 2 else "") + REPORT)
            except (OSError, http.client.HTTPException):
                continue  # it is being killed
            self.routes.append(reply.getheader("Cuboidfs-Route"))
            if reply.text not in self.reports[earliest:]:
                self.wrong.append((node.name, reply.text, self.reports[earliest:]))

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.ends.set()
        for thread in self.threads:
            thread.join()


def check_nothing_is_lost(store, last_wanted):
    began, named = time.monotonic(), store.catalog()
    assert set(named) <= store.names("cuboids")
    assert {path for path, at in last_wanted.items() if at > time.monotonic() - KEPT_SECONDS} <= set(named)
    last_wanted.update({path: began for path, stays in named.items() if stays})


def test_faults_lose_nothing_and_a_new_builder_comes_within_two_leases(shop, store, start):
    chance, nodes = random.Random(SEED), [start(name) for name in "abc"]
    for node in nodes:  # the builder alone hits before it has published
        node.await_hit()
    last_wanted, takeovers = {}, []
    with Load(shop, nodes) as load:
        wait_for(lambda: "index" in load.routes)
        before = len(load.routes)
        for _ in range(FAULTS):
            builder = builder_among(nodes)
            victim = builder if chance.random() < 0.4 else chance.choice(nodes)
            fault, others = chance.choice(["kill", "wipe", "pause", "reset", "hold"]), [node for node in nodes if node is not victim]
            if chance.random() < 0.4:  # so that faults fall within builds
                builder.call("/files/shop/orders/ctl", "rebuild\n", "PUT")
            time.sleep(chance.uniform(0, 0.3))
            began = time.monotonic()
            if fault in ("kill", "wipe"):
                victim.kill()
            elif fault == "pause":
                victim.process.send_signal(signal.SIGSTOP)
            else:
                victim.cut(fault)
            builder_among(others)
            if victim is builder:
                takeovers.append(time.monotonic() - began)
            time.sleep(chance.uniform(0, LEASE / 2))
            if fault in ("kill", "wipe"):
                victim.start(anew=fault == "wipe")
            victim.process.send_signal(signal.SIGCONT)
            victim.cut(None)
            wait_for(lambda: victim.call("/readyz").status == 200)
            check_nothing_is_lost(store, last_wanted)
            assert not load.wrong
    for node in nodes:
        node.await_hit()
    print(f"\n{FAULTS} faults, {len(takeovers)} takeovers in {max(takeovers) / LEASE:.2f} leases at most, {len(load.routes)} answers,"
          f" {load.routes.count('source')} of them from the source alone, {len(last_wanted)} cuboids")
    assert not load.wrong and last_wanted and {"index", "mixed"} & set(load.routes[before:]) and max(takeovers) <= 2 * LEASE
