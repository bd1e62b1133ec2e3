#include "engine/output/result.h"

#include "engine/sql/types.h"

#include <string.h>

enum { WINDOW_SIZE = 1 << 18, OFFERED_SIZE = 1 << 19 };
#define NULL_LENGTH UINT32_MAX

struct result_reader {
    const struct result *result;
    struct cell *cells, *json; /* of the current row */
    size_t spool_at, at;
    bool has_window; /* else all the cells are in memory, and stay where they are */
    struct buf window;
};

void result_set_columns(struct result *result, struct arena *arena, columns described) {
    columns *named = &result->header.columns;
    *named = (columns){0};
    EACH (column, described) {
        const char *name = arena_text(arena, column->name);
        for (int suffix = 1; columns_find(*named, name); suffix++)
            name = arena_printf(arena, "%s_%d", column->name, suffix);
        PUSH(arena, *named, (struct column){name, arena_text(arena, column->type)});
    }
}

void result_discard_rows(struct result *result) {
    spool_free(&result->cells);
    result->header.rows = 0;
    result->truncated = false;
}

void result_add_cell(struct result *result, struct cell cell) {
    uint32_t length = cell.text ? (uint32_t)cell.length : NULL_LENGTH;
    char *into = buf_extend(&result->cells.pending, sizeof length + (cell.text ? cell.length : 0));
    memcpy(into, &length, sizeof length);
    if (cell.text)
        memcpy(into + sizeof length, cell.text, cell.length);
}

bool result_check_size(const struct result *result, struct error *err) {
    /* Counted as CSV: a cell's length takes four bytes here, and its delimiter one there. */
    size_t overhead = result->header.rows * result->header.columns.len * (sizeof(uint32_t) - 1);
    return (double)(spool_size(&result->cells) - overhead) <= result->limits.most_mb * (1 << 20) ||
           result_fail_too_large(result, err);
}

bool result_fail_too_large(const struct result *result, struct error *err) {
    error_set(err, EFBIG, "the result is larger than the limit of %g MB", result->limits.most_mb);
    error_hint(err, "ask for less, or raise settings.max_result_mb in project.json");
    return false;
}

const char *result_cells_sql(struct arena *arena, const struct result *result, const char *query) {
    struct buf items = {.arena = arena}, names = {.arena = arena};
    for (size_t i = 0; i < result->header.columns.len; i++) {
        buf_printf(&names, "%sc%zu", i ? ", " : "", i);
        buf_printf(&items, "%sCAST(c%zu AS VARCHAR)", i ? ", " : "", i);
        if (type_is_nested(result->header.columns.at[i].type))
            buf_printf(&items, ", CAST(to_json(c%zu) AS VARCHAR)", i);
    }
    return arena_printf(arena, "SELECT %s FROM (%s\n) AS \"#result\"(%s)", items.bytes, query, names.bytes);
}

static bool take_cell(const struct buf *window, size_t *at, struct cell *cell) {
    uint32_t length;
    if (window->len - *at < sizeof length)
        return false;
    memcpy(&length, window->bytes + *at, sizeof length);
    size_t size = length == NULL_LENGTH ? 0 : length;
    if (window->len - *at - sizeof length < size)
        return false;
    *cell = (struct cell){length == NULL_LENGTH ? NULL : window->bytes + *at + sizeof length,
                          MAX(size, length == NULL_LENGTH)};
    *at += sizeof length + size;
    return true;
}

static bool take_row(struct result_reader *reader, const struct buf *window) {
    size_t at = reader->at;
    for (size_t i = 0; i < reader->result->header.columns.len; i++)
        if (!take_cell(window, &at, &reader->cells[i]) ||
            (reader->json[i].length && !take_cell(window, &at, &reader->json[i])))
            return false;
    reader->at = at;
    return true;
}

static bool slide_window(struct result_reader *reader) {
    struct buf *window = &reader->window;
    size_t kept = window->len - reader->at, wanted = MAX(kept, WINDOW_SIZE);
    if (kept)
        memmove(window->bytes, window->bytes + reader->at, kept);
    buf_truncate(window, kept);
    ptrdiff_t got = spool_read(&reader->result->cells, reader->spool_at, buf_extend(window, wanted), wanted);
    buf_truncate(window, kept + (size_t)MAX(got, 0));
    reader->spool_at += (size_t)MAX(got, 0);
    reader->at = 0;
    return got > 0;
}

struct result_reader *result_reader_open(const struct result *result) {
    size_t width = result->header.columns.len;
    struct result_reader *reader = heap_alloc(sizeof *reader + 2 * width * sizeof(struct cell));
    *reader = (struct result_reader){.result = result,
                                     .has_window = result->cells.spilled,
                                     .cells = (struct cell *)(reader + 1),
                                     .json = (struct cell *)(reader + 1) + width};
    for (size_t i = 0; i < width; i++) /* a length without text marks the nested ones */
        reader->json[i].length = type_is_nested(result->header.columns.at[i].type);
    return reader;
}

void result_offer_rows(struct result *result) {
    if (!result->early.offer || spool_size(&result->cells) < OFFERED_SIZE)
        return;
    if (!result->offered) {
        result->offered = result_reader_open(result);
        result->offered->has_window = true;
    }
    result->early.offer(result->early.context, &result->header, result->offered);
}

bool result_reader_next(struct result_reader *reader, struct row *row, struct error *err) {
    const struct spool *cells = &reader->result->cells;
    while (!take_row(reader, reader->has_window ? &reader->window : &cells->pending))
        if (!reader->has_window || !slide_window(reader))
            return fail(err, EIO, "cannot read the result back from %s", cells->folder);
    *row = (struct row){.cells = reader->cells, .json = reader->json};
    return true;
}

void result_reader_close(struct result_reader *reader) {
    if (reader)
        buf_free(&reader->window);
    free(reader);
}

bool result_deliver(const struct result *result, struct row_sink sink, struct error *err) {
    struct result_reader *reader = result_reader_open(result);
    struct row row;
    bool ok = sink.begin(sink.context, &result->header, err);
    for (size_t i = 0; ok && i < result->header.rows; i++)
        ok = result_reader_next(reader, &row, err) && sink.row(sink.context, row, err);
    result_reader_close(reader);
    return ok && (!sink.end || sink.end(sink.context, err));
}
