#include "engine/plan/summary.h"

#include "base/buf.h"
#include "base/text.h"
#include "base/tidy.h"

#include <inttypes.h>

static const char *const routes[] = {[ROUTE_SOURCE] = "source", [ROUTE_INDEX] = "index", [ROUTE_MIXED] = "mixed"};
static const char *const executors[] = {
    [EXECUTOR_DUCKDB] = "duckdb", [EXECUTOR_NATIVE] = "native", [EXECUTOR_SPARK] = "spark", [EXECUTOR_TRINO] = "trino"};
static const char *const refusal_codes[] = {
    [REFUSED_DISABLED] = "disabled",
    [REFUSED_BY_HINT] = "hint",
    [REFUSED_FORM] = "form",
    [REFUSED_FILTER] = "filter",
    [REFUSED_DIMENSION] = "dimension",
    [REFUSED_MEASURE] = "measure",
    [REFUSED_UNMERGEABLE] = "unmergeable",
    [REFUSED_NEEDS_ROWS] = "rows",
    [REFUSED_ROW_ORDER] = "row_order",
    [REFUSED_ROW_RULE] = "row_rule",
    [REFUSED_UNBUILT] = "unbuilt",
    [REFUSED_LOOKUP_CHANGED] = "lookup_changed",
    [REFUSED_JOIN_REPEATS] = "join_repeats",
    [REFUSED_SLOWER] = "slower",
    [REFUSED_OUTRANKED] = "outranked",
    [REFUSED_AFTER_FAILURE] = "failed",
};

const char *route_name(enum route route) {
    return routes[route];
}

const char *executor_name(enum executor executor) {
    return executors[executor];
}

static json_t *rejections_to_json(rejections rejected) {
    json_t *list = json_array();
    EACH (each, rejected)
        json_array_append_new(list, json_pack("{so so ss}", "index", json_text(each->index), "reason",
                                              json_text(each->reason.text), "code", refusal_codes[each->reason.code]));
    return list;
}

static json_t *scanned_to_json(const struct plan_summary *summary) {
    json_t *list = json_array();
    EACH (each, summary->scanned)
        json_array_append_new(list, json_pack("{ss so}", "table", each->table, "rows",
                                              each->rows < 0 ? json_null() : json_integer(each->rows)));
    return list;
}

void summary_to_json(const struct plan_summary *summary, json_t *object) {
    json_object_set_new(object, "route", json_text(routes[summary->route]));
    if (summary->route == ROUTE_NONE)
        return;
    struct arena *arena = arena_new();
    struct segment_counts segments = summary->segments;
    json_object_set_new(object, "indexes", json_texts(summary->indexes));
    json_object_set_new(object, "freshness", json_string(summary->as_built ? "built" : "exact"));
    json_object_set_new(object, "rejected", rejections_to_json(summary->rejected));
    json_object_set_new(object, "segments",
                        json_pack("{sI sI sI}", "read", (json_int_t)segments.read, "pruned",
                                  (json_int_t)segments.pruned, "from_source", (json_int_t)segments.from_source));
    json_object_set_new(object, "scanned", scanned_to_json(summary));
    json_object_set_new(object, "native",
                        json_pack("{sI sb so}", "scans", (json_int_t)summary->native_scans, "reused",
                                  summary->is_reused, "refusal", json_text(summary->native_refusal)));
    json_object_set_new(object, "sql", json_text(text_join(arena, summary->sql, "")));
    arena_free(arena);
}

/* 0 for a name that is not among them. */
static size_t place_among(const char *name, const char *const *names, size_t count) {
    while (--count && !text_equal(names[count], name))
        ;
    return count;
}

static bool read_lists(struct arena *arena, json_t *object, struct plan_summary *summary) {
    size_t i;
    json_t *item, *rows;
    const char *name, *text, *code;
    json_array_foreach (json_object_get(object, "indexes"), i, item) {
        if (json_unpack(item, "s", &name) != 0)
            return false;
        PUSH(arena, summary->indexes, name);
    }
    json_array_foreach (json_object_get(object, "rejected"), i, item) {
        if (json_unpack(item, "{ss ss ss}", "index", &name, "reason", &text, "code", &code) != 0)
            return false;
        struct refusal reason = {.code = (enum refusal_code)place_among(code, refusal_codes, COUNT_OF(refusal_codes)),
                                 .text = text};
        PUSH(arena, summary->rejected, (struct rejection){.index = name, .reason = reason});
    }
    json_array_foreach (json_object_get(object, "scanned"), i, item) {
        if (json_unpack(item, "{ss so}", "table", &name, "rows", &rows) != 0)
            return false;
        PUSH(arena, summary->scanned,
             (struct scanned_rows){.table = name, .rows = json_is_integer(rows) ? json_integer_value(rows) : -1});
    }
    return true;
}

bool summary_from_json(struct arena *arena, json_t *object, struct plan_summary *summary) {
    const char *route, *executor, *freshness, *sql;
    json_int_t read, pruned, from_source;
    if (json_unpack(object, "{ss ss ss ss s{sI sI sI}}", "route", &route, "engine", &executor, "freshness", &freshness,
                    "sql", &sql, "segments", "read", &read, "pruned", &pruned, "from_source", &from_source) != 0)
        return false;
    *summary = (struct plan_summary){
        .route = (enum route)place_among(route, routes, COUNT_OF(routes)),
        .executor = (enum executor)place_among(executor, executors, COUNT_OF(executors)),
        .as_built = text_equal(freshness, "built"),
        .segments = {.read = (size_t)read, .pruned = (size_t)pruned, .from_source = (size_t)from_source}};
    json_t *native = json_object_get(object, "native");
    summary->native_scans = (size_t)json_integer_value(json_object_get(native, "scans"));
    summary->is_reused = json_is_true(json_object_get(native, "reused"));
    summary->native_refusal = json_string_value(json_object_get(native, "refusal"));
    PUSH(arena, summary->sql, sql);
    return read_lists(arena, object, summary);
}

const char *summary_scanned_text(struct arena *arena, const struct plan_summary *summary) {
    struct buf text = {.arena = arena};
    EACH (scanned, summary->scanned) {
        buf_separate(&text, " ");
        buf_add(&text, scanned->table);
        if (scanned->rows >= 0)
            buf_printf(&text, "=%" PRId64, scanned->rows);
    }
    return buf_text(&text);
}
