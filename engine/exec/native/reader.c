/* Reading several columns in one pass. Values get codes as they come, and the codes are put in order at the end.
 * Codes and numbers start narrow, and are widened when one does not fit. */
#include "engine/exec/native/column.h"

#include "base/grid.h"
#include "base/text.h"
#include "engine/duck/given_rows.h"
#include "engine/measure/value_set.h"
#include "engine/sql/types.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

struct receiver {
    const struct column_spec *spec;
    struct loaded_column *column;
    struct cell *values; /* by their first codes; NULL is one too. On the heap, as the next */
    uint32_t *slots;     /* a hash table of those codes, each plus one */
    size_t count, room;
    struct code_book *book; /* for bitmaps */
    bool has_failed;
};

struct reader {
    struct column_load load;
    struct receiver *receivers;
    size_t width, rows, done;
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

static bool same_value(struct cell a, struct cell b) {
    return a.text && b.text ? a.length == b.length && memcmp(a.text, b.text, a.length) == 0 : a.text == b.text;
}

static uint32_t *slot_for(const struct receiver *receiver, struct cell value) {
    size_t mask = 2 * receiver->room - 1, i = XXH3_64bits(value.text, value.length) & mask;
    while (receiver->slots[i] && !same_value(receiver->values[receiver->slots[i] - 1], value))
        i = (i + 1) & mask;
    return &receiver->slots[i];
}

static uint32_t first_code_of(struct receiver *receiver, struct cell value) {
    if (receiver->count == receiver->room) {
        receiver->room = MAX(2 * receiver->room, 64);
        receiver->values = heap_resize(receiver->values, receiver->room * sizeof *receiver->values);
        free(receiver->slots);
        receiver->slots = heap_alloc(2 * receiver->room * sizeof *receiver->slots);
        for (size_t i = 0; i < receiver->count; i++)
            *slot_for(receiver, receiver->values[i]) = (uint32_t)i + 1;
    }
    uint32_t *slot = slot_for(receiver, value);
    if (!*slot) {
        value.text = value.text ? arena_slice(receiver->column->arena, value.text, value.length) : NULL;
        receiver->values[receiver->count] = value;
        *slot = (uint32_t)++receiver->count;
    }
    return *slot - 1;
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
            code = first_code_of(receiver, value);
            if (code_width(receiver->count) > column->width)
                widen(reader, column, reader->done + i, code_width(receiver->count), false);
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

static bool take(void *context, duckdb_data_chunk chunk) {
    struct reader *reader = context;
    idx_t count = duckdb_data_chunk_get_size(chunk);
    size_t bytes = 0;
    if (count > reader->rows - reader->done)
        return fail(reader->load.call.err, EINVAL, "there are more rows than the cuboids have");
    for (size_t i = 0; i < reader->width; i++) {
        struct receiver *receiver = &reader->receivers[i];
        take_vector(reader, receiver, duckdb_data_chunk_get_vector(chunk, i), count);
        if (receiver->has_failed)
            return cancel_allows(reader->load.call.cancel, reader->load.call.err) &&
                   fail(reader->load.call.err, EINVAL, "its values are too many, or damaged");
        bytes += reader->rows * receiver->column->width + arena_size(receiver->column->arena) +
                 receiver->room * (2 * sizeof(struct cell) + sizeof(int128));
    }
    reader->done += count;
    return bytes <= reader->load.most_bytes || fail(reader->load.call.err, EINVAL, "it takes too much memory");
}

struct ordering_by {
    const struct cell *values;
    const int128 *ranks; /* or NULL */
};

static int compare_codes(const void *left, const void *right, void *context) {
    const struct ordering_by *by = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return by->ranks ? (by->ranks[a] > by->ranks[b]) - (by->ranks[a] < by->ranks[b])
                     : cell_compare(by->values[a], by->values[b]);
}

static bool order_by_duckdb(struct db_call call, const struct receiver *receiver, uint32_t *order, size_t count) {
    grid sorted;
    call.given = &(struct given_rows){.width = 1, .count = receiver->count, .cells = receiver->values};
    if (!db_texts(call,
                  CONCAT(call.arena, "SELECT min(c0) FROM (SELECT c0, CAST(c0 AS ", receiver->spec->type,
                         ") AS v FROM ", given_rows_sql(call.arena, 0), ") WHERE c0 NOT NULL GROUP BY v ORDER BY v"),
                  &sorted))
        return false;
    for (size_t i = 0; sorted.len == count && i < count; i++)
        order[i] = *slot_for(receiver, cell_of(sorted.at[i][0])) - 1;
    return sorted.len == count || fail(call.err, EINVAL, "equal values are spelled in two ways");
}

static bool order_codes(const struct reader *reader, const struct receiver *receiver) {
    struct arena *arena = reader->load.call.arena;
    struct loaded_column *column = receiver->column;
    struct dictionary *dictionary = &column->dictionary;
    enum domain domain = domain_of(receiver->spec->type);
    uint32_t *order = NEW_ARRAY(arena, uint32_t, receiver->count), *codes = NEW_ARRAY(arena, uint32_t, receiver->count);
    int128 *ranks =
        domain == DOMAIN_NUMBER || domain == DOMAIN_TIME ? NEW_ARRAY(arena, int128, receiver->count + 1) : NULL;
    for (uint32_t i = 0; i < receiver->count; i++) {
        if (receiver->values[i].text)
            order[dictionary->distinct++] = i;
        if (receiver->values[i].text && ranks && !rank_read(domain, receiver->values[i], &ranks[i]))
            ranks = NULL;
    }
    if (ranks || domain == DOMAIN_TEXT)
        qsort_r(order, dictionary->distinct, sizeof *order, compare_codes,
                &(struct ordering_by){.values = receiver->values, .ranks = ranks});
    else if (!order_by_duckdb(reader->load.call, receiver, order, dictionary->distinct))
        return false;
    dictionary->texts = NEW_ARRAY(column->arena, struct cell, dictionary->distinct);
    dictionary->ranks = ranks ? NEW_ARRAY(column->arena, int128, dictionary->distinct + 1) : NULL;
    for (size_t i = 0; i < receiver->count; i++)
        codes[i] = dictionary->distinct;
    for (uint32_t code = 0; code < dictionary->distinct; code++) {
        codes[order[code]] = code;
        dictionary->texts[code] = receiver->values[order[code]];
        if (ranks)
            dictionary->ranks[code] = ranks[order[code]];
    }
    for (size_t row = 0; row < reader->rows; row++)
        column_set_code(column, row, codes[column_code(column, row)]);
    return true;
}

void columns_read(struct column_load load, struct column_source source, column_specs specs,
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
                            .rows = source.rows};
    strings items = {0};
    for (size_t i = 0; i < specs.len; i++) {
        const struct column_spec *spec = specs.at[i];
        const char *types[] = {[COLUMN_CODES] = "VARCHAR",
                               [COLUMN_EXACT] = arena_printf(arena, "DECIMAL(38,%d)", type_scale(spec->type)),
                               [COLUMN_REAL] = "DOUBLE",
                               [COLUMN_BLOBS] = "BLOB",
                               [COLUMN_BITMAPS] = "BLOB"};
        reader.receivers[i] = (struct receiver){.spec = spec, .column = read[i] = column_new(first_widths[spec->kind])};
        reader.receivers[i].book = spec->kind == COLUMN_BITMAPS ? code_book_new(load.most_book_bytes) : NULL;
        column_allocate(read[i], source.rows);
        PUSH(arena, items, CONCAT(arena, "CAST(", spec->sql, " AS ", types[spec->kind], ")"));
    }
    bool ok = db_stream(load.call, CONCAT(arena, "SELECT ", text_join(arena, items, ", "), " FROM ", source.from), take,
                        &reader) &&
              (reader.done == source.rows || fail(load.call.err, EIO, "a cuboid has fewer rows than the catalog says"));
    for (size_t i = 0; i < specs.len; i++) {
        struct receiver *receiver = &reader.receivers[i];
        read[i]->usable = ok && (specs.at[i]->kind != COLUMN_CODES || order_codes(&reader, receiver));
        if (!read[i]->usable) { /* it is remembered, so it should be small */
            column_release(read[i]);
            read[i] = column_new(1);
        }
        code_book_free(receiver->book);
        free(receiver->values);
        free(receiver->slots);
    }
}
