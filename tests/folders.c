/* Which files count as a table's. */
#include "tests/support/runner.h"

#define SUM "SELECT sum(n) AS n FROM t"

static void put_number(const char *path, int n) {
    put(path, text("n\n%d\n", n));
}

static const char *sum_of(const char *path, const char *options) {
    read_as(path, options);
    struct reply reply = ask(SUM);
    return reply.error ? reply.error : reply.rows.at[0][0];
}

TEST(site_empty, staging_and_hidden_copies_are_left_out_unless_spelled_out) {
    static const char *const litter[] = {"d/_temporary/0/a.csv", "d/.ipynb_checkpoints/a.csv", "d/._a.csv",
                                         "d/__MACOSX/a.csv",     "d/y/.hive-staging/a.csv",    "d/~$a.csv"};
    put_number("d/a.csv", 1);
    put_number("d/_b.csv", 2);
    put("d/empty.csv", "");
    for (size_t i = 0; i < COUNT_OF(litter); i++)
        put_number(litter[i], 100);
    ck_assert_str_eq(sum_of("d/**/*.csv", ""), "3");
    ck_assert_str_eq(sum_of("d", ""), "3");
    ck_assert_str_eq(problems(), "");
    ck_assert_has(status_file(NULL, "files"), "t,d/_b.csv,read,,4\n");
    ck_assert_has(status_file(NULL, "files"), "t,d/_temporary/0/a.csv,left out,a writer's staging,6\n");
    ck_assert_has(status_file(NULL, "files"), "t,d/empty.csv,left out,it is empty,0\n");
    ck_assert_str_eq(sum_of("d/_temporary/*/*.csv", ""), "100");
    ck_assert_str_eq(sum_of("d/.*.csv", ""), "100");
    ck_assert_str_eq(sum_of("d/_temporary", ""), "100");
    ck_assert_has(sum_of("d/e*.csv", ""), "d/empty.csv is empty");
}

TEST(site_empty, a_folder_takes_every_data_file_and_a_glob_names_those_that_it_just_misses) {
    put_number("d/a.csv", 1);
    put_number("d/B.CSV", 2);
    put_number("d/c.csv", 4);
    put_number("d/deep/er/D.CSV", 8);
    put_json("d/e.jsonl", "{`n`: 16}");
    put("d/README.txt", "Numbers, by the day.\n");
    put("d/_SUCCESS", "{}");
    sh("gzip d/c.csv && gzip -S .GZ d/deep/er/D.CSV");
    ck_assert_str_eq(sum_of("d/", ""), "31");
    ck_assert_str_eq(problems(), "");
    ck_assert_str_eq(sum_of("d/*.csv", ""), "1");
    ck_assert_has(problems(), "d/B.CSV is left out: d/*.csv just misses it");
    ck_assert_has(problems(), "d/c.csv.gz is left out");
    sh("gzip -k d/a.csv && ln -s B.CSV d/latest.csv && ln -s deep d/more && cp d/a.csv d/book.xlsx");
    sum_of("d", "");
    ck_assert_has(problems(), "d/a.csv and d/a.csv.gz are both read");
    ck_assert_has(problems(), "d/B.CSV and d/latest.csv are one file");
    ck_assert_has(problems(), "d/more is left out: it is a link to a folder");
    ck_assert_has(problems(), "d/book.xlsx is left out: a folder takes workbooks only if it has no other data");
    put_number("d/f.csv.bz2", 32);
    ck_assert_has(sum_of("d", ""), "d/f.csv.bz2 is compressed in a way that cannot be read");
}

TEST(site_empty, the_project_itself_may_be_the_folder) {
    put_number("a.csv", 1);
    put_json("m/model.json", "{`fact`: `t`}");
    put("m/query.sql", SUM);
    ck_assert_str_eq(sum_of(".", ""), "1");
}

TEST(site_empty, format_reads_files_without_a_suffix) {
    put_number("d/y=1/000000_0", 1);
    put_number("d/y=2/000000_0", 2);
    put("d/README.md", "# Numbers\n");
    sh("gzip d/y=2/000000_0 && mv d/y=2/000000_0.gz d/y=2/000000_0");
    ck_assert_has(sum_of("d", ""), "which \"format\" can name");
    ck_assert_str_eq(sum_of("d", ", `format`: `csv`"), "3");
    ck_assert_str_eq(status_file(NULL, "tables"), "table,column,type\nt,n,BIGINT\nt,y,BIGINT\n");
    put_json("events.log", "{`n`: 5}");
    sh("gzip < events.log > packed");
    ck_assert_str_eq(sum_of("events.log", ", `format`: `json`"), "5");
    ck_assert_str_eq(sum_of("packed", ", `format`: `json`"), "5");
    sum_of("d", ", `format`: `cvs`");
    ck_assert_has(problems(), "tables.t.format");
}

TEST(site_empty, a_lake_table_is_not_read_by_listing) {
    put_rows("d/part-0.parquet", "SELECT 1 AS n");
    put_json("d/_delta_log/00000000000000000000.json", "{`commitInfo`: {}}");
    ck_assert_has(sum_of("d", ""), "d has no Delta Lake log with a schema");
    ck_assert_has(sum_of(".", ""), "d holds the metadata of a Delta Lake table");
    ck_assert_str_eq(sum_of("d/*.parquet", ""), "1");
    ck_assert_has(problems(), "may hold deleted rows");
}

TEST(site_empty, init_takes_every_data_file_and_no_other) {
    put_number("../in/t/sales.2024-01.csv", 1);
    put_number("../in/t/sales.2024-02.csv", 2);
    put_number("../in/t/_temporary/sales.2024-03.csv", 4);
    put_number("../in/hive/t/000000_0", 8);
    sh("gzip ../in/t/sales.2024-02.csv");
    ck_assert_has(sh("$C init . ../in/t && $C query . '" SUM "'"), "\nn\n3\n");
    ck_assert_has(slurp("project.json"), "\"format\": 2");
    ck_assert_has(sh("$C init ../series ../in/t/sales* && $C query ../series 'SELECT sum(n) AS n FROM sales'"),
                  "\nn\n3\n");
    ck_assert_has(sh("$C init ../hive ../in/hive/t && $C query ../hive '" SUM "'"), "\nn\n8\n");
}

TEST(site_empty, files_that_disagree_are_named) {
    put("d/a.csv", "day,n\n2024-01-05,1\n");
    put("d/b.csv", "day,total\n2024-01-06,2\n");
    put("d/c.csv", "day\n");
    ck_assert_str_eq(sum_of("d", ""), "1");
    ck_assert_str_eq(problems(), "note: d/b.csv has no column n, so it is NULL there\n"
                                 "note: d/a.csv has no column total, so it is NULL there\n");
    put("d/b.csv", "day,n\nsoon,2\n");
    ck_assert_has(problems(), "d/b.csv makes the column day text, though in d/a.csv it is a DATE");
    put("d/0.csv", "2024-01-06,2\n2024-01-07,4\n");
    ck_assert_has(sum_of("d", ", `csv`: {`header`: true}"), "d/0.csv shares no column name with d/a.csv");
}

TEST(site_empty, a_footer_takes_no_row_of_data_unnoticed) {
    put("d/a.csv", "name,n\nx,1\ny,2\nTotal,3\n");
    put("d/b.csv", "name,n\nx,10\ny,20\n");
    ck_assert_has(sum_of("d", ""), "\"footer\": \"total\"");
    ck_assert_has(sum_of("d", ", `csv`: {`footer`: 1}"), "d/a.csv ends in a total, but d/b.csv in a row of data");
    ck_assert_str_eq(sum_of("d", ", `csv`: {`footer`: `total`}"), "33");
    put("d/a.csv", "name,n\nx,1\ny,2\nAll regions,3\n");
    put("d/c.csv", "name,n\nx,100\nExported on Monday\n");
    ck_assert_str_eq(sum_of("d", ", `csv`: {`footer`: 1}"), "113");
    ck_assert_str_eq(problems(), "note: d/b.csv, line 3: \"footer\" leaves out a row that looks like data; \"csv\": "
                                 "{\"footer\": \"total\"} leaves out only totals\n");
}

TEST(site_empty, a_gzip_file_that_is_cut_off_is_refused) {
    sh("(echo n; seq 100000) | gzip > whole; head -c -8 whole > t.csv.gz; "
       "seq -f '{\"n\": %%g}' 100000 | gzip | head -c -8 > t.jsonl.gz");
    ck_assert_has(sum_of("t.csv.gz", ""), "unexpected end of file");
    ck_assert_has(sum_of("t.csv.gz", ", `csv`: {`encoding`: `latin1`}"),
                  "cannot read t.csv.gz: unexpected end of file");
    ck_assert_has(sum_of("t.jsonl.gz", ""), "cannot read t.jsonl.gz: unexpected end of file");
}

TEST(site_empty, a_file_with_only_a_header_is_told_plainly) {
    put("t.csv", "day,n\n");
    ck_assert_has(sum_of("t.csv", ""), "t.csv has only a header, so t has no rows");
    ck_assert_has(sh("$C init ../new t.csv"), "only a header");
}

TEST(site_empty, a_last_row_with_a_gap_or_a_longer_label_is_not_dropped_or_kept_unnoticed) {
    put("d/a.csv", "name,note,n\nx,a,1\ny,b,2\nTotal ,,3\n");
    put("d/b.csv", "name,note,n\nx,a,10\ny,,20\n");
    ck_assert_has(sum_of("d", ", `csv`: {`footer`: 1}"), "d/a.csv ends in a total, but d/b.csv in a row of data");
    put("d/c.csv", "name,note,n\nTotal Energies,,100\n");
    ck_assert_str_eq(sum_of("d", ", `csv`: {`footer`: `total`}"), "133");
    ck_assert_has(problems(), "d/c.csv, line 2: the last row counts as data");
}

TEST(site_empty, data_with_a_name_like_litter_counts) {
    put_number("d/ext=a.tmp/_temporary_staff.csv", 1);
    put_json("d/ext=b/notice.2024-01.json", "{`n`: 2}");
    ck_assert_str_eq(sum_of("d", ""), "3");
    put_json("e/a.json", "{`n`: 2}");
    put_json("e/notes.json", "{`n`: 4}");
    ck_assert_str_eq(sum_of("e", ""), "2");
    ck_assert_has(problems(), "e/notes.json is left out");
    put_number("Export [2024]/a.csv", 8);
    ck_assert_str_eq(sum_of("Export [2024]", ""), "8");
}
