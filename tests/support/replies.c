/* Asking the engine and plain DuckDB, and comparing what they say. */
#include "tests/support/site.h"

#include "base/document.h"
#include "engine/duck/quote.h"
#include "engine/sql/types.h"

#include <math.h>
#include <string.h>

const struct session *site_session(struct arena *arena) {
    struct error err;
    return session_open(site.engine, arena, project_name(site.project), site.reader, &err);
}

static struct answer *execute_in(const char *model, const char *sql, struct execution execution) {
    struct arena *arena = arena_new();
    struct statement_text text = {.sql = sql, .size = strlen(sql), .model = model};
    struct answer *answer = statement_execute(statement_prepare(site_session(arena), arena, text), execution);
    arena_free(arena);
    return answer;
}

struct answer *site_execute(const char *sql, struct execution execution) {
    return execute_in(NULL, sql, execution);
}

static const char *encoded(struct answer *answer, const char *format) {
    struct error err;
    const struct spool *bytes = answer_bytes(answer, (size_t)answer_format_named(format), &err);
    if (!bytes)
        return text("%s", err.message);
    char *copy = arena_alloc(site.arena, spool_size(bytes) + 1);
    spool_read(bytes, 0, copy, spool_size(bytes));
    return copy;
}

static bool copy_header(void *context, const struct row_header *header, struct error *err) {
    struct reply *reply = context;
    EACH (column, header->columns)
        PUSH(site.arena, reply->columns, (struct column){text("%s", column->name), text("%s", column->type)});
    return true;
}

static bool copy_row(void *context, struct row row, struct error *err) {
    struct reply *reply = context;
    const char **cells = NEW_ARRAY(site.arena, const char *, reply->columns.len);
    for (size_t i = 0; i < reply->columns.len; i++)
        cells[i] = row.cells[i].text ? arena_slice(site.arena, row.cells[i].text, row.cells[i].length) : NULL;
    PUSH(site.arena, reply->rows, cells);
    return true;
}

struct reply reply_of(struct answer *answer) {
    struct buf plan = {.arena = site.arena}, error = {.arena = site.arena};
    answer_write_plan(answer, &plan);
    answer_write_errors(answer, &error);
    struct reply reply = {.error = error.bytes,
                          .code = answer_failure(answer) ? answer_failure(answer)->code : 0,
                          .csv = encoded(answer, "csv"),
                          .plan_text = plan.bytes,
                          .plan = json_in_arena(site.arena, json_loads(plan.bytes, 0, NULL))};
    reply.route = json_string_value(json_object_get(reply.plan, "route"));
    answer_deliver(answer, (struct row_sink){.context = &reply, .begin = copy_header, .row = copy_row},
                   &(struct error){0});
    answer_free(answer);
    return reply;
}

struct reply ask_in(const char *model, const char *sql) {
    return reply_of(execute_in(model, sql, (struct execution){0}));
}

struct reply ask(const char *sql) {
    return ask_in(NULL, sql);
}

const char *ask_as(const char *format, const char *sql) {
    struct answer *answer = site_execute(sql, (struct execution){0});
    const char *bytes = encoded(answer, format);
    answer_free(answer);
    return bytes;
}

struct db *peer_open(const char *only_for, bool optimizes) {
    struct error err;
    json_t *project = json_in_arena(site.arena, json_loads(slurp("project.json"), 0, NULL)), *table;
    const char *zone = json_string_value(json_object_get(json_object_get(project, "settings"), "time_zone")), *name;
    struct db_call call = {
        .db = db_open((struct db_options){.time_zone = zone}, &err), .arena = site.arena, .err = &err};
    json_object_foreach (json_object_get(project, "tables"), name, table)
        if (!only_for || strcasestr(only_for, name))
            db_run(call, text("CREATE VIEW %s AS FROM %s", name,
                              sql_text(site.arena,
                                       text("%s/%s", site.folder, json_string_value(json_object_get(table, "path"))))));
    if (!optimizes)
        ck_assert(db_run(
            call, "SET GLOBAL disabled_optimizers = 'expression_rewriter,statistics_propagation,filter_pushdown'"));
    return call.db;
}

struct reply peer_on(struct db *db, const char *sql) {
    struct error err;
    struct db_call call = {.db = db, .arena = site.arena, .err = &err};
    struct reply reply = {0};
    char *query = text("%s", sql), *end = strrchr(query, ';');
    if (end && !strchr(end, '\''))
        *end = '\0';
    if (!db_describe(call, query, &reply.columns) || !db_query(call, query, &reply.rows))
        reply.error = text("%s", err.message);
    return reply;
}

struct reply peer(const char *sql) {
    struct db *db = peer_open(sql, true);
    struct reply reply = peer_on(db, sql);
    db_close(db);
    return reply;
}

static int compare_rows(const void *left, const void *right, void *context) {
    const columns *list = context;
    const char **a = *(const char **const *)left, **b = *(const char **const *)right;
    for (int floats = 0; floats < 2; floats++) {
        for (size_t i = 0; i < list->len; i++) {
            if (type_is_float(list->at[i].type) != floats || text_equal(a[i], b[i]))
                continue;
            if (!a[i] || !b[i] || !floats)
                return !a[i] || !b[i] ? !a[i] - !b[i] : strcmp(a[i], b[i]);
            float x = strtof(a[i], NULL), y = strtof(b[i], NULL);
            if (x != y)
                return isnan(x) || isnan(y) ? !!isnan(x) - !!isnan(y) : (x > y) - (x < y);
        }
    }
    return 0;
}

static bool same_cell(const char *a, const char *b, const char *type, double tolerance) {
    if (text_equal(a, b) || !a || !b || !(type_is_float(type) || (tolerance > 0 && type_is_number(type))))
        return text_equal(a, b);
    double x = strtod(a, NULL), y = strtod(b, NULL);
    return fabs(x - y) <= MAX(tolerance, 1e-9) * fabs(y) + 1e-7 || (isnan(x) && isnan(y));
}

const char *difference(struct reply got, struct reply wanted, bool ordered, double tolerance) {
    if (got.error || wanted.error)
        return text("got the error %s; wanted %s", got.error ? got.error : "(none)",
                    wanted.error ? wanted.error : "none");
    if (got.columns.len != wanted.columns.len || got.rows.len != wanted.rows.len)
        return text("%zu rows of %zu columns, not %zu of %zu", got.rows.len, got.columns.len, wanted.rows.len,
                    wanted.columns.len);
    if (!ordered && got.rows.len) {
        qsort_r(got.rows.at, got.rows.len, sizeof *got.rows.at, compare_rows, &got.columns);
        qsort_r(wanted.rows.at, got.rows.len, sizeof *got.rows.at, compare_rows, &got.columns);
    }
    for (size_t i = 0; i < got.columns.len; i++) {
        struct column a = got.columns.at[i], b = wanted.columns.at[i];
        bool repeated = columns_find(wanted.columns, b.name) != &wanted.columns.at[i];
        if (!(repeated ? text_starts(a.name, b.name) : text_equal(a.name, b.name)) || !text_equal(a.type, b.type))
            return text("the column %s %s, not %s %s", a.name, a.type, b.name, b.type);
        for (size_t row = 0; row < got.rows.len; row++)
            if (!same_cell(got.rows.at[row][i], wanted.rows.at[row][i], a.type, tolerance))
                return text("row %zu has %s for %s, not %s", row, got.rows.at[row][i], a.name, wanted.rows.at[row][i]);
    }
    return NULL;
}

struct reply expect_same(const char *route, const char *sql, const char *reference, const char *file, int line) {
    struct reply got = ask(sql);
    const char *order = strstr(sql, "ORDER BY"),
               *wrong = difference(got, peer(reference), order && !strchr(order, ')'), 0);
    ck_assert_msg(!wrong, "%s:%d: %.1000s\n%.1000s", file, line, wrong, sql);
    ck_assert_msg(text_equal(route, "any") || text_equal(got.route, route), "%s:%d: not by %s: %.500s\n%.2500s", file,
                  line, route, sql, got.plan_text);
    return got;
}

const char *rejection(struct reply reply, const char *index, const char *key) {
    size_t i;
    json_t *each;
    json_array_foreach (json_object_get(reply.plan, "rejected"), i, each)
        if (text_equal(json_string_value(json_object_get(each, "index")), index))
            return json_string_value(json_object_get(each, key));
    return NULL;
}

const char *engine_of(struct reply reply) {
    return json_string_value(json_object_get(reply.plan, "engine"));
}

const char *only_index(struct reply reply) {
    json_t *indexes = json_object_get(reply.plan, "indexes");
    return json_array_size(indexes) == 1 ? json_string_value(json_array_get(indexes, 0)) : "";
}

long long segment_count(struct reply reply, const char *key) {
    return json_integer_value(json_object_get(json_object_get(reply.plan, "segments"), key));
}

long long native_scans(struct reply reply) {
    return json_integer_value(json_object_get(json_object_get(reply.plan, "native"), "scans"));
}
