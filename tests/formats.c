/* The formats of results. */
#include "tests/support/runner.h"

#define AWKWARD                                                                                                        \
    "SELECT 'a,\"b\"' || chr(10) || 'é' AS t, '' AS t, NULL AS \"=n\", '=1+1' AS f, '-5' AS m, -5.50 AS d, "          \
    "'nan'::DOUBLE AS x,"                                                                                              \
    " 170141183460469231731687303715884105::HUGEINT AS h, true AS b, DATE '2024-03-05' AS day, {'l': [1.5, "           \
    "'inf'::DOUBLE]} AS s"

TEST(site_small, text_formats) {
    ck_assert_str_eq(ask_as("csv", AWKWARD),
                     "t,t_1,'=n,f,m,d,x,h,b,day,s\n\"a,\"\"b\"\"\né\",\"\",,'=1+1,-5,-5.50,nan,"
                     "170141183460469231731687303715884105,true,2024-03-05,\"{'l': [1.5, inf]}\"\n");
    ck_assert_str_eq(
        ask_as("jsonl", AWKWARD),
        "{\"t\":\"a,\\\"b\\\"\\né\",\"t_1\":\"\",\"=n\":null,\"f\":\"=1+1\",\"m\":\"-5\",\"d\":-5.50,\"x\":\"nan\","
        "\"h\":170141183460469231731687303715884105,\"b\":true,\"day\":\"2024-03-05\",\"s\":{\"l\":[1.5,\"inf\"]}}\n");
    ck_assert_str_eq(ask_as("json", "SELECT 1 WHERE false"), "[]\n");
    ck_assert_str_eq(ask_as("json", "SELECT -0.5::DECIMAL(1, 1) AS d"), "[\n{\"d\":-0.5}\n]\n");
    ck_assert_str_eq(ask_as("tsv", "SELECT 'a,b' AS t, chr(9) || 'x' AS u"), "t\tu\na,b\t\"'\tx\"\n");
    ck_assert_str_eq(ask_as("md", "SELECT '<b>|*' AS a_b, 1 AS n"), "| a_b | n |\n|---|--:|\n| \\<b\\>\\|\\* | 1 |\n");
    ck_assert_str_eq(ask_as("excel.csv", "SELECT 'é' AS t"), "\xEF\xBB\xBFt\né\n");
    edit("project.json", "`settings`: {", "`settings`: {`guard_formulas`: false");
    ck_assert_str_eq(ask_as("csv", "SELECT '=1' AS \"@\""), "@\n=1\n");
}

TEST(site_small, parquet_keeps_values_and_types) {
    put("q.sql",
        "SELECT * EXCLUDE (h), TIMESTAMPTZ '2024-03-05 01:02:03.5+00' AS z, '\\xFF'::BLOB AS o FROM (" AWKWARD ")");
    sh("$C query --format parquet . < q.sql > out.parquet; $C query --format parquet . 'SELECT sum(id::HUGEINT * "
       "9007199254740993) AS s FROM sales' > sum.parquet");
    ck_assert_ptr_null(difference(peer(text("FROM '%s/out.parquet'", site.folder)), ask(slurp("q.sql")), true, 0));
    ck_assert_str_eq(peer(text("FROM '%s/sum.parquet'", site.folder)).rows.at[0][0],
                     ask("SELECT sum(id::HUGEINT * 9007199254740993) FROM sales").rows.at[0][0]);
}

TEST(site_small, xlsx_has_typed_cells_and_a_limit) {
    put("q.sql", AWKWARD);
    const char *sheet = sh("$C query --format xlsx . < q.sql > out.xlsx; unzip -p out.xlsx xl/worksheets/sheet1.xml");
    static const char *const parts[] = {
        "state=\"frozen\"", "<t>=1+1</t>",  "<v>-5.5</v>", "<t>170141183460469231731687303715884105</t>",
        "t=\"b\"><v>1</v>", "<v>45356</v>", "customWidth"};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        ck_assert_has(sheet, parts[i]);
    ck_assert_has(ask_as("xlsx", "FROM range(1048576)"), "do not fit a sheet");
}

TEST(site_small, a_result_past_its_limit_is_refused) {
    edit("project.json", "`settings`: {", "`settings`: {`max_result_mb`: 2");
    ck_assert_has(ask("FROM range(10000000000)").error, "larger than the limit of 2 MB");
    ck_assert_uint_eq(ask("FROM range(300000)").rows.len, 300000);
    ck_assert_has(sh("! $C query --format json . 'FROM range(300000)'"),
                  ".json: the result is larger than the limit of 2 MB");
}

TEST(site_small, parquet_keeps_nested_values) {
    static const char sql[] =
        "SELECT ['\\xFF\\x00\\x5C'::BLOB, NULL] AS blobs, [12345678901234567890.123456789::DECIMAL(38, 9)] AS exact,"
        " ['NULL', NULL, '', ' a, ''b'' \\ \"c\" ]'] AS texts, ['nan'::DOUBLE, '-inf', 0.1, 1e-320] AS floats,"
        " MAP {DATE '2024-03-05': {'it''s': [TIMESTAMPTZ '2024-03-05 01:02:03.5+00'], 'j': '{\"a\": [1]}'::JSON}} AS "
        "deep,"
        " MAP {[1, 2]: 'x=y'} AS keyed, [[], NULL, [NULL::INTEGER]] AS hollow, [0.1::FLOAT] AS small";
    put("q.sql", sql);
    sh("$C query --format parquet . < q.sql > out.parquet; $C query --format parquet ."
       " \"SELECT [(2::HUGEINT << 100) + 1] AS l, row(1, TIMESTAMPTZ '2024-03-05', 'a, b') AS r\" > odd.parquet");
    const char *wrong = difference(peer(text("FROM '%s/out.parquet'", site.folder)), ask(sql), true, 0);
    ck_assert_msg(!wrong, "%s", wrong);
    const char **odd = peer(text("SELECT l[1], r.v3 FROM '%s/odd.parquet'", site.folder)).rows.at[0];
    ck_assert_str_eq(text("%s|%s", odd[0], odd[1]), "2535301200456458802993406410753|a, b");
}

TEST(site_small, xlsx_keeps_any_text_that_excel_can_hold) {
    put("q.sql", "SELECT 'a' || chr(0) || chr(65535) || chr(65534) || chr(1) AS \"_x0041_\", '<r><t>x</t></r>' AS r, "
                 "'_x0042' || chr(1) AS e, "
                 "repeat('😀', 16383) AS l");
    const char *sheet = sh("$C query --format xlsx . < q.sql > out.xlsx; unzip -p out.xlsx xl/worksheets/sheet1.xml");
    ck_assert_has(sheet, "<t>_x005F_x0041_</t>");
    ck_assert_has(sheet, "<t>_x005F_x0042_x0001_</t>");
    ck_assert_has(sheet, "<t>a_x0000__xFFFF__xFFFE__x0001_</t>");
    ck_assert_has(sheet, "<t>_x003C_r&gt;&lt;t&gt;x");
    ck_assert_has(ask_as("xlsx", "SELECT repeat('😀', 16384) AS l"),
                  "row 1, column l: the text is longer than Excel's limit");
    ck_assert_has(ask_as("xlsx", text("SELECT 1 AS n, 2 AS \"%040000d\"", 0)), "the name of column 2");
}
