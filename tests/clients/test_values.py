"""Each type's bytes, in and out, are PostgreSQL's own."""
import random

import pytest

VALUES = {
    "bool": ["true", "false"],
    "int2": ["-32768", "7"],
    "int4": ["-2147483648", "2147483647"],
    "int8": ["-9223372036854775808", "9223372036854775807"],
    "float4": ["1.5", "NaN", "-Infinity", "0.1"],
    "float8": ["0.1", "Infinity", "NaN", "-2.5e-300", "1e+20"],
    "numeric(38,10)": ["0", "-0.5", "12345678901234567890.0123456789", "10000", "0.00001"],
    "numeric(2,2)": ["0.05", "-0.99", "0"],
    "numeric(20,0)": ["18446744073709551615", "100000000"],
    "text": ["", "it's", "Zürich \\ \"x\", {y}", "NULL", " a\tb\nc "],
    "date": ["2024-02-29", "1999-12-31", "0001-01-01", "infinity", "-infinity", "12345-06-07"],
    "time": ["00:00:00", "23:59:59.5", "24:00:00"],
    "timetz": ["10:00:00+05:30", "01:02:03.25-08"],
    "timestamp": ["2024-03-05 10:11:12.000013", "1969-07-20 20:17:40", "infinity", "-infinity"],
    "timestamptz": ["2024-03-05 10:11:12.5+02", "1900-01-01 00:00:00+00"],
    "interval": ["0 seconds", "1 year 2 months 3 days 04:05:06.7", "-14 months 3 days", "1 day", "-1 day 100 hours",
                 "-3 seconds"],
    "uuid": ["a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"],
}


def literal(text):
    return "NULL" if text is None else "'" + text.replace("'", "''") + "'"


def raw(db, sql, binary, values=None, oids=None, value_format=0):
    result = db.pgconn.exec_params(sql.encode(), values, oids, values and [value_format] * len(values), binary)
    assert result.ntuples == 1, (sql, result.error_message)
    return [(result.ftype(i), result.get_value(0, i)) for i in range(result.nfields)]


def expressions(name):
    items = [f"CAST({literal(value)} AS {name})" for value in VALUES[name] + [None]]
    return items + [f"ARRAY[{', '.join(items)}]", f"CAST(ARRAY[] AS {name}[])"]


@pytest.mark.parametrize("binary", [0, 1])
@pytest.mark.parametrize("name", VALUES)
def test_results(db, peer, name, binary):
    sql = "SELECT " + ", ".join(expressions(name))
    assert raw(db, sql, binary) == raw(peer, sql, binary)


@pytest.mark.parametrize("binary", [0, 1])
@pytest.mark.parametrize("name", VALUES)
def test_parameters(db, peer, name, binary):
    for expression in expressions(name):
        [(oid, value)] = raw(peer, f"SELECT {expression}", binary)
        assert raw(db, f"SELECT $1 IS NOT DISTINCT FROM {expression}", 0, [value], [oid], binary) == [(16, b"t")], expression


@pytest.mark.parametrize("binary", [0, 1])
@pytest.mark.parametrize("ours, theirs", [
    (r"'\x00a\x5C\xFF'::BLOB", r"'\x00615cff'::bytea"),
    (r"['\xFF,'::BLOB, ''::BLOB]", r"ARRAY['\xff2c'::bytea, '']"),
    ("DATE '0044-03-15 (BC)'", "DATE '0044-03-15 BC'"),
    ("TIMESTAMPTZ '0044-03-15 (BC) 10:00:00+00'", "TIMESTAMPTZ '0044-03-15 10:00:00+00 BC'"),
    ("'2024-01-01 10:00:00.123456789'::TIMESTAMP_NS", "TIMESTAMP '2024-01-01 10:00:00.123456'"),
    ("170141183460469231731687303715884105727::HUGEINT", "170141183460469231731687303715884105727"),
    ("255::UTINYINT", "255::int2"),
    ("4294967295::UINTEGER", "4294967295"),
    ("'b'::ENUM('a', 'b')", "'b'::text"),
    ("{'a': [1, NULL]}", """'{"a":[1,null]}'::json"""),
    ("[[1], []]", "'[[1],[]]'::json"),
])
def test_what_is_spelled_otherwise(db, peer, ours, theirs, binary):
    [(oid, value)] = raw(peer, f"SELECT {theirs}", binary)
    assert raw(db, f"SELECT {ours}", binary) == [(oid, value)]
    if "BLOB" in ours or "BC" in ours:
        assert raw(db, f"SELECT $1 = {ours}", 0, [value], [oid], binary) == [(16, b"t")]


def test_random_numbers_and_times(db, peer):
    chance = random.Random(14)
    items = []
    for _ in range(300):
        scale = chance.randrange(12)
        digits = str(chance.randrange(10 ** chance.randrange(1, 12))) + "0" * chance.randrange(9)
        items.append(f"CAST('{chance.choice('+-')}{digits}e-{scale}' AS numeric(38,{scale}))")
        items.append(f"TIMESTAMP '2000-01-01' + INTERVAL '{chance.randrange(-900000, 900000)} days' + "
                     f"INTERVAL '{chance.randrange(10 ** 9)} microseconds'")
    sql = "SELECT " + ", ".join(items)
    for binary in (0, 1):
        want = raw(peer, sql, binary)
        assert raw(db, sql, binary) == want
        echo = "SELECT " + ", ".join(f"${i + 1} = {item}" for i, item in enumerate(items))
        assert set(raw(db, echo, 0, [value for _, value in want], [oid for oid, _ in want], binary)) == {(16, b"t")}
