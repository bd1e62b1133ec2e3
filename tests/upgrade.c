/* Stores that release 0.1 built. `make test-upgrade` names its program in RELEASED. */
#include "tests/support/runner.h"

#include <sqlite3.h>

static void build_with_the_release(const char *tables, const char *model, const char *indexes) {
    put_json("project.json", text("{`format`: 1, `tables`: {%s}}", tables));
    put_json("m/model.json", text("{`fact`: `t`, `refresh`: `manual`, `measures`: {`s`: `sum(n)`}, %s}", model));
    put_json("m/indexes.json", text("{`indexes`: {%s}}", indexes));
    sh("\"$RELEASED\" build . && \"$RELEASED\" query . 'SELECT 1 AS asked_before'");
    site_reopen();
}

static void expect_sums(const char *route, const char *key, const char *from, const char *rows) {
    struct reply reply = ask(text("SELECT %s AS k, sum(n) AS s FROM %s GROUP BY 1 ORDER BY 1", key, from));
    ck_assert_msg(!reply.error, "%s", reply.error);
    ck_assert_str_eq(reply.csv, text("k,s\n%s", rows));
    ck_assert_str_eq(reply.route, route);
}

TEST(site_empty, only_the_cuboids_of_a_misread_column_and_file_are_stale) {
    put("d/1.csv", "day,seen,n\n2024-01-05,2024-01-05 00:30 +0000,1\n");
    put("d/2.csv", "day,seen,n\n2024-02-05,2024-02-05 00:30 +0100,2\n");
    build_with_the_release("`t`: {`path`: `d/*.csv`, `csv`: {`timestamp_format`: `%Y-%m-%d %H:%M %z`}}",
                           "`dimensions`: [`day`, `seen`], `segments`: {`column`: `day`, `every`: `month`}",
                           "`days`: {`dimensions`: [`day`]}, `times`: {`dimensions`: [`seen`]}");
    ck_assert_has(status_file(NULL, "history"), "asked_before");
    expect_sums("index", "day", "t", "2024-01-05,1\n2024-02-05,2\n");
    expect_sums("mixed", "seen", "t", "2024-01-05 00:30:00,1\n2024-02-04 23:30:00,2\n");
    ck_assert_uint_eq(ctl("m", "build"), 1);
    expect_sums("index", "seen", "t", "2024-01-05 00:30:00,1\n2024-02-04 23:30:00,2\n");
    ck_assert_uint_eq(ctl("m", "build"), 0);
}

TEST(site_empty, a_misread_time_moves_its_rows_to_another_segment) {
    put_json("t.jsonl", "{`seen`: `2024-02-01T00:30:00+01:00`, `n`: 1}\n{`seen`: `2024-02-09T00:30:00Z`, `n`: 2}\n");
    build_with_the_release("`t`: {`path`: `t.jsonl`, `columns`: {`seen`: `TIMESTAMP`}}",
                           "`segments`: {`column`: `seen`, `every`: `month`}", "`total`: {`dimensions`: []}");
    expect_sums("source", "1", "t WHERE seen >= '2024-02-01'", "1,2\n");
    ctl("m", "build");
    expect_sums("index", "1", "t WHERE seen >= '2024-02-01'", "1,2\n");
}

TEST(site_empty, markers_staging_and_long_ids_outdate_what_they_touched) {
    put_json("d/y=1/a.jsonl", "{`id`: 89410123456789012341, `n`: 1}");
    put_json("d/y=__HIVE_DEFAULT_PARTITION__/a.jsonl", "{`id`: 89410123456789012342, `n`: 2}");
    put("names.csv", "y,name\n1,one\n__HIVE_DEFAULT_PARTITION__,odd\n");
    build_with_the_release("`t`: {`path`: `d/**/*.jsonl`}, `names`: {`path`: `names.csv`}",
                           "`joins`: [{`table`: `names`, `type`: `left`, `on`: `t.y = names.y`}],"
                           " `dimensions`: [`t.y`, `id`, `n`, `name`]",
                           "`ys`: {`dimensions`: [`t.y`]}, `ids`: {`dimensions`: [`id`]}, `ns`: {`dimensions`: [`n`]},"
                           " `named`: {`dimensions`: [`name`]}");
    expect_sums("index", "n", "t", "1,1\n2,2\n");
    expect_sums("source", "y", "t", "1,1\n,2\n");
    expect_sums("source", "id", "t", "89410123456789012341,1\n89410123456789012342,2\n");
    expect_sums("source", "name", "t LEFT JOIN names USING (y)", "one,1\n,2\n");
    sh("mkdir -p d/y=1/_temporary && cp d/y=1/a.jsonl d/y=1/_temporary && rm -r ../.cuboidfs && \"$RELEASED\" build .");
    site_reopen();
    expect_sums("source", "n", "t", "1,1\n2,2\n");
}

TEST(site_empty, sqlite_offsets_outdate_a_lookups_column_alone) {
    sqlite3 *db;
    put("t.csv", "id,n\n1,5\n");
    sqlite3_open(text("%s/l.db", site.folder), &db);
    sqlite3_exec(db,
                 "CREATE TABLE l(id INTEGER, since DATETIME, name TEXT); INSERT INTO l VALUES (1, '2024-03-01 "
                 "00:30:00+01:00', 'a')",
                 NULL, NULL, NULL);
    sqlite3_close(db);
    build_with_the_release(
        "`t`: {`path`: `t.csv`}, `l`: {`path`: `l.db`}",
        "`joins`: [{`table`: `l`, `type`: `inner`, `on`: `t.id = l.id`}], `dimensions`: [`since`, `name`]",
        "`a`: {`dimensions`: [`since`]}, `b`: {`dimensions`: [`name`]}");
    expect_sums("index", "name", "t JOIN l USING (id)", "a,5\n");
    expect_sums("source", "since", "t JOIN l USING (id)", "2024-02-29 23:30:00,5\n");
}

TEST(site_empty, only_the_cuboids_of_a_wrong_function_are_stale) {
    static const char *const cases[][3] = {
        {"date_format(ts, 'yyyy-MM')", "index", "2024-01"},
        {"date_format(ts, 'M/d')", "source", "1/31"},
        {"initcapb(name)", "index", "O'neil"},
        {"initcap(name)", "source", "O'neil"},
        {"CONVERT(n, SQL_INTEGER)", "index", "1"},
        {"CONVERT(price, SQL_INTEGER)", "source", "2"},
        {"locate('e', name, 2)", "index", "4"},
        {"locate('l', name, -1)", "source", "0"},
        {"timestampdiff(DAY, ts, '2024-02-29')", "index", "29"},
        {"timestampdiff(MONTH, ts, '2024-02-29')", "source", "0"},
    };
    strings computed = {0}, names = {0}, indexes = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        PUSH(site.arena, computed, text("`c%zu`: `%s`", i, cases[i][0]));
        PUSH(site.arena, names, text("`c%zu`", i));
        PUSH(site.arena, indexes, text("`i%zu`: {`dimensions`: [`c%zu`]}", i, i));
    }
    put("t.csv", "ts,name,price,n\n2024-01-31 00:00:00,o'neil,2.7,1\n");
    build_with_the_release("`t`: {`path`: `t.csv`}",
                           text("`computed`: {%s}, `dimensions`: [%s]", text_join(site.arena, computed, ", "),
                                text_join(site.arena, names, ", ")),
                           text_join(site.arena, indexes, ", "));
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_sums(cases[i][1], cases[i][0], "t", text("%s,1\n", cases[i][2]));
    ck_assert_uint_eq(ctl("m", "build"), COUNT_OF(cases) / 2);
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_sums("index", cases[i][0], "t", text("%s,1\n", cases[i][2]));
}

TEST_LOOP(site_empty, a_value_that_changes_within_its_type_is_stale, 3) {
    static const char *const cases[][3] = {
        {"0", "`columns`: {`v`: `INTEGER`}, `csv`: {`null`: [`0`]}", ",1\n"},
        {"1.250", "`columns`: {`v`: `DOUBLE`}, `csv`: {`decimal_separator`: `,`}", "1250.0,1\n"},
        {" 7", "`columns`: {`v`: `INTEGER`}", "7,1\n"},
    };
    put_json("t.jsonl", text("{`v`: `%s`, `n`: 1}", cases[_i][0]));
    build_with_the_release(text("`t`: {`path`: `t.jsonl`, %s}", cases[_i][1]), "`dimensions`: [`v`]",
                           "`vs`: {`dimensions`: [`v`]}");
    expect_sums(_i == 2 ? "index" : "source", "v", "t", cases[_i][2]);
}

TEST(site_empty, a_time_that_another_file_gives_a_zone_is_stale) {
    put_json("d/a.jsonl", "{`v`: `2024-03-01 00:30:00`, `n`: 1}");
    put("d/b.csv", "v,n\n2024-04-01 00:30:00+00,2\n");
    put_json("project.json", "{`tables`: {`t`: {`path`: `d/*`}}, `settings`: {`time_zone`: `America/New_York`}}");
    put_json("m/model.json", "{`fact`: `t`, `refresh`: `manual`, `measures`: {`s`: `sum(n)`}, `dimensions`: [`v`]}");
    put_json("m/indexes.json", "{`indexes`: {`vs`: {`dimensions`: [`v`]}}}");
    sh("\"$RELEASED\" build .");
    site_reopen();
    expect_sums("source", "v", "t", "2024-03-01 00:30:00-05,1\n2024-03-31 20:30:00-04,2\n");
}
