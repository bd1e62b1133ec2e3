#include "engine/query/answer.h"

#include "base/text.h"

#include <math.h>
#include <string.h>

const char *const timing_names[TIMING_COUNT] = {"parse", "bind", "plan", "execute", "encode"};

struct answer *answer_new(const char *scratch_folder) {
    struct arena *arena = arena_new();
    struct answer *answer = NEW(arena, struct answer);
    answer->references = 1;
    answer->arena = arena;
    answer->result.cells.folder = scratch_folder;
    answer->explanation = answer->indexes = answer->scanned = "";
    pthread_mutex_init(&answer->lock, NULL);
    return answer;
}

struct answer *answer_retain(struct answer *answer) {
    answer->references++;
    return answer;
}

void answer_release(struct answer *answer) {
    if (!answer || --answer->references)
        return;
    answer_release(answer->original);
    spool_free(&answer->result.cells);
    for (size_t i = 0; i < FORMAT_COUNT; i++)
        spool_free(&answer->encodings[i].bytes);
    arena_free(answer->arena);
}

void answer_discard_rows(struct answer *answer) {
    spool_free(&answer->result.cells);
    answer->result.rows = 0;
    answer->truncated = false;
}

void answer_fail(struct answer *answer, const struct error *err) {
    answer->failure = arena_copy(answer->arena, err, sizeof *err);
    answer_discard_rows(answer);
}

void answer_set_columns(struct answer *answer, columns described) {
    struct arena *arena = answer->arena;
    columns *named = &answer->result.columns;
    *named = (columns){0};
    EACH (column, described) {
        const char *name = arena_text(arena, column->name);
        for (int suffix = 1; columns_find(*named, name); suffix++)
            name = arena_printf(arena, "%s_%d", column->name, suffix);
        PUSH(arena, *named, (struct column){name, arena_text(arena, column->type)});
    }
}

const struct spool *answer_bytes(struct answer *answer, const struct format *format, struct error *err) {
    if (answer->original)
        return answer_bytes(answer->original, format, err);
    if (answer->failure) {
        *err = *answer->failure;
        return NULL;
    }
    struct encoding *encoding = &answer->encodings[format - formats];
    pthread_mutex_lock(&answer->lock);
    if (!encoding->made) {
        encoding->bytes.folder = answer->result.cells.folder;
        encoding->bytes.limit = (size_t)fmin(answer->result.most_mb * (1 << 20), (double)INT64_MAX);
        encoding->made = format->encode(&answer->result, &encoding->bytes, err);
        if (!encoding->made) {
            if (spool_size(&encoding->bytes) > encoding->bytes.limit)
                result_fail_too_large(&answer->result, err);
            spool_free(&encoding->bytes);
            error_prefix(err, ".%s", format->suffix);
            encoding->problem = encoding->problem ? encoding->problem : NEW(answer->arena, struct error);
            *encoding->problem = *err;
        }
    }
    pthread_mutex_unlock(&answer->lock);
    return encoding->made ? &encoding->bytes : NULL;
}

const struct spool *answer_bytes_if_made(struct answer *answer, const struct format *format) {
    const struct encoding *encoding = &(answer->original ? answer->original : answer)->encodings[format - formats];
    return encoding->made ? &encoding->bytes : NULL;
}

static void add_text(struct buf *out, const char *before, const char *text) {
    buf_add(out, before);
    if (text)
        json_add_text(out, (struct cell){text, strlen(text)});
    else
        buf_add(out, "null");
}

void answer_write_explanation(const struct answer *answer, struct buf *out) {
    if (answer->explain)
        answer->explain(answer->explanation, out);
    else
        buf_add(out, answer->explanation);
}

void answer_write_plan(const struct answer *answer, struct buf *out) {
    const struct answer *run = answer->original ? answer->original : answer;
    add_text(out, "{\n  \"route\": ", run->route);
    buf_add(out, ",\n");
    answer_write_explanation(run, out);
    buf_add(out, "  \"columns\": [");
    EACH (column, run->result.columns) {
        add_text(out, column == run->result.columns.at ? "\n    {\"name\": " : ",\n    {\"name\": ", column->name);
        add_text(out, ", \"type\": ", column->type);
        buf_add(out, "}");
    }
    buf_printf(out, "\n  ],\n  \"rows\": %zu,\n  \"truncated\": %s,\n", run->result.rows,
               run->truncated ? "true" : "false");
    add_text(out, "  \"engine\": ", run->engine);
    buf_printf(out, ",\n  \"cached\": %s,\n", answer->original ? "true" : "false");
    if (run->failure)
        add_text(out, "  \"error\": ", run->failure->message);
    buf_add(out, run->failure ? ",\n  \"timings_ms\": {" : "  \"timings_ms\": {");
    for (size_t i = 0; i < TIMING_COUNT; i++)
        buf_printf(out, "\"%s\": %.3f, ", timing_names[i], answer->seconds[i] * 1000);
    buf_printf(out, "\"total\": %.3f}\n}\n", answer->total_seconds * 1000);
}

void answer_write_error(struct answer *answer, struct buf *out) {
    answer = answer->original ? answer->original : answer;
    if (answer->failure)
        error_describe(answer->failure, out);
    pthread_mutex_lock(&answer->lock);
    for (size_t i = 0; i < FORMAT_COUNT; i++)
        if (answer->encodings[i].problem && !answer->encodings[i].made)
            error_describe(answer->encodings[i].problem, out);
    pthread_mutex_unlock(&answer->lock);
}
