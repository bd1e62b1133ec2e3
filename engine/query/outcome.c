#include "engine/query/outcome.h"

#include "base/tidy.h"

#include <math.h>

static void free_bytes(void *context) {
    struct outcome *outcome = context;
    result_discard_rows(&outcome->result);
    for (size_t i = 0; i < FORMAT_COUNT; i++)
        spool_free(&outcome->encodings[i].bytes);
}

struct outcome *outcome_new(const char *scratch_folder) {
    struct arena *arena = arena_new();
    struct outcome *outcome = NEW(arena, struct outcome);
    outcome->arena = outcome->profile.arena = arena;
    outcome->result.cells.folder = scratch_folder;
    pthread_mutex_init(&outcome->lock, NULL);
    arena_defer(arena, free_bytes, outcome);
    return outcome;
}

struct outcome *outcome_retain(struct outcome *outcome) {
    arena_retain(outcome->arena);
    return outcome;
}

void outcome_release(struct outcome *outcome) {
    arena_free(outcome ? outcome->arena : NULL);
}

void outcome_fail(struct outcome *outcome, const struct error *err) {
    outcome->failure = arena_copy(outcome->arena, err, sizeof *err);
    result_discard_rows(&outcome->result);
}

static bool encode(const struct outcome *outcome, const struct format *format, struct spool *bytes, struct error *err) {
    const struct result *result = &outcome->result;
    struct encoder encoder = {.arena = arena_new(), .out = bytes, .guards_formulas = outcome->guards_formulas};
    bytes->folder = result->cells.folder;
    bytes->limit = (size_t)fmin(result->limits.most_mb * (1 << 20), (double)INT64_MAX);
    bool ok = result_deliver(result, format->sink(encoder), err);
    arena_free(encoder.arena);
    if (ok)
        return true;
    if (spool_size(bytes) > bytes->limit)
        result_fail_too_large(result, err);
    spool_free(bytes);
    error_prefix(err, ".%s", format->suffix);
    return false;
}

const struct spool *outcome_bytes(struct outcome *outcome, const struct format *format, struct error *err) {
    if (outcome->failure) {
        *err = *outcome->failure;
        return NULL;
    }
    struct encoding *encoding = &outcome->encodings[format - formats];
    pthread_mutex_lock(&outcome->lock);
    bool made = encoding->made || encode(outcome, format, &encoding->bytes, err);
    encoding->made = made;
    if (!made && !encoding->problem)
        encoding->problem = NEW(outcome->arena, struct error);
    if (!made)
        *encoding->problem = *err;
    pthread_mutex_unlock(&outcome->lock);
    return made ? &encoding->bytes : NULL;
}

const struct spool *outcome_bytes_if_made(struct outcome *outcome, const struct format *format) {
    const struct encoding *encoding = &outcome->encodings[format - formats];
    return encoding->made ? &encoding->bytes : NULL;
}

void outcome_write_errors(struct outcome *outcome, struct buf *out) {
    if (outcome->failure)
        error_describe(outcome->failure, out);
    pthread_mutex_lock(&outcome->lock);
    for (size_t i = 0; i < FORMAT_COUNT; i++)
        if (outcome->encodings[i].problem && !outcome->encodings[i].made)
            error_describe(outcome->encodings[i].problem, out);
    pthread_mutex_unlock(&outcome->lock);
}

json_t *outcome_to_json(const struct outcome *outcome) {
    const struct result *result = &outcome->result;
    json_t *object = json_object(), *list = json_array();
    summary_to_json(&outcome->plan, object);
    EACH (column, result->header.columns)
        json_array_append_new(list,
                              json_pack("{so so}", "name", json_text(column->name), "type", json_text(column->type)));
    json_object_set_new(object, "columns", list);
    json_object_set_new(object, "rows", json_integer((json_int_t)result->header.rows));
    json_object_set_new(object, "truncated", json_boolean(result->truncated));
    json_object_set_new(object, "engine", json_text(executor_name(outcome->plan.executor)));
    return object;
}

bool outcome_from_json(struct outcome *outcome, json_t *object) {
    struct result *result = &outcome->result;
    json_t *list;
    json_int_t rows;
    int truncated;
    if (!summary_from_json(outcome->arena, object, &outcome->plan) ||
        json_unpack(object, "{so sI sb}", "columns", &list, "rows", &rows, "truncated", &truncated) != 0)
        return false;
    for (size_t i = 0; i < json_array_size(list); i++) {
        struct column column;
        if (json_unpack(json_array_get(list, i), "{ss ss}", "name", &column.name, "type", &column.type) != 0)
            return false;
        PUSH(outcome->arena, result->header.columns, column);
    }
    result->header.rows = (size_t)rows;
    result->truncated = truncated;
    return true;
}
