/* Parameters with defaults, by path and by option. */
#include "tests/support/runner.h"

#define SINCE "SELECT count(*) AS n FROM sales WHERE ts >= $since AND channel = $channel"

static struct reply ask_with(const char *sql, const char *name, const char *value) {
    struct parameter given = {.name = name, .value = value};
    return reply_of(site_execute(sql, (struct execution){.parameters = {.at = &given, .len = name != NULL}}));
}

TEST(site_small, a_default_gives_the_kind_and_a_value_must_be_one_of_it) {
    static const char *const cases[][4] = {
        {"0", "19.990", "DECIMAL(5,3)", "19.990"},
        {"-1.5 -- why", NULL, "DECIMAL(2,1)", "-1.5"},
        {"1.5", "12345678901234567890123", "HUGEINT", "12345678901234567890123"},
        {"0", "1.2345678901234568e-05", "DOUBLE", "1.2345678901234568e-05"},
        {"0", "9007199254740993e0", NULL, "would be rounded"},
        {"0", "1.00000000000000000000000000000000000000001", NULL, "would be rounded"},
        {"0", "1e400", NULL, "would be rounded"},
        {"0", "1e-400", NULL, "would be rounded"},
        {"TIME '10:00'", "9:30", "TIME", "09:30:00"},
        {"TIME '10:00'", "10:00:00+02", NULL, "of type TIME"},
        {"TIME '10:00'", "2024-01-01 10:00:00", NULL, "of type TIME"},
        {"TIMESTAMP '2024-01-01'", "2024-01-01 10:00:00.123456789", NULL, "of type TIMESTAMP"},
        {"0", "1e3x", NULL, "$v takes a number"},
        {"'it''s';", NULL, "VARCHAR", "it's"},
        {"TRUE", "f", "BOOLEAN", "false"},
        {"true", "perhaps", NULL, "$v takes a value of type BOOLEAN"},
        {"date '2024-01-01'", "2024-02-29", "DATE", "2024-02-29"},
        {"DATE '2024-01-01'", "2023-02-29", NULL, "$v takes a value of type DATE"},
        {"DATE '2024-01-01'", "2024-03-01 12:00", NULL, "$v takes a value of type DATE"},
        {"DATE 'soon'", NULL, NULL, "$v takes a value of type DATE"},
        {"TIMESTAMP '2024-01-01'", "2024-03-01T12:00:00", "TIMESTAMP", "2024-03-01 12:00:00"},
        {"TIMESTAMP '2024-01-01'", "2024-03-01 12:00:00+01", NULL, "$v takes a value of type TIMESTAMP"},
        {"INTERVAL '1 day'", "2 hours", "INTERVAL", "02:00:00"},
        {"NULL", "x", "VARCHAR", "x"},
        {"now()", NULL, NULL, "line 1, column 4: the default of $v is no literal"},
        {"1 OR true", "1", NULL, "is no literal"},
        {"1\r\n--$V=2", NULL, NULL, "$v has two defaults"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *sql =
            text("-- $v = %s\r\n-- $other = no matter\n/* -- $v = 7 */ SELECT $v AS v WHERE '\n-- $v = 8' > ''",
                 cases[i][0]);
        struct reply reply = ask_with(sql, cases[i][1] ? "v" : NULL, cases[i][1]);
        if (!cases[i][2]) {
            ck_assert_has(reply.error, cases[i][3]);
            continue;
        }
        ck_assert_msg(!reply.error, "%s: %s", cases[i][0], reply.error);
        ck_assert_str_eq(reply.columns.at[0].type, cases[i][2]);
        ck_assert_str_eq(reply.rows.at[0][0], cases[i][3]);
    }
}

TEST(site_small, values_come_by_option_and_check_needs_none) {
    ctl("m", "build");
    put("q.sql", "-- $since = DATE '2024-01-01'\n" SINCE);
    ck_assert_str_eq(sh("$C query --param channel=web --param since=2024-03-01 . < q.sql"), "n\n186\n");
    ck_assert_has(sh("$C query --format plan.json --param channel=a=b . \"$(cat q.sql)\""), "\"route\": \"index\"");
    ck_assert_has(sh("! $C query . < q.sql"), "the parameter $channel has no value");
    ck_assert_has(sh("$C query --param channel . < q.sql || echo $?"), "\n2\n");
    ck_assert_has(sh("$C check ."), "queries: 1");
}
