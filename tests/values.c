/* Numbers, dates and times, as every reader takes them. */
#include "tests/support/runner.h"

#include <sqlite3.h>
#include <string.h>

#define ZONED "TIMESTAMP WITH TIME ZONE"

static void run_sqlite(const char *path, const char *script) {
    sqlite3 *db;
    sqlite3_open(text("%s/%s", site.folder, path), &db);
    ck_assert_msg(sqlite3_exec(db, script, NULL, NULL, NULL) == SQLITE_OK, "%s", sqlite3_errmsg(db));
    sqlite3_close(db);
}

static const char *const carriers[] = {"t.csv", "t.jsonl", "t.db"};

/* The values have a bar between each two. */
static void put_texts(const char *path, const char *values) {
    struct buf content = {.arena = site.arena};
    bool is_csv = text_ends(path, ".csv"), is_db = text_ends(path, ".db");
    strings each = text_split(site.arena, values, "|");
    buf_add(&content, is_csv ? "id,v\n" : is_db ? "DROP TABLE IF EXISTS t; CREATE TABLE t(id, v);" : "");
    EACH (value, each)
        buf_printf(&content,
                   is_csv  ? "a,\"%s\"\n"
                   : is_db ? "INSERT INTO t VALUES ('a', '%s');"
                           : "{\"id\": \"a\", \"v\": \"%s\"}\n",
                   *value);
    (is_db ? run_sqlite : put)(path, content.bytes);
}

/* "TYPE: value|value", or the error. */
static const char *column_v(struct reply reply) {
    strings values = {0};
    if (reply.error)
        return reply.error;
    const struct column *column = columns_find(reply.columns, "v");
    EACH (row, reply.rows)
        PUSH(site.arena, values, (*row)[column - reply.columns.at] ? (*row)[column - reply.columns.at] : "NULL");
    return text("%s: %s", column->type, text_join(site.arena, values, "|"));
}

static void expect_in_every_reader(int format, const char *values, const char *options, const char *wanted) {
    for (size_t i = 0; i < COUNT_OF(carriers); i++) {
        put_texts(carriers[i], values);
        const char *got = column_v(read_in_format(format, carriers[i], options));
        ck_assert_msg(text_equal(got, wanted), "%s in %s gave %s", values, carriers[i], got);
    }
}

TEST(site_empty, format_2_infers_the_same_in_every_reader) {
    static const char *const cases[][2] = {
        {"2024-03-01 00:30:00 -0500|2024-03-01T00:30:00.250Z|2024-03-01 00:30+01|2024-03-01 00:30:00 UTC",
         ZONED ": 2024-03-01 05:30:00+00|2024-03-01 00:30:00.25+00|2024-02-29 23:30:00+00|2024-03-01 00:30:00+00"},
        {"2024-03-01T00:30:00Z", ZONED ": 2024-03-01 00:30:00+00"},
        {"Fri, 01 Mar 2024 00:30:00 EST|01/Mar/2024:00:30:00 +0530|Fri Mar 01 00:30:00 +0100 2024|20240301T003000Z",
         ZONED ": 2024-03-01 05:30:00+00|2024-02-29 19:00:00+00|2024-02-29 23:30:00+00|2024-03-01 00:30:00+00"},
        {"2024-07-01 12:00:00 Europe/Zurich", ZONED ": 2024-07-01 10:00:00+00"},
        {"2001/01/01 00:47|2001-01-02|2001-01-03T04:05:06,5",
         "TIMESTAMP: 2001-01-01 00:47:00|2001-01-02 00:00:00|2001-01-03 04:05:06.5"},
        {"1/31/2024, 12:07:05.250 AM|2/1/2024 2:07\xE2\x80\xAFPM",
         "TIMESTAMP: 2024-01-31 00:07:05.25|2024-02-01 14:07:00"},
        {"31.01.2024| |1 Feb 2024", "DATE: 2024-01-31|NULL|2024-02-01"},
        {"1,200.50|(3)", "DOUBLE: 1200.5|-3.0"},
        {"12|-7", "BIGINT: 12|-7"},
        {"89410123456789012341|1", "HUGEINT: 89410123456789012341|1"},
        {"9007199254740993|0.5", "DECIMAL(38,1): 9007199254740993.0|0.5"},
        {"1234567890123456789012345678901234567890", "VARCHAR: 1234567890123456789012345678901234567890"},
        {"01234|80331", "VARCHAR: 01234|80331"},
        {"2023-02-29|2023-02-28", "VARCHAR: 2023-02-29|2023-02-28"},
        {"2024-03-01 10:00 meeting", "VARCHAR: 2024-03-01 10:00 meeting"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_in_every_reader(2, cases[i][0], "", cases[i][1]);
    expect_in_every_reader(2, "01/02/2024|n/a", ", `csv`: {`date_format`: `%d/%m/%Y`, `null`: [`n/a`]}",
                           "DATE: 2024-02-01|NULL");
    put_texts("t.jsonl", "01/02/2024");
    ck_assert_str_eq(column_v(read_in_format(2, "t.jsonl", "")), "VARCHAR: 01/02/2024");
    ck_assert_has(problems(), "t.jsonl, row 1: \"01/02/2024\" makes the column v text, as it can be read in two ways");
}

TEST(site_empty, format_1_keeps_its_text_and_check_tells_what_it_would_gain) {
    expect_in_every_reader(1, "2024-03-01 00:30:00 -0500", "", "VARCHAR: 2024-03-01 00:30:00 -0500");
    for (size_t i = 0; i < COUNT_OF(carriers); i++) {
        read_as(carriers[i], "");
        ck_assert_str_eq(problems(), "");
        ck_assert_has(sh("$C check ."), "with \"format\": 2 in project.json, t.v would be a " ZONED ", not a VARCHAR");
    }
}

TEST_LOOP(site_empty, columns_converts_any_spelling_in_either_format, 2) {
    static const char *const cases[][3] = {
        {"$1,200.50|-$0.50|($3.00)|$-4|+5|007|$1,23,456", "DECIMAL(12,2)",
         "1200.50|-0.50|-3.00|-4.00|5.00|7.00|123456.00"},
        {"1.200,50 €|-3,5 €|EUR 1 000", "DECIMAL(12,2)", "1200.50|-3.50|1000.00"},
        {"$1,200", "INTEGER", "1200"},
        {"12.5%|-0.5 %|250%|7%|NaN", "DOUBLE", "0.125|-0.005|2.5|0.07|nan"},
        {"2024-03-01 00:30:00 -0500|2024-03-01T00:30:00+01:00|2001/01/01 00:47", "TIMESTAMP",
         "2024-03-01 05:30:00|2024-02-29 23:30:00|2001-01-01 00:47:00"},
        {"2024-03-01 00:30:00 +0100|20240131|31 Jan 2024", "DATE", "2024-03-01|2024-01-31|2024-01-31"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *options = text(", `columns`: {`v`: `%s`}", cases[i][1]),
                   *wanted = text("%s: %s", cases[i][1], cases[i][2]);
        expect_in_every_reader(1 + _i, cases[i][0], options, wanted);
        put_rows("t.parquet", text("SELECT unnest(string_split('%s', '|')) AS v", cases[i][0]));
        ck_assert_str_eq(column_v(read_in_format(1 + _i, "t.parquet", options)), wanted);
    }
    for (size_t i = 0; i < COUNT_OF(carriers); i++) {
        put_texts(carriers[i], "$1.50|free");
        ck_assert_has(read_as(carriers[i], ", `columns`: {`v`: `DOUBLE`}").error,
                      "\"free\" in the column v is no DOUBLE");
        put_texts(carriers[i], "$1.50|€2.50");
        read_as(carriers[i], ", `columns`: {`v`: `DOUBLE`}");
        ck_assert_has(problems(), "another currency than $");
    }
}

TEST(site_empty, a_timestamp_format_keeps_the_zone) {
    static const char *const cases[][3] = {
        {"01.03.2024 00:30 +0100|01.03.2024 00:30 -05:00", "%d.%m.%Y %H:%M %z",
         "2024-02-29 23:30:00|2024-03-01 05:30:00"},
        {"3/1/24 12:30:00.25 PM PST", "%m/%d/%y %I:%M:%S.%f %p %Z", "2024-03-01 20:30:00.25"},
        {"1709253000", "%s", "2024-03-01 00:30:00"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *options = text(", `csv`: {`timestamp_format`: `%s`}", cases[i][1]);
        put_texts("t.csv", cases[i][0]);
        ck_assert_str_eq(column_v(read_as("t.csv", options)), text("TIMESTAMP: %s", cases[i][2]));
        expect_in_every_reader(
            2, cases[i][0], options,
            text(ZONED ": %s+00", text_join(site.arena, text_split(site.arena, cases[i][2], "|"), "+00|")));
    }
    put_texts("t.csv", "2024-03-01 00:30 IST");
    ck_assert_has(read_as("t.csv", ", `csv`: {`timestamp_format`: `%Y-%m-%d %H:%M %Z`}").error,
                  "gives no offset from UTC");
}

TEST(site_empty, long_json_integers_keep_their_digits_at_any_depth) {
    put_json("t.jsonl",
             "{`v`: 89410123456789012341, `u`: 18410123456789012341, `x`: 0.12345678901234567, `d`: 9007199254740993,"
             " `in`: {`it's`: [{`id`: 89410123456789012342, `n`: 1}, null, {}]}}\n{`v`: -1, `d`: 0.1, `in`: {`it's`: "
             "null}}\n");
    struct reply reply = read_as("t.jsonl", "");
    ck_assert_str_eq(column_v(reply), "HUGEINT: 89410123456789012341|-1");
    ck_assert_str_eq(
        ask("SELECT u, typeof(x) AS x, d, \"in\".\"it's\"[1] AS i FROM t").csv,
        "u,x,d,i\n18410123456789012341,DOUBLE,9007199254740993.0,\"{'id': 89410123456789012342, 'n': 1}\"\n"
        ",DOUBLE,0.1,\n");
    put_json("d/a.jsonl", "{`v`: 9007199254740993}");
    put_json("d/b.jsonl", "{`v`: 0.5}");
    read_as("d", "");
    ck_assert_has(problems(), "d/a.jsonl has long integers in the column v, which as a DOUBLE are rounded");
}

TEST(site_empty, hives_marker_is_null) {
    put("d/v=2024/k=a/1.csv", "n\n1\n");
    put("d/v=__HIVE_DEFAULT_PARTITION__/k=a/1.csv", "n\n2\n");
    ck_assert_str_eq(column_v(read_in_format(1, "d", "")), "VARCHAR: 2024|NULL");
    ck_assert_has(sh("$C check ."), "t.v would be a BIGINT");
    ck_assert_str_eq(column_v(read_in_format(1, "d", ", `columns`: {`v`: `INTEGER`}")), "INTEGER: 2024|NULL");
    ck_assert_str_eq(column_v(read_in_format(2, "d", "")), "BIGINT: 2024|NULL");
    ck_assert_str_eq(ask("SELECT n FROM t WHERE v IS NULL").csv, "n\n2\n");
    put("d/stray.csv", "n\n3\n");
    ck_assert_has(problems(), "lie under different key=value folders");
}

TEST(site_empty, sqlite_keeps_offsets_long_integers_and_utf16) {
    run_sqlite("t.db", "PRAGMA encoding = 'UTF-16le'; CREATE TABLE t(v DATETIME, id NUMERIC, name TEXT, raw BLOB);"
                       "INSERT INTO t VALUES ('2024-03-01 00:30:00+01:00', 9007199254740993, 'Zoë 😀', x'00ff10'),"
                       " ('2024-03-01 00:30:00', 0.1, '', 'é'), (NULL, 1e19, NULL, x'')");
    ck_assert_str_eq(read_as("t.db", "").csv,
                     "v,id,name,raw\n2024-02-29 23:30:00,9007199254740993.0,Zoë 😀,\\x00\\xFF\\x10\n"
                     "2024-03-01 00:30:00,0.1,\"\",\\xC3\\xA9\n,10000000000000000000.0,,\"\"\n");
    ck_assert_str_eq(column_v(read_in_format(2, "t.db", "")),
                     ZONED ": 2024-02-29 23:30:00+00|2024-03-01 00:30:00+00|NULL");
}

TEST(site_empty, a_list_in_one_column_does_not_make_thousands_of_another) {
    put_json("t.jsonl", "{`v`: `1.250`, `tags`: `3,7`}");
    ck_assert_str_eq(column_v(read_as("t.jsonl", ", `columns`: {`v`: `DOUBLE`}")), "DOUBLE: 1.25");
    ck_assert_has(problems(), "is read with a decimal point");
    ck_assert_str_eq(column_v(read_in_format(2, "t.jsonl", "")), "VARCHAR: 1.250");
    ck_assert_has(problems(), "can be read in two ways");
}

TEST(site_empty, sqlites_own_numbers_are_not_read_as_text_of_a_locale) {
    run_sqlite("t.db", "CREATE TABLE t(v); INSERT INTO t VALUES (1.234), (5.678), ('2,5')");
    ck_assert_str_eq(column_v(read_in_format(2, "t.db", "")), "VARCHAR: 1.234|5.678|2,5");
    run_sqlite("t.db", "DELETE FROM t; INSERT INTO t VALUES (0.1 + 0.2), ('')");
    ck_assert_str_eq(column_v(read_in_format(2, "t.db", "")), "DOUBLE: 0.30000000000000004|NULL");
}

TEST(site_empty, a_sentinel_date_leaves_the_other_offsets_in_force) {
    run_sqlite("t.db", "CREATE TABLE t(v DATETIME); INSERT INTO t VALUES ('2024-03-01 00:30:00+01:00'),"
                       " ('0001-01-01 00:00:00+00:00'), ('infinity')");
    ck_assert_str_eq(column_v(read_as("t.db", "")), "TIMESTAMP: 2024-02-29 23:30:00|0001-01-01 00:00:00|infinity");
}

TEST(site_empty, init_finds_the_tables_of_a_database_in_a_folder) {
    put("../in/Makefile", "all:\n");
    run_sqlite("../in/shop.db", "CREATE TABLE sales(k, n); INSERT INTO sales VALUES ('a', 2)");
    ck_assert_has(sh("$C init . ../in && $C query . 'SELECT n FROM sales'"), "\nn\n2\n");
}

TEST(site_empty, a_code_is_no_amount) {
    put_texts("t.csv", "USD404|ERR404");
    ck_assert_has(read_as("t.csv", ", `columns`: {`v`: `INTEGER`}").error, "\"ERR404\" in the column v is no INTEGER");
}
