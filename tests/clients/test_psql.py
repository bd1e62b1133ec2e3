import pytest

from serving import BY_CHANNEL, psql


@pytest.mark.parametrize("command", [
    BY_CHANNEL, r"\dt", r"\dt hr.*", r"\d sales", r"\d public.stores", r"\d+ hr.staff", r"\d nothing", r"\di", r"\df", r"\dx x",
    r"\dp sales", r"\dT", r"\echo :ENCODING",
    r"\copy (SELECT *, '' AS empty, 'a\b' || chr(10) AS odd FROM stores ORDER BY 1) TO STDOUT",
    r"\copy (SELECT *, '' AS empty, 'a,' || chr(34) AS odd FROM stores ORDER BY 1) TO STDOUT CSV HEADER",
    r"\copy stores (country) TO STDOUT WITH (FORMAT csv, DELIMITER ';', NULL 'none')",
    "BEGIN; DECLARE c SCROLL CURSOR FOR SELECT store FROM stores ORDER BY 1; FETCH 2 c; MOVE BACKWARD 1 IN c; FETCH c;"
    " FETCH LAST FROM c; FETCH PRIOR c; MOVE ALL c; FETCH c; MOVE BACKWARD ALL c; FETCH ABSOLUTE 3 c; FETCH ALL c; CLOSE c; END",
    "SELECT 1 AS a;; SHOW DateStyle; SET application_name = 'x'; SHOW application_name; RESET ALL; -- done",
    "SET search_path = hr, public; SELECT name, current_schema(), current_schemas(true)::text[] AS all FROM staff, stores LIMIT 1",
])
def test_it_prints_what_it_does_for_postgresql(shop, peer_url, command):
    ours, theirs = psql(shop.url(), command), psql(peer_url, command)
    assert (ours.stdout, ours.stderr) == (theirs.stdout, theirs.stderr)


def test_descriptions_views_and_models(shop):
    assert "A line of a receipt" in psql(shop.url(), r"\dt+").stdout
    assert "In francs" in psql(shop.url(), r"\d+ sales").stdout
    assert "numeric(9,2)" in psql(shop.url(), r"\d cheap").stdout
    assert " country " in psql(shop.url(), r"\d models.orders").stdout
    assert " shop " in psql(shop.url(), r"\l").stdout


def test_an_error_points_at_its_place(shop):
    done = psql(shop.url(), "SELECT 'é' AS e; SELECT current_user,\n  pirce FROM public.sales")
    assert "LINE 2:   pirce FROM public.sales\n          ^" in done.stderr


def test_the_catalog_shows_only_what_the_rules_do(shop):
    done = psql(shop.url("clerk"), r"\dt *.*", r"\dv *.*", r"\d+ sales", r"\d models.orders", r"\dn", r"\du",
                "SELECT * FROM information_schema.columns", "TABLE pg_description", "SELECT * FROM given_columns, pg_am")
    assert not done.stderr and " qty " in done.stdout
    assert not [word for word in ("price", "francs", "stores", "country", "staff", "cheap", "boss") if word in done.stdout]
