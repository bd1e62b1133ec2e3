import pathlib
import subprocess

import psycopg


def browse(url):
    parts = psycopg.conninfo.conninfo_to_dict(url)
    done = subprocess.run(
        ["java", "-Duser.timezone=Europe/Zurich", "-cp", "/usr/share/java/postgresql.jar",
         pathlib.Path(__file__).with_name("Browse.java"), "jdbc:postgresql://{host}:{port}/{dbname}".format(**parts),
         parts["user"], parts["password"]], capture_output=True, text=True, timeout=240)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_it_learns_what_it_does_of_postgresql(shop, peer_url):
    ours = browse(shop.url())
    assert "sales price 2 numeric 9 2 1 In francs 6" in ours
    assert ours == browse(peer_url)
