/* Tables with "append", and files that keep changing without it. */
#include "tests/support/runner.h"

#include "base/clock.h"

#include <fcntl.h>
#include <unistd.h>

#define BY_PAGE "SELECT page, count(*), sum(amount), min(ts), max(amount) FROM t GROUP BY 1"
#define DAILY "SELECT ts::DATE, sum(amount) FROM t GROUP BY 1"
#define COUNT "SELECT count(*) AS n FROM t"

static void add_bytes(const char *path, const char *bytes) {
    int fd = open(path_join(site.arena, site.folder, path), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0644);
    ck_assert(fd >= 0 && fd_write(fd, bytes, strlen(bytes)));
    close(fd);
}

static const char *lines(const char *format, int day, int first, int count) {
    struct buf all = {.arena = site.arena};
    for (int i = first; i < first + count; i++)
        buf_printf(&all,
                   text_equal(format, "csv")
                       ? "2024-01-%02d 10:%02d:%02d,page %d,%d\n"
                       : "{\"ts\": \"2024-01-%02d 10:%02d:%02d\", \"page\": \"page %d\", \"amount\": %d}\n",
                   day, i / 60 % 60, i % 60, i % 7, i % 1000);
    return buf_text(&all);
}

static void define(const char *path, const char *options) {
    put_json("project.json", text("{`format`: 2, `tables`: {`t`: {`path`: `%s`, `append`: true%s}}}", path, options));
    site_reopen();
}

static const char *start_log(const char *format, int rows) {
    const char *path = text("t.%s", format);
    put(path, text("%s%s", text_equal(format, "csv") ? "ts,page,amount\n" : "", lines(format, 1, 0, rows)));
    put_json("m/model.json",
             "{`fact`: `t`, `refresh`: `manual`, `computed`: {`day`: `ts::DATE`}, `dimensions`: [`page`, `day`],"
             " `measures`: {`total`: `sum(amount)`, `first`: `min(ts)`, `top`: `max(amount)`,"
             " `kinds`: `count(DISTINCT amount)`, `mean`: `avg(amount / 3)`},"
             " `segments`: {`column`: `ts`, `every`: `day`}}");
    put_json("m/indexes.json", "{`indexes`: {`all`: {`dimensions`: [`page`, `day`]}}}");
    define(path, "");
    return path;
}

static long long scanned(struct reply reply) {
    return json_integer_value(json_object_get(json_array_get(json_object_get(reply.plan, "scanned"), 0), "rows"));
}

static struct reply expect_natively(const char *route, const char *sql) {
    struct reply reply = expect(route, sql);
    ck_assert_msg(text_equal(engine_of(reply), "native"), "%s", reply.plan_text);
    return reply;
}

TEST_LOOP(site_empty, new_lines_are_merged_with_the_cuboids_and_a_torn_one_waits, 2) {
    const char *format = _i ? "csv" : "jsonl", *path = start_log(format, 1000), *last = lines(format, 2, 5, 1);
    ck_assert_uint_eq(ctl("m", "build"), 1);
    expect_natively("index", BY_PAGE);
    add_bytes(path, lines(format, 2, 0, 10));
    ck_assert_int_eq(scanned(expect_natively("mixed", BY_PAGE)), 10);
    ck_assert_ptr_nonnull(json_object_get(ask(BY_PAGE).plan, "as_of"));
    add_bytes(path, arena_slice(site.arena, last, strlen(last) - 1));
    ck_assert_str_eq(ask(COUNT).csv, "n\n1010\n");
    ck_assert_str_eq(ask("/*+ no_index */ " COUNT).csv, "n\n1010\n");
    ck_assert_has(status_file(NULL, "streams"), text(",0,%zu,10,0,0,\n", strlen(last) - 1));
    ck_assert_uint_eq(ctl("m", "build"), 1);
    add_bytes(path, text("\n%s", lines(format, 1, 900, 3))); /* these are late */
    expect_natively("mixed",
                    "SELECT page, count(DISTINCT amount), avg(amount / 3) FROM t WHERE page <> 'page 1' GROUP BY 1");
    expect_natively("mixed", "SELECT upper(page), sum(amount) FROM t WHERE ts >= '2024-01-02' GROUP BY ROLLUP (1)");
    ck_assert_uint_eq(ctl("m", "build"), 2);
    ck_assert_has(status_file("m", "segments"), "2024-01-01,ready,1003,");
    site_reopen();
    expect_natively("index", DAILY);
}

static long long bytes_read(void) {
    return cell_integer(slurp("/proc/self/io") + strlen("rchar: "));
}

TEST(site_empty, only_new_bytes_are_read_also_after_a_restart) {
    const char *path = start_log("jsonl", 300000);
    ctl("m", "build");
    for (int restarts = 0; restarts < 2; restarts++) {
        site_reopen();
        long long before = bytes_read();
        add_bytes(path, lines("jsonl", 1, 0, 10));
        ck_assert_str_eq(ask(COUNT).csv, text("n\n%d\n", 300010 + 10 * restarts));
        ctl("m", "build");
        ck_assert_int_lt(bytes_read() - before, 8 << 20); /* of 19 MB */
    }
    expect("index", BY_PAGE);
}

TEST(site_empty, many_builds_leave_few_slices_and_cuboids) {
    const char *path = start_log("csv", 300);
    for (int round = 0; round < 20; round++) {
        add_bytes(path, lines("csv", 1, round, 2));
        add_bytes(path, lines("csv", 2, round, 2));
        ck_assert_uint_gt(ctl("m", "build"), 0);
    }
    struct snapshot *snapshot = project_snapshot(site.project, ALL_TABLES, NULL, &(struct error){0});
    ck_assert_uint_le(snapshot->coverages[0]->files.len, 8);
    ck_assert_uint_le(snapshot->coverages[0]->indexes[0].cuboids.len, 16);
    snapshot_release(snapshot);
    ck_assert_uint_eq(ctl("m", "build"), 0);
    expect("index", BY_PAGE);
    expect("index", "SELECT sum(amount) FROM t WHERE ts >= '2024-01-02'");
    expect("mixed", "SELECT sum(amount) FROM t WHERE ts >= '2024-01-01 10:00:10'");
    ck_assert_uint_eq(ctl("m", "rebuild"), 2);
    expect("index", DAILY);
}

TEST(site_empty, many_looks_are_merged_into_few_deltas) {
    const char *path = start_log("jsonl", 300);
    ctl("m", "build");
    seed_random(1);
    for (int round = 0; round < 120; round++) {
        add_bytes(path, lines("jsonl", 1 + (int)below(3), (int)below(5000), 1 + (int)below(20)));
        const char *sql =
            ONE_OF(BY_PAGE, "SELECT length(page), count(DISTINCT amount), avg(amount / 3) FROM t GROUP BY 1");
        ck_assert_str_eq(engine_of(round % 10 == 9 ? expect("mixed", sql) : ask(sql)), "native");
    }
}

TEST_LOOP(site_empty, rotation_truncation_and_replacement_are_noticed, 2) {
    const char *format = _i ? "csv" : "jsonl", *path = start_log(format, 40000), *header = _i ? "ts,page,amount\n" : "";
    ctl("m", "build");
    sh("sed -i '20000s/page ./page X/' %s", path);
    expect("source", BY_PAGE);
    ctl("m", "build");
    sh("sed '20001s/page ./page Y/' %s > ../edited; cat ../edited 1<> %s", path, path); /* in place, and as long */
    expect("source", BY_PAGE);
    ctl("m", "build");
    sh("cp %s ../copy; mv ../copy %s", path, path);
    expect("index", BY_PAGE);
    sh("mv %s ../rotated; : > %s", path, path);
    ck_assert_str_eq(ask("SELECT count(*) AS n, sum(amount) AS s FROM t").csv, "n,s\n0,\n");
    add_bytes(path, text("%s%s", header, lines(format, 3, 0, 400)));
    expect("any", BY_PAGE);
    ctl("m", "build");
    sh(": > %s", path);
    add_bytes(path, text("%s%s", header, lines(format, 4, 0, 500))); /* longer than it was, between two looks */
    expect("source", DAILY);
}

TEST(site_empty, a_rotated_file_that_the_path_still_takes_keeps_its_cuboids) {
    start_log("jsonl", 400);
    sh("mkdir logs; mv t.jsonl logs/now.jsonl");
    define("logs/*.jsonl", "");
    ctl("m", "build");
    sh("mv logs/now.jsonl logs/1.jsonl; : > logs/now.jsonl");
    expect("index", BY_PAGE);
    add_bytes("logs/1.jsonl", lines("jsonl", 1, 0, 2));
    add_bytes("logs/now.jsonl", lines("jsonl", 1, 0, 3)); /* it starts as the other does */
    ck_assert_int_eq(scanned(expect_natively("mixed", BY_PAGE)), 5);
    ctl("m", "build");
    expect("index", BY_PAGE);
}

TEST(site_empty, logs_whose_first_records_share_only_a_line_are_told_apart) {
    start_log("csv", 0);
    put("logs/a.csv", text("ts,page,amount\n2024-01-01 00:00:00,\"one\nold\",1\n%s", lines("csv", 1, 0, 400)));
    define("logs/*.csv", "");
    ctl("m", "build");
    sh("mv logs/a.csv logs/a1.csv");
    put("logs/a.csv", "ts,page,amount\n2024-01-01 00:00:00,\"one\nnew\",2\n");
    ck_assert_int_eq(scanned(expect_natively("mixed", BY_PAGE)), 2); /* the new record's lines */
}

TEST(site_empty, a_log_that_is_cut_and_lacks_its_header_loses_no_row_in_silence) {
    const char *path = start_log("csv", 300);
    ctl("m", "build");
    put(path, "");
    for (int row = 0; row < 2; row++) {
        add_bytes(path, lines("csv", 2, row, 1));
        ck_assert_has(ask(COUNT).error, "t.csv, line 1: this could be a header or a row of data");
        ck_assert_has(problems(), "copytruncate");
    }
    define(path, ", `csv`: {`null`: [`-`]}");
    static const char *const first_rows[] = {"5,a,", "5,a,-", "5,a,5"};
    for (size_t i = 0; i < COUNT_OF(first_rows); i++) {
        put(path, text("%s\n6,b,7\n", first_rows[i]));
        ck_assert_has(ask(COUNT).error, "this could be a header");
    }
    put(path, ",page,page\n6,b,c\n");
    ck_assert_str_eq(ask(COUNT).csv, "n\n1\n");
    put(path, "ts,page,amount\n");
    ck_assert_str_eq(ask(COUNT).csv, "n\n0\n");
    put(path, "page,404\n");
    define(path, ", `csv`: {`header`: true}");
    ck_assert_str_eq(ask(COUNT).csv, "n\n0\n");
}

TEST(site_empty, an_edit_that_no_look_can_see_is_found_by_the_next_reading) {
    const char *path = start_log("jsonl", 60000);
    ask(COUNT);
    sh("sed '30000s/page ./page Y/' %s > ../edited; head -1 ../edited > ../one; cat ../edited ../one 1<> %s", path,
       path);
    expect("source", BY_PAGE);
}

/* Each comes long after the lines that a sample starts with. */
TEST_LOOP(site_empty, late_values_give_the_types_that_the_whole_file_has, 14) {
    static const char *const cases[][4] = {
        {"jsonl", "", "{`a`: 1, `b`: null}\n", "{`a`: 1.5, `b`: `x`, `c`: true}\n"},
        {"jsonl", "", "{`a`: 1}\n", "{`a`: 123456789012345678901234567890}\n"},
        {"jsonl", "", "{`a`: `2024-01-01`}\n", "{`a`: `2024-01-01T10:00:00+02:00`}\n"},
        {"jsonl", "", "{`a`: `2024-01-01 10:00:00`}\n", "{`a`: `2024-02-30 10:00:00`}\n"},
        {"jsonl", "", "{`a`: {`x`: [1]}}\n", "{`a`: {`x`: [2.5], `y\\u00e9`: `\\``}}\n\n{`a`: {`x`: [NaN]}}\r\n"},
        {"jsonl", "\xEF\xBB\xBF", "{`a`: `7`}\n", "{`a`: `007`}\n"},
        {"csv", "a,b\n", "1,true\n", "1.5,maybe\n"},
        {"csv", "a,b\n", "1,\n", "`1,234.5`,2024-01-31\n"},
        {"csv", "a,b\r\n", "1,x\r\n", "2,`two\r\nlines`\r\n\r\n3,y\n"},
        {"csv", "\xEF\xBB\xBFSales\n\na;b\n", "1,5;01.02.2024\n", "1.234,5;31.12.2024\n"},
        {"csv", "a,b,\n", "10:00:00, x ,\n", "soon,y,z\n"},
        {"csv", "a,b\n", "12345,1\n", "01234,99999999999999999999\n"},
        {"csv", "a, b\n", "1, x\n", " 2 , `y, z`\n"},
        {"csv", "a\tb\n", "13/01/2024\t1\n", "02/03/2024\t-1\n"}};
    const char *path = text("t.%s", cases[_i][0]);
    struct buf start = {.arena = site.arena};
    buf_add(&start, cases[_i][1]);
    for (int i = 0; i < 600; i++)
        buf_add(&start, cases[_i][2]);
    put_json(path, start.bytes);
    ask((define(path, ""), "FROM t"));
    put_json("late", cases[_i][3]);
    sh("cat late >> %s", path);
    struct reply grown = ask("FROM t");
    site_reopen();
    struct reply recalled = ask("FROM t"), whole = read_in_format(2, path, "");
    ck_assert_msg(!whole.error, "%s", whole.error);
    const char *why = difference(grown, whole, true, 0);
    ck_assert_msg(!why && !(why = difference(recalled, whole, true, 0)), "%s", why);
}

TEST(site_empty, a_record_is_whole_once_its_quotes_are_closed) {
    const char *path = start_log("csv", 300);
    add_bytes(path, "2024-01-01 00:00:00,\"two\n");
    ck_assert_str_eq(ask(COUNT).csv, "n\n300\n");
    add_bytes(path, "lines\",1\n");
    expect("source", BY_PAGE);
}

TEST(site_empty, options_and_folders_hold_for_each_range) {
    put("logs/host=a/x.csv", "name;n\ncaf\xE9;n/a\n");
    put("logs/host=b/x.csv", "name;n\nb;2\n");
    define("logs", ", `csv`: {`encoding`: `latin1`, `null`: [`n/a`]}, `columns`: {`n`: `DECIMAL(4,1)`}");
    add_bytes("logs/host=a/x.csv", "th\xE9;1,5\ntorn");
    ck_assert_str_eq(ask("FROM t").csv, "name,n,host\ncafé,,a\nthé,1.5,a\nb,2.0,b\n");
}

TEST(site_empty, a_bad_line_is_named_by_its_place_in_the_log) {
    add_bytes(start_log("jsonl", 30000), "{\"ts\": \"2024{\"ts\": 1}\n");
    ck_assert_has(ask(COUNT).error, "t.jsonl, line 30001: this is not one whole JSON object");
    sh("sed -i '$d' t.jsonl");
    expect("source", BY_PAGE);
    add_bytes(start_log("csv", 50000), "1,2,3,4\n");
    ck_assert_has(ask(COUNT).error, "t.csv, line 50002: the row has 4 cells");
    add_bytes(start_log("csv", 500), "2024-01-01 00:00:00,x,$5\n");
    ck_assert_has((ask(COUNT), problems()), "t.csv, line 502: \"$5\" makes the column amount text");
    define("t.csv", ", `csv`: {`footer`: 1}");
    ck_assert_has(problems(), "a file that grows has no footer");
}

TEST(site_small, a_new_file_is_merged_natively_under_joins_and_rules) {
    const char *report =
        "SELECT country, channel, count(*), sum(price) FROM sales JOIN stores USING (store) GROUP BY ALL";
    ctl("m", "build");
    put_rows("data/sales/4.parquet",
             "SELECT * REPLACE (id % 5 AS store, 'new' AS channel) FROM 'data/sales/1.parquet'");
    expect_natively("mixed", report);
    expect_natively("mixed", "SELECT country, sum(price) FROM sales LEFT JOIN stores USING (store) GROUP BY ALL");
    expect_natively("mixed", "SELECT channel, sum(price) FROM sales WHERE ts >= '2024-02-01' GROUP BY ALL");
    put_json("acl.json", "{`rules`: [{`users`: [4242], `table`: `sales`, `rows`: `channel <> 'web'`},"
                         " {`users`: [4242], `table`: `stores`, `rows`: `country = 'CH'`}]}");
    site.reader = (struct principal){.user = 4242};
    struct reply reply =
        expect_like("mixed", report, text("FROM (%s) WHERE channel <> 'web' AND country = 'CH'", report));
    ck_assert_str_eq(engine_of(reply), "native");
}

struct writer {
    pthread_t thread;
    int fd;
    const char *batch;
    atomic_bool stops;
};

static void *write_torn(void *context) {
    struct writer *writer = context;
    size_t size = strlen(writer->batch);
    while (!writer->stops && fd_write(writer->fd, writer->batch, size - 5) && (clock_sleep(0.004), true) &&
           fd_write(writer->fd, writer->batch + size - 5, 5))
        clock_sleep(0.004);
    return NULL;
}

TEST_LOOP(site_empty, without_append_a_changing_file_gives_one_version_and_a_hint, 2) {
    const char *format = _i ? "csv" : "jsonl", *path = start_log(format, 0), *row = lines(format, 1, 777, 1);
    struct buf start = {.arena = site.arena};
    for (int i = 0; i < 30000; i++)
        buf_add(&start, row);
    add_bytes(path, start.bytes);
    put_json("project.json", text("{`tables`: {`t`: {`path`: `%s`}}}", path));
    struct writer writer = {.fd = open(path_join(site.arena, site.folder, path), O_WRONLY | O_APPEND), .batch = row};
    pthread_create(&writer.thread, NULL, write_torn, &writer);
    for (int round = 0; round < 4; round++)
        ck_assert_str_eq(ask("SELECT count(*) >= 30000 AND sum(amount) = 777 * count(*) AS whole FROM t").csv,
                         "whole\ntrue\n");
    ck_assert_has(problems(), "give the table \"append\": true");
    writer.stops = true;
    pthread_join(writer.thread, NULL);
    close(writer.fd);
    expect("source", BY_PAGE);
}

TEST(site_empty, refused_lines_that_are_cut_off_leave_no_trace) {
    const char *path = start_log("csv", 3000), *size = sh("stat -c %%s t.csv | tr -d '\\n'");
    expect("source", "SELECT max(amount) FROM t");
    add_bytes(path, "2024-01-01 10:00:00,p,oops\n1,2,3,4,5\n");
    ck_assert_has(ask(COUNT).error, "line 3003");
    sh("truncate -s %s t.csv", size);
    ck_assert_str_eq(ask("SELECT typeof(max(amount)) AS type FROM t").csv, "type\nBIGINT\n");
}

TEST(site_empty, a_record_that_never_ends_is_told) {
    const char *path = start_log("csv", 3000);
    add_bytes(path, "2024-01-01 10:00:00,\"stray,1\n");
    ck_assert_str_eq(sh("$C query . '" COUNT "' 2>&1 >/dev/null"), "");
    sh("touch -d '1 minute ago' t.csv");
    ck_assert_has(sh("$C query . '" COUNT "' 2>&1"), "t.csv lacks a last line end or a closing quote");
    add_bytes(path, lines("csv", 1, 0, 5)); /* however busy it is */
    ck_assert_has(sh("$C query . '" COUNT "' 2>&1"), "t.csv lacks a last line end or a closing quote");
    add_bytes(path, lines("csv", 1, 0, 2000));
    ck_assert_has(ask(COUNT).error, "t.csv, line 3002");
}

TEST(site_empty, a_log_keeps_its_columns_through_the_gap_of_a_rotation) {
    put("t.jsonl", lines("jsonl", 1, 0, 10));
    define("t.jsonl", "");
    ck_assert_str_eq(ask(COUNT).csv, "n\n10\n");
    sh("mv t.jsonl t.old");
    ck_assert_has(ask(COUNT).error, "no file matches");
    put("t.jsonl", "");
    ck_assert_str_eq(ask("FROM t").csv, "ts,page,amount\n");
}

TEST_LOOP(site_empty, a_late_value_with_a_known_outline_makes_its_column_text, 3) {
    static const char *const pairs[][2] = {
        {"10:30:00", "36:10:00"},
        {"10:30:00", "10:70:00"},
        {"123e4567-e89b-12d3-a456-426614174000", "123e4567e89b12d3a456426614174000abcd"}};
    for (int i = 0; i <= 3000; i++)
        add_bytes("t.jsonl", text("{\"v\": \"%s\"}\n", pairs[_i][i == 3000]));
    define("t.jsonl", "");
    ck_assert_str_eq(ask("SELECT count(DISTINCT v) AS n, typeof(max(v)) AS type FROM t").csv, "n,type\n2,VARCHAR\n");
    add_bytes("t.jsonl", "{\"v\": \"\\x22\"}\n");
    ck_assert_has(ask(COUNT).error, "t.jsonl, line 3002: this is not one whole JSON object");
}

TEST(site_empty, a_declared_key_is_null_until_a_line_has_it) {
    const char *path = start_log("jsonl", 300), *sql = "SELECT page, sum(code) FROM t GROUP BY 1";
    define(path, ", `columns`: {`code`: `INTEGER`}");
    put_json("m/model.json", "{`fact`: `t`, `dimensions`: [`page`, `ts`], `measures`: {`codes`: `sum(code)`}}");
    put_json("m/indexes.json", "{`indexes`: {`all`: {`dimensions`: [`page`]}}}");
    ck_assert_has(problems(), "no line of t.jsonl has the key code yet");
    ck_assert_uint_eq(ctl("m", "build"), 1);
    expect_like("index", sql, "SELECT page, sum(NULL::INTEGER) AS \"sum(code)\" FROM t GROUP BY 1");
    add_bytes(path, "{\"page\": \"page 1\", \"code\": 7}\n");
    ck_assert_has(expect("mixed", sql).csv, "page 1,7\n");
    ck_assert_str_eq(problems(), "");
}

TEST(site_empty, what_duckdb_refuses_in_a_range_is_named_by_the_log) {
    const char *path = start_log("jsonl", 300);
    ctl("m", "build");
    add_bytes(path, "{\"page\": \"a\", \"page\": \"b\"}\n");
    ck_assert_has(ask(BY_PAGE).error, "t.jsonl, counting from its line ");
    sh("head -c 100 /dev/zero > t.jsonl");
    add_bytes(path, lines("jsonl", 1, 0, 3));
    ck_assert_has(ask(COUNT).error, "t.jsonl starts with NUL bytes");
}

TEST(site_empty, a_byte_order_mark_within_a_log_does_not_depend_on_its_ranges) {
    put("t.csv", text("page,n\n%s", sh("seq 300 | sed 's/.*/a,&/'")));
    put_json("m/model.json", "{`fact`: `t`, `dimensions`: [`page`]}");
    put_json("m/indexes.json", "{`indexes`: {`all`: {`dimensions`: [`page`]}}}");
    define("t.csv", "");
    ctl("m", "build");
    add_bytes("t.csv", "\xEF\xBB\xBF"
                       "a,1\n");
    expect("mixed", "SELECT page, count(*) FROM t GROUP BY 1");
}

TEST(site_empty, the_state_of_a_log_that_was_compressed_is_marked_for_removal) {
    put("logs/t.jsonl", lines("jsonl", 1, 0, 3000));
    define("logs/t.jsonl*", ", `format`: `json`");
    ck_assert_str_eq(ask(COUNT).csv, "n\n3000\n");
    sh("gzip < logs/t.jsonl > logs/t.jsonl.1.gz; mv logs/t.jsonl old");
    put("logs/t.jsonl", lines("jsonl", 2, 0, 3000));
    ck_assert_str_eq(ask(COUNT).csv, "n\n6000\n");
    ck_assert_str_eq(sh("ls ../.cuboidfs/logs/*/*.unused | wc -l"), "1\n");
}
