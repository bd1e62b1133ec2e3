/* The engine as a door sees it. */
#include "tests/support/runner.h"

#include "engine/api/control.h"
#include "engine/api/reports.h"

#include <string.h>

#define WITH(...)                                                                                                      \
    ((struct execution){.parameters = {.at = (struct parameter[]){__VA_ARGS__},                                        \
                                       .len = COUNT_OF(((struct parameter[]){__VA_ARGS__}))}})

static struct statement *prepare(const char *sql) {
    return statement_prepare(site_session(site.arena), site.arena,
                             (struct statement_text){.sql = sql, .size = strlen(sql)});
}

static struct parameter given(const char *name, enum parameter_type type, const char *value) {
    return (struct parameter){.name = name, .type = type, .value = value};
}

TEST(site_small, a_statement_is_described_and_then_executed_with_typed_parameters) {
    ctl("m", "build");
    struct statement *statement =
        prepare("SELECT channel, sum(price) AS p, '$no' AS s FROM sales -- $nor\n"
                "WHERE ts >= $since AND channel = $Way GROUP BY 1 HAVING count(*) > $1 AND $way > ''");
    ck_assert_str_eq(text_join(site.arena, statement_parameters(statement), " "), "since way 1");
    for (int month = 1; month <= 3; month++) {
        const char *since = text("2024-0%d-01", month);
        struct execution execution = WITH(given("since", PARAMETER_DATE, since), given("way", PARAMETER_UNTYPED, "web"),
                                          given("1", PARAMETER_NUMBER, "-1.5"));
        columns described;
        struct error err;
        ck_assert_msg(statement_describe(statement, execution, site.arena, &described, &err), "%s", err.message);
        struct reply got = reply_of(statement_execute(statement, execution)),
                     wanted = peer(text("SELECT channel, sum(price) AS p, '$no' AS s FROM sales WHERE ts >= '%s' AND "
                                        "channel = 'web' GROUP BY 1",
                                        since));
        ck_assert_pstr_eq(difference(got, wanted, false, 0), NULL);
        ck_assert(columns_equal(described, wanted.columns));
        ck_assert_str_eq(got.route, "index");
    }
}

TEST(site_small, a_value_is_never_sql) {
    struct statement *statement = prepare("SELECT $v AS v");
    static const char *const texts[] = {"'; DROP TABLE sales; --", "\\'", "$v", "{fn now()}", "/*+ require_index */"};
    for (size_t i = 0; i < 2 * COUNT_OF(texts); i++) {
        struct reply reply = reply_of(
            statement_execute(statement, WITH(given("v", i % 2 ? PARAMETER_TEXT : PARAMETER_UNTYPED, texts[i / 2]))));
        ck_assert_str_eq(reply.rows.at[0][0], texts[i / 2]);
    }
    ck_assert_uint_eq(statement_parameters(prepare("SELECT E'a' -- b\n'\\' $v'")).len, 0);
    struct reply ordered = reply_of(statement_execute(prepare("FROM (VALUES (1, 9), (2, 8)) t(a, b) ORDER BY $v, a"),
                                                      WITH(given("v", PARAMETER_NUMBER, "2"))));
    ck_assert_str_eq(ordered.csv, "a,b\n1,9\n2,8\n");
    static const char *const no_numbers[] = {"1) OR (1", "1e", "1e+", "", "-", "1 1", "--1"};
    for (size_t i = 0; i < COUNT_OF(no_numbers); i++)
        ck_assert_has(reply_of(statement_execute(statement, WITH(given("v", PARAMETER_NUMBER, no_numbers[i])))).error,
                      "takes a number");
    ck_assert_str_eq(
        reply_of(statement_execute(prepare("SELECT 1-$v AS v"), WITH(given("v", PARAMETER_NUMBER, "-2")))).csv,
        "v\n3\n");
    ck_assert_str_eq(reply_of(statement_execute(statement, WITH(given("v", PARAMETER_DATE, NULL)))).columns.at[0].type,
                     "DATE");
}

TEST(site_small, mistakes_with_parameters_are_named_and_placed) {
    struct statement *statement = prepare("SELECT $long,\n  $long, nope");
    ck_assert_has(reply_of(statement_execute(statement, (struct execution){0})).error,
                  "line 1, column 8: the parameter $long has no value");
    ck_assert_has(reply_of(statement_execute(statement, WITH(given("lung", PARAMETER_TEXT, "")))).error,
                  "no parameter $lung");
    ck_assert_has(reply_of(statement_execute(statement, WITH(given("long", PARAMETER_TEXT, "é\né\n")))).error,
                  "line 2, column 10: ");
    ck_assert_has(reply_of(statement_execute(prepare("SELECT 1"), WITH(given("a", PARAMETER_TEXT, "")))).error,
                  "no parameter $a");
    ck_assert_has(status_file(NULL, "history"), "$long has no value");
}

static bool note_header(void *seen, const struct row_header *header, struct error *err) {
    buf_printf(seen, "%zu rows, %s %s:", header->rows, header->columns.at[2].name, header->columns.at[2].type);
    return true;
}

static bool note_row(void *seen, struct row row, struct error *err) {
    buf_printf(seen, " %.*s", (int)row.cells[2].length, row.cells[2].text);
    return true;
}

TEST(site_small, a_status_table_comes_as_typed_rows) {
    struct buf seen = {.arena = site.arena};
    struct error err;
    ctl("m", "build");
    ck_assert(report_deliver(site_session(site.arena), (struct report_request){.report = REPORT_SEGMENTS, .model = "m"},
                             (struct row_sink){.context = &seen, .begin = note_header, .row = note_row}, &err));
    ck_assert_str_eq(seen.bytes, "3 rows, source_rows BIGINT: 372 348 372");
}

TEST(site_small, the_engine_refuses_whichever_door_asks) {
    struct error err;
    struct spool out = {0};
    put_json("acl.json", "{`rules`: [{`users`: [1234], `table`: `stores`, `hide_columns`: [`country`]}]}");
    ck_assert(engine_start_background(site.engine, &err));
    site.reader.user = 1234;
    const struct session *session = site_session(site.arena);
    ck_assert(!control_submit(session, "m", "build", strlen("build"), &err) && err.code == EACCES);
    ck_assert(!control_build(session, (struct build_order){.model = "m"}, &(size_t){0}, &err) && err.code == EACCES);
    ck_assert_int_eq(control_check(session, NULL, site.arena).list.at[0].problem->code, EACCES);
    ck_assert(!report_write(session, (struct report_request){.report = REPORT_FILES}, &out, &err) &&
              err.code == EACCES);
    columns described;
    ck_assert(!statement_describe(prepare("FROM sales"), (struct execution){0}, site.arena, &described, &err) &&
              err.code == EACCES);
    ck_assert(statement_describe(prepare("FROM stores"), (struct execution){0}, site.arena, &described, &err));
    ck_assert_str_eq(text_join(site.arena, column_names(site.arena, described), " "), "store");
    ck_assert_ptr_null(session_open(site.engine, site.arena, "nope", site.reader, &err));
}

struct taker {
    struct result_reader *rows;
    size_t offers;
    bool changes_a_source;
};

static void take_offer(void *context, const struct row_header *header, struct result_reader *rows) {
    struct taker *taker = context;
    if (!taker->offers++ && taker->changes_a_source)
        put("data/stores.csv", "store,country\n0,FR\n");
    taker->rows = rows;
}

TEST(site_small, rows_that_were_offered_early_are_never_made_again) {
    for (int changes = 0; changes < 2; changes++) {
        struct taker taker = {.changes_a_source = changes};
        struct answer *answer = site_execute("/*+ no_cache */ FROM stores, range(100000)",
                                             (struct execution){.early = {.context = &taker, .offer = take_offer}});
        struct row row;
        ck_assert_uint_gt(taker.offers, 1);
        ck_assert_int_eq(answer_failure(answer) ? answer_failure(answer)->code : 0, changes ? ESTALE : 0);
        for (size_t i = 0; !changes && i < 300000; i++)
            if (!answer_rows_next(taker.rows, &row, &(struct error){0}))
                ck_abort_msg("row %zu is missing", i);
        answer_rows_close(taker.rows);
        answer_free(answer);
    }
}
