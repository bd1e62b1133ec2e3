/* Reading several columns in one pass. Values get codes as they come, and the codes are put in order at the end.
 * Codes and numbers start narrow, and are widened when one does not fit. */
#include "engine/exec/native/column.h"

#include "base/grid.h"
#include "base/text.h"
#include "engine/exec/native/coder.h"
#include "engine/measure/value_set.h"
#include "engine/sql/types.h"

#include <stdlib.h>
#include <string.h>

struct receiver {
    const struct column_spec *spec;
    struct loaded_column *column;
    struct coder coder;
    struct code_book *book; /* for bitmaps */
    bool has_failed;
};

struct reader {
    struct column_load load;
    struct receiver *receivers;
    size_t width, rows, done;
    bool is_counted; /* otherwise `rows` is only the room so far */
};

/* Integers are little-endian, as DuckDB requires, so a wider one has the same bytes, and then its sign's. */
static void widen(const struct reader *reader, struct loaded_column *column, size_t filled, size_t width,
                  bool is_signed) {
    size_t old = column->width;
    signed char *data = column->data = heap_resize(column->data, (reader->rows + BLOCK_ROWS) * width);
    for (size_t row = filled; row--;) {
        bool is_negative = is_signed && data[row * old + old - 1] < 0;
        memmove(data + row * width, data + row * old, old);
        memset(data + row * width + old, -is_negative, width - old);
    }
    memset(data + reader->rows * width, 0, BLOCK_ROWS * width);
    column->width = width;
}

static void take_codes(const struct reader *reader, struct receiver *receiver, duckdb_string_t *data,
                       const uint64_t *validity, idx_t count) {
    struct loaded_column *column = receiver->column;
    uint32_t code = 0;
    for (idx_t i = 0; i < count; i++) {
        if (!i || validity || memcmp(&data[i], &data[i - 1], sizeof *data) != 0) { /* sorted rows come in runs */
            struct cell value = {0};
            if (vector_has_value(validity, i))
                value.text = vector_text(data, i, &value.length);
            code = coder_first_code(&receiver->coder, value);
            if (code_width(receiver->coder.count) > column->width)
                widen(reader, column, reader->done + i, code_width(receiver->coder.count), false);
        }
        column_put_code(column, reader->done + i, code);
    }
}

static void note_absent(const struct reader *reader, struct loaded_column *column, size_t row) {
    if (!column->present)
        column->present = memset(arena_alloc(column->arena, reader->rows), 1, reader->rows);
    column->present[row] = 0;
    memset((char *)column->data + row * column->width, 0, column->width);
}

static void take_exact(const struct reader *reader, struct loaded_column *column, const packed_int128 *values,
                       const uint64_t *validity, idx_t count) {
    for (idx_t i = 0; i < count; i++) {
        size_t row = reader->done + i;
        int128 value = vector_has_value(validity, i) ? values[i] : 0;
        if (value != (int32_t)value && column->width < sizeof value &&
            (column->width == sizeof(int32_t) || value != (int64_t)value))
            widen(reader, column, row, value == (int64_t)value ? sizeof(int64_t) : sizeof value, true);
        if (column->width == sizeof(int32_t))
            ((int32_t *)column->data)[row] = (int32_t)value;
        else if (column->width == sizeof(int64_t))
            ((int64_t *)column->data)[row] = (int64_t)value;
        else
            ((int128 *)column->data)[row] = value;
    }
}

static void take_blobs(const struct reader *reader, struct receiver *receiver, void *data, const uint64_t *validity,
                       idx_t count) {
    struct cell *blobs = (struct cell *)receiver->column->data + reader->done;
    struct buf recoded = {0};
    for (idx_t i = 0; i < count && !receiver->has_failed; i++) {
        if (!vector_has_value(validity, i))
            continue;
        struct cell blob;
        blob.text = vector_text(data, i, &blob.length);
        if (receiver->book) {
            receiver->has_failed = cancel_fired(reader->load.call.cancel) ||
                                   !code_book_recode(receiver->book, blob.text, blob.length, &recoded);
            blob = (struct cell){recoded.bytes, recoded.len};
        }
        blobs[i] = (struct cell){arena_copy(receiver->column->arena, blob.text, blob.length), blob.length};
    }
    buf_free(&recoded);
}

static void take_vector(const struct reader *reader, struct receiver *receiver, duckdb_vector vector, idx_t count) {
    struct loaded_column *column = receiver->column;
    enum column_kind kind = receiver->spec->kind;
    void *data = duckdb_vector_get_data(vector);
    const uint64_t *validity = duckdb_vector_get_validity(vector);
    if (kind == COLUMN_CODES)
        take_codes(reader, receiver, data, validity, count);
    else if (kind == COLUMN_BLOBS || kind == COLUMN_BITMAPS)
        take_blobs(reader, receiver, data, validity, count);
    else if (kind == COLUMN_EXACT)
        take_exact(reader, column, data, validity, count);
    else
        memcpy((double *)column->data + reader->done, data, count * sizeof(double));
    for (idx_t i = 0; validity && (kind == COLUMN_EXACT || kind == COLUMN_REAL) && i < count; i++)
        if (!vector_has_value(validity, i))
            note_absent(reader, column, reader->done + i);
}

static void make_room(struct reader *reader, size_t rows) {
    for (size_t i = 0; i < reader->width; i++) {
        struct loaded_column *column = reader->receivers[i].column, before = *column;
        column_allocate(column, rows);
        memcpy(column->data, before.data, reader->done * column->width);
        free(before.data);
        if (before.present)
            column->present = memcpy(memset(arena_alloc(column->arena, rows), 1, rows), before.present, reader->done);
    }
    reader->rows = rows;
}

static bool take(void *context, duckdb_data_chunk chunk) {
    struct reader *reader = context;
    idx_t count = duckdb_data_chunk_get_size(chunk);
    size_t bytes = 0;
    if (count > reader->rows - reader->done && !reader->is_counted)
        make_room(reader, 2 * reader->done + count);
    if (count > reader->rows - reader->done)
        return fail(reader->load.call.err, EINVAL, "there are more rows than the cuboids have");
    for (size_t i = 0; i < reader->width; i++) {
        struct receiver *receiver = &reader->receivers[i];
        take_vector(reader, receiver, duckdb_data_chunk_get_vector(chunk, i), count);
        if (receiver->has_failed)
            return cancel_allows(reader->load.call.cancel, reader->load.call.err) &&
                   fail(reader->load.call.err, EINVAL, "its values are too many, or damaged");
        bytes += reader->rows * receiver->column->width + arena_size(receiver->column->arena) +
                 receiver->coder.room * (2 * sizeof(struct cell) + sizeof(int128));
    }
    reader->done += count;
    return bytes <= reader->load.most_bytes || fail(reader->load.call.err, EINVAL, "it takes too much memory");
}

static bool order_codes(const struct reader *reader, struct receiver *receiver) {
    struct loaded_column *column = receiver->column;
    const uint32_t *codes =
        coder_finish(&receiver->coder, reader->load.call, receiver->spec->type, &column->dictionary);
    for (size_t row = 0; codes && row < reader->done; row++)
        column_set_code(column, row, codes[column_code(column, row)]);
    return codes;
}

size_t columns_read(struct column_load load, struct column_source source, column_specs specs,
                    struct loaded_column **read) {
    static const size_t first_widths[] = {[COLUMN_CODES] = 1,
                                          [COLUMN_EXACT] = sizeof(int32_t),
                                          [COLUMN_REAL] = sizeof(double),
                                          [COLUMN_BLOBS] = sizeof(struct cell),
                                          [COLUMN_BITMAPS] = sizeof(struct cell)};
    struct arena *arena = load.call.arena;
    struct reader reader = {.load = load,
                            .receivers = NEW_ARRAY(arena, struct receiver, specs.len),
                            .width = specs.len,
                            .rows = source.rows == UNCOUNTED ? 0 : source.rows,
                            .is_counted = source.rows != UNCOUNTED};
    strings items = {0};
    for (size_t i = 0; i < specs.len; i++) {
        const struct column_spec *spec = specs.at[i];
        const char *types[] = {[COLUMN_CODES] = "VARCHAR",
                               [COLUMN_EXACT] = type_is_integer(spec->type)
                                                    ? "HUGEINT"
                                                    : arena_printf(arena, "DECIMAL(38,%d)", type_scale(spec->type)),
                               [COLUMN_REAL] = "DOUBLE",
                               [COLUMN_BLOBS] = "BLOB",
                               [COLUMN_BITMAPS] = "BLOB"};
        reader.receivers[i] = (struct receiver){.spec = spec, .column = read[i] = column_new(first_widths[spec->kind])};
        reader.receivers[i].book = spec->kind == COLUMN_BITMAPS ? code_book_new(load.most_book_bytes) : NULL;
        reader.receivers[i].coder.arena = read[i]->arena;
        column_allocate(read[i], reader.rows);
        PUSH(arena, items, CONCAT(arena, "CAST(", spec->sql, " AS ", types[spec->kind], ")"));
    }
    bool ok = db_stream(load.call, CONCAT(arena, "SELECT ", text_join(arena, items, ", "), " FROM ", source.from), take,
                        &reader) &&
              (reader.done == source.rows || !reader.is_counted ||
               fail(load.call.err, EIO, "a cuboid has fewer rows than the catalog says"));
    for (size_t i = 0; i < specs.len; i++) {
        struct receiver *receiver = &reader.receivers[i];
        read[i]->usable = ok && (specs.at[i]->kind != COLUMN_CODES || order_codes(&reader, receiver));
        if (!read[i]->usable) { /* it is remembered, so it should be small */
            column_release(read[i]);
            read[i] = column_new(1);
        }
        code_book_free(receiver->book);
        coder_free(&receiver->coder);
    }
    return reader.done;
}
