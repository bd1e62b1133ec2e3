#include "engine/api/answer.h"

#include "base/clock.h"
#include "base/tidy.h"
#include "engine/query/flame.h"

#include <assert.h>
#include <math.h>

static_assert((int)ANSWER_FORMAT_COUNT == (int)FORMAT_COUNT, "doors see every format");

const char *answer_format_suffix(size_t format) {
    assert(format < FORMAT_COUNT);
    return formats[format].suffix;
}

ptrdiff_t answer_format_named(const char *suffix) {
    const struct format *format = format_named(suffix);
    return format ? format - formats : -1;
}

struct answer *answer_of_failure(const struct error *err) {
    struct answer *answer = answer_new(outcome_new(NULL));
    outcome_fail(answer->outcome, err);
    return answer;
}

struct answer *answer_of_rows(columns list, grid rows) {
    struct answer *answer = answer_new(outcome_new(NULL));
    struct result *result = &answer->outcome->result;
    result_set_columns(result, answer->outcome->arena, list);
    EACH (row, rows)
        for (size_t i = 0; i < list.len; i++)
            result_add_cell(result, cell_of((*row)[i]));
    result->header.rows = rows.len;
    return answer;
}

void answer_free(struct answer *answer) {
    if (answer)
        outcome_release(answer->outcome);
    free(answer);
}

const struct error *answer_failure(const struct answer *answer) {
    return answer->outcome->failure;
}

bool answer_varies(const struct answer *answer) {
    return answer->outcome->varies;
}

struct answer_facts answer_facts(const struct answer *answer) {
    const struct outcome *outcome = answer->outcome;
    struct answer_facts facts = {.route = route_name(outcome->plan.route),
                                 .indexes = outcome->plan.indexes,
                                 .seconds = answer->total_seconds,
                                 .is_cached = answer->is_cached,
                                 .is_truncated = outcome->result.truncated};
    EACH (scanned, outcome->plan.scanned)
        facts.scanned_rows += MAX(scanned->rows, 0);
    return facts;
}

const struct row_header *answer_header(const struct answer *answer) {
    return &answer->outcome->result.header;
}

struct result_reader *answer_rows_open(const struct answer *answer) {
    assert(!answer->outcome->failure);
    return result_reader_open(&answer->outcome->result);
}

bool answer_rows_next(struct result_reader *rows, struct row *row, struct error *err) {
    return result_reader_next(rows, row, err);
}

void answer_rows_close(struct result_reader *rows) {
    result_reader_close(rows);
}

bool answer_deliver(const struct answer *answer, struct row_sink sink, struct error *err) {
    if (!answer->outcome->failure)
        return result_deliver(&answer->outcome->result, sink, err);
    *err = *answer->outcome->failure;
    return false;
}

const struct spool *answer_bytes(const struct answer *answer, size_t format, struct error *err) {
    assert(format < FORMAT_COUNT);
    return outcome_bytes(answer->outcome, &formats[format], err);
}

const struct spool *answer_bytes_if_made(const struct answer *answer, size_t format) {
    assert(format < FORMAT_COUNT);
    return outcome_bytes_if_made(answer->outcome, &formats[format]);
}

void answer_write_errors(const struct answer *answer, struct buf *out) {
    outcome_write_errors(answer->outcome, out);
}

static json_t *milliseconds(double seconds) {
    return json_real(round(seconds * 1e6) / 1e3);
}

static json_t *operators_to_json(const struct answer *answer) {
    json_t *list = json_array();
    for (size_t i = 0; !answer->is_cached && i < answer->outcome->profile.operators.len; i++) {
        const struct operator_time *each = &answer->outcome->profile.operators.at[i];
        json_array_append_new(list, json_pack("{ss si so so}", "name", each->name, "depth", each->depth, "ms",
                                              milliseconds(each->seconds), "rows",
                                              each->rows < 0 ? json_null() : json_integer(each->rows)));
    }
    return list;
}

void answer_write_flame(const struct answer *answer, struct buf *out) {
    flame_write(answer, out);
}

void answer_write_plan(const struct answer *answer, struct buf *out) {
    json_t *plan = outcome_to_json(answer->outcome), *timings = json_object();
    json_object_set_new(plan, "cached", json_boolean(answer->is_cached));
    if (answer->as_of_ms) {
        struct arena *arena = arena_new();
        json_object_set_new(plan, "as_of", json_string(clock_format(arena, answer->as_of_ms)));
        arena_free(arena);
    }
    if (answer->outcome->failure)
        json_object_set_new(plan, "error", json_text(answer->outcome->failure->message));
    for (size_t i = 0; i < TIMING_COUNT; i++)
        json_object_set_new(timings, timing_names[i], milliseconds(answer->seconds[i]));
    json_object_set_new(timings, "total", milliseconds(answer->total_seconds));
    json_object_set_new(plan, "timings_ms", timings);
    json_object_set_new(plan, "operators", operators_to_json(answer));
    tidy_json_wide(out, plan);
    json_decref(plan);
}
