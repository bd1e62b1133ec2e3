/* Source files as people save them. */
#include "tests/support/runner.h"

#include <sqlite3.h>

#define CLEAN "id,day,name,zip,amount\n1,2024-01-05,\"Müller, A\",01234,1234.5\n2,2024-01-20,José,80331,-0.25\n"

static struct reply read_csv(const char *content, const char *options) {
    put("t.csv", content);
    return read_as("t.csv", text(", `csv`: {%s}", options));
}

TEST(site_empty, untidy_files_read_as_the_clean_one) {
    static const char *const cases[][2] = {
        {"\xEF\xBB\xBFid,day,name,zip,amount\r\n1,2024-01-05,\"Müller, "
         "A\",01234,1234.5\r\n2,2024-01-20,José,80331,-0.25",
         ""},
        {"id;day;name;zip;amount\n1;05.01.2024;Müller, A;01234;1.234,50\n2;20.01.2024;José;80331;-0,25\n", ""},
        {"sep=|\nid|day|name|zip|amount\r1|1/5/2024|Müller, A|01234|1,234.50\r2|1/20/2024|José|80331|(0.25)\r", ""},
        {"Sales report,,,,\n\n id , day ,name,zip,amount,,\n,,,,\n1,5 Jan 2024,\"Müller, A\",01234, 1234.5 "
         ",,\n\n2,\"January 20, 2024\",José,80331,-.25,,\n\n",
         ""},
        {"id\tday\tname\tzip\tamount\n1\t2024/01/05\tMüller, A\t01234\t1'234.5\n2\t2024/01/20\tJosé\t80331\t-0.25\n",
         ""},
        {"id, day, name, zip, amount\n1, 2024-01-05, \"Müller, A\", 01234, 1234.5\n2, 2024-01-20, José, 80331, -0.25\n",
         ""},
        {"id,day,name,zip,amount\n1,05/01/24,\"M\xFCller, "
         "A\",01234,1234.5\n2,20/01/24,Jos\xE9,80331,-0.25\nTotal,,,,1234.25\n",
         "`encoding`: `windows-1252`, `date_format`: `%d/%m/%y`, `footer`: 1"},
        {"id,day,name,zip,amount\n1,20240105,\"Müller, A\",01234,1234.5\n2,20240120,José,80331,-0.25\n",
         "`date_format`: `%Y%m%d`"},
    };
    struct reply clean = read_csv(CLEAN, "");
    ck_assert_ptr_null(difference(clean, peer("FROM t"), true, 0));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *wrong = difference(read_csv(cases[i][0], cases[i][1]), clean, true, 0);
        ck_assert_msg(!wrong, "case %zu: %s", i, wrong);
    }
    put("t.csv", CLEAN);
    sh("iconv -t utf-16 t.csv | gzip > t.csv.gz");
    ck_assert_ptr_null(difference(read_as("t.csv.gz", ", `csv`: {`encoding`: `utf-16`}"), clean, true, 0));
}

TEST(site_empty, a_doubtful_file_gets_its_line_and_the_option) {
    static const char *const cases[][3] = {
        {"a,b\nx,01/01/2024\ny,01/02/2024\n", "t.csv, line 3: 01/02/2024", "date_format"},
        {"a,b\nx,1/20/24\n", "line 2", "date_format"},
        {"a,b\nx,31.01.24\n", "line 2", "date_format"},
        {"a;b\nx;1.234\n", "line 2: 1.234", "decimal_separator"},
        {"a,b\nx,\"1,234\"\n", "line 2: 1,234", "decimal_separator"},
        {"a,b\nx,1\nJos\xE9,2\n", "line 3: this is not UTF-8", "encoding"},
        {"a,b\nx,1\ny,2\nz,3,4\n", "line 4: the row has 3 cells", "delimiter"},
        {"a,b,c\nx,1,2\ny,1,2\nz,3\n", "line 4: the row has 2 cells", "pad"},
        {"a,b\nx,1\n\"y,2\nz,3\n", "line 3: a quote is never closed", ""},
        {"a,b\nx,1\nTotal,1\n", "line 3: the last row looks like a total", "footer"},
        {"a,b\nx,1\na,b\n", "line 3: the header comes again", ""},
        {"x,1\ny,2\n", "line 1: this could be a header", "\"header\""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        ck_assert_has(read_csv(cases[i][0], "").error, cases[i][1]);
        ck_assert_has(problems(), cases[i][2]);
    }
    ck_assert_str_eq(read_csv("x,1\ny\n", "`header`: false, `pad`: true").csv, "column0,column1\nx,1\ny,\n");
    ck_assert_str_eq(read_csv("a,b\nx,1,\ny,2,\n", "").csv, "a,b\nx,1\ny,2\n");
    put("t.xls", "");
    ck_assert_has(read_as("t.xls", "").error, "save each sheet as CSV");
}

TEST(site_empty, a_guess_that_could_be_wrong_gets_a_note) {
    static const char *const cases[][3] = {
        {"a,b\nx,3\ny,\"1,2\"\n", "a,b\nx,3.0\ny,1.2\n", "line 3: \"1,2\" makes the column b a number"},
        {"a,b\nx,192.168.100.200\n", "a,b\nx,192.168.100.200\n", "makes the column b text"},
        {"a,b\nx,$5\ny,$6\n", "a,b\nx,$5\ny,$6\n", "convert it with \"columns\""},
        {"a,b\nx,31/01/2024\ny,01/31/2024\n", "a,b\nx,31/01/2024\ny,01/31/2024\n", "line 3: \"01/31/2024\" makes"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        ck_assert_str_eq(read_csv(cases[i][0], "").csv, cases[i][1]);
        ck_assert_has(problems(), cases[i][2]);
    }
}

TEST(site_empty, a_column_that_another_file_makes_text_keeps_its_cells_as_written) {
    put("a.csv", "day;amount;n\n31.01.2024;1,50;2,5\n;;1\n");
    put("b.csv", "day;amount;n\nsoon;much;3\n");
    ck_assert_str_eq(read_as("*.csv", "").csv, "day,amount,n\n31.01.2024,\"1,50\",2.5\n,,1.0\nsoon,much,3.0\n");
    ck_assert_has(read_as("*.csv", ", `columns`: {`amount`: `DOUBLE`}").error,
                  "b.csv: \"much\" in the column amount is no DOUBLE");
}

TEST(site_empty, an_unknown_type_or_encoding_leaves_the_last_good_project_serving) {
    read_csv("a\n1\n", "");
    ck_assert_str_eq(read_as("t.csv", ", `columns`: {`a`: `INTEGR`}").csv, "a\n1\n");
    ck_assert_has(problems(), "tables.t: columns.a");
    ck_assert_str_eq(read_csv("a\n2\n", "`encoding`: `utf-9`").csv, "a\n2\n");
    ck_assert_has(problems(), "unknown encoding");
}

TEST(site_empty, a_type_that_changes_far_down_loses_nothing) {
    sh("(echo n,big; seq -f %%g,1 100000; echo 0.5,123456789012345678901) > t.csv");
    read_as("t.csv", "");
    ck_assert_str_eq(ask("SELECT sum(n) AS n, max(big) AS big FROM t").csv,
                     "n,big\n5000050000.5,123456789012345678901\n");
    sh("echo n/a,1 >> t.csv");
    ck_assert_has(problems(), "t.csv, line 100003: \"n/a\" makes the column n text");
    ck_assert_has(ask("SELECT sum(n) FROM t").error, "line 100003");
    read_as("t.csv", ", `csv`: {`null`: [`n/a`]}");
    ck_assert_str_eq(ask("SELECT count(n) AS n, count(*) AS rows FROM t").csv, "n,rows\n100001,100002\n");
}

TEST(site_empty, files_of_a_table_may_differ_and_are_built_through_their_copies) {
    put("y=1/a.csv", "id,Amount,note\n1,2,\n");
    put("y=2/b.csv", "amount ;note;ID\n2,5;x;2\n");
    put("y=2/c.csv", "id,amount,note\n");
    ck_assert_str_eq(read_as("*/*.csv", "").csv, "id,Amount,note,y\n1,2.0,,1\n2,2.5,x,2\n");
    put_json("m/model.json", "{`fact`: `t`, `dimensions`: [`y`], `measures`: {`s`: `sum(amount)`}}");
    put_json("m/indexes.json", "{`indexes`: {`i`: {`dimensions`: [`y`]}}}");
    ctl("m", "build");
    ck_assert_str_eq(ask("SELECT /*+ require_index */ y, sum(amount) AS s FROM t GROUP BY y ORDER BY y").csv,
                     "y,s\n1,2.0\n2,2.5\n");
    sh("rm -r ../.cuboidfs");
    ck_assert_uint_eq(ask("FROM t").rows.len, 2);
    read_as("*/*.csv", ", `columns`: {`id`: `VARCHAR`, `amount`: `DECIMAL(5,2)`}");
    ck_assert_str_eq(ask("SELECT typeof(id) AS t, sum(amount) AS s FROM t GROUP BY 1").csv, "t,s\nVARCHAR,4.50\n");
}

TEST(site_empty, json_and_json_lines) {
    put_json("a.json", "\xEF\xBB\xBF[{`id`: 1, `day`: `2024-01-05`, `tags`: [`x`]}]\r\n");
    put_json("b.jsonl", "{`id`: 2.5, `day`: `2024-01-06`}\n{`id`: 3}\n");
    struct reply reply = read_as("[ab].json*", "");
    ck_assert_str_eq(reply.csv, "id,day,tags\n1.0,2024-01-05,[x]\n2.5,2024-01-06,\n3.0,,\n");
    ck_assert_str_eq(reply.columns.at[1].type, "DATE");
    put_json("c.jsonl", "{`at`: `2024-01-05T10:00:00Z`, `day`: `01-02-2024`, `in`: {`day`: `01-02-2024`}}");
    ck_assert_str_eq(read_as("c.jsonl", "").csv, "at,day,in\n2024-01-05 10:00:00,01-02-2024,{'day': 01-02-2024}\n");
}

TEST(site_empty, sqlite_tables_follow_their_log) {
    sqlite3 *db;
    sqlite3_open(text("%s/shop.db", site.folder), &db);
    ck_assert_int_eq(
        sqlite3_exec(
            db,
            "PRAGMA journal_mode = WAL; CREATE TABLE orders(id INTEGER, day DATE, price REAL, note TEXT, paid BOOLEAN);"
            "INSERT INTO orders VALUES (9007199254740993, '2024-01-05', 2, '', 1), (2, NULL, 2.5, NULL, 0)",
            NULL, NULL, NULL),
        SQLITE_OK);
    ck_assert_has(read_as("shop.db", "").error, "set \"table\" to one of: orders");
    struct reply reply = read_as("shop.db", ", `table`: `orders`");
    ck_assert_str_eq(reply.csv, "id,day,price,note,paid\n9007199254740993,2024-01-05,2.0,\"\",true\n2,,2.5,,false\n");
    ck_assert_str_eq(reply.columns.at[1].type, "DATE");
    sqlite3_exec(db, "DELETE FROM orders WHERE id = 2", NULL, NULL, NULL);
    ck_assert_uint_eq(ask("FROM t").rows.len, 1);
    sqlite3_close(db);
    ck_assert_uint_eq(ask("FROM t").rows.len, 1);
}

static void commit_row(sqlite3 *db) {
    ck_assert_int_eq(sqlite3_exec(db, "INSERT INTO t VALUES (1)", NULL, NULL, NULL), SQLITE_OK);
}

static sqlite3 *open_in_wal_mode(void) {
    sqlite3 *db;
    sh("mkdir -p ../../own && ln -sf ../../own/real.db t.db");
    sqlite3_open(text("%s/own/real.db", site.root), &db);
    sqlite3_exec(db, "PRAGMA journal_mode = WAL; CREATE TABLE IF NOT EXISTS t(n INTEGER)", NULL, NULL, NULL);
    commit_row(db);
    return db;
}

TEST(site_empty, sqlite_is_followed_behind_a_link_and_gets_no_side_files) {
    sqlite3 *db = open_in_wal_mode();
    ck_assert_uint_eq(read_as("t.db", "").rows.len, 1);
    commit_row(db);
    ck_assert_uint_eq(ask("FROM t").rows.len, 2);
    sh("mkdir ../../copy && cp ../../own/real.db ../../own/real.db-wal ../../copy");
    sqlite3_close(db);
    ck_assert_uint_eq(ask("FROM t").rows.len, 2);
    ck_assert_uint_eq(read_as("../../copy/real.db", "").rows.len, 2);
    ck_assert_str_eq(sh("cd ../..; ls own copy"), "copy:\nreal.db\nreal.db-wal\n\nown:\nreal.db\n");
}

/* A writer fills the log first, and then its index in the -shm file, which changes without a trace. */
TEST(site_empty, a_query_that_meets_a_commit_does_not_pin_the_old_rows) {
    sqlite3 *db = open_in_wal_mode();
    sh("cp ../../own/real.db-shm ../../index");
    commit_row(db);
    sh("dd if=../../index of=../../own/real.db-shm conv=notrunc status=none");
    ck_assert_uint_eq(read_as("t.db", "").rows.len, 2);
    sqlite3_close(db);
}
