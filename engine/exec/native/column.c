#include "engine/exec/native/column.h"

#include "base/text.h"
#include "engine/plan/match.h"
#include "engine/sql/types.h"

#include <assert.h>
#include <string.h>
#include <time.h>
#include <xxhash.h>

enum domain domain_of(const char *type) {
    if (type_is_exact_number(type))
        return DOMAIN_NUMBER;
    if (type_is(type, KIND_DATE) || type_is(type, KIND_TIMESTAMP))
        return DOMAIN_TIME;
    return type_is(type, KIND_VARCHAR) ? DOMAIN_TEXT : DOMAIN_NONE;
}

static bool read_time(struct cell text, int128 *microseconds) {
    static const char pattern[] = "0000-00-00 00:00:00.000000";
    enum { DATE_END = 10, MINUTE_END = 16, SECOND_END = 19 };
    int parts[7] = {0}, part = 0;
    if (text.length >= sizeof pattern || (text.length != DATE_END && text.length != MINUTE_END &&
                                          text.length != SECOND_END && text.length <= SECOND_END + 1))
        return false;
    for (size_t i = 0; i + 1 < sizeof pattern; i++) {
        char c = (char)(i < text.length ? text.text[i] : pattern[i]);
        if (pattern[i] == '0' ? c < '0' || c > '9' : c != pattern[i])
            return false;
        if (pattern[i] == '0')
            parts[part] = parts[part] * 10 + c - '0';
        else
            part++;
    }
    struct tm written = {.tm_year = parts[0] - 1900,
                         .tm_mon = parts[1] - 1,
                         .tm_mday = parts[2],
                         .tm_hour = parts[3],
                         .tm_min = parts[4],
                         .tm_sec = parts[5]};
    *microseconds = (int128)timegm(&written) * 1000000 + parts[6];
    return parts[0] && written.tm_mon == parts[1] - 1 && written.tm_mday == parts[2] && parts[3] < 24 &&
           parts[4] < 60 && parts[5] < 60;
}

bool rank_read(enum domain domain, struct cell text, int128 *rank) {
    return domain == DOMAIN_NUMBER ? number_parse(text.text, text.length, RANK_SCALE, rank)
                                   : domain == DOMAIN_TIME && read_time(text, rank);
}

static void free_data(void *column) {
    free(((struct loaded_column *)column)->data);
}

struct loaded_column *column_new(size_t width) {
    struct arena *arena = arena_new();
    struct loaded_column *column = NEW(arena, struct loaded_column);
    *column = (struct loaded_column){.arena = arena, .starts.arena = arena, .width = width};
    arena_defer(arena, free_data, column);
    return column;
}

void column_allocate(struct loaded_column *column, size_t rows) {
    column->data = heap_alloc((rows + BLOCK_ROWS) * column->width); /* kernels read whole vectors */
    column->blocks = NEW_ARRAY(column->arena, struct code_range, rows / BLOCK_ROWS + 1);
}

size_t code_width(size_t distinct) {
    if (distinct <= UINT8_MAX)
        return sizeof(uint8_t);
    return distinct <= UINT16_MAX ? sizeof(uint16_t) : sizeof(uint32_t);
}

void column_set_code(struct loaded_column *column, size_t row, uint32_t code) {
    assert(code <= column->distinct);
    memcpy((char *)column->data + row * column->width, &code, column->width); /* little-endian, as DuckDB requires */
    struct code_range *block = &column->blocks[row / BLOCK_ROWS];
    if (row % BLOCK_ROWS == 0)
        *block = (struct code_range){code, code};
    else
        *block = (struct code_range){MIN(block->first, code), MAX(block->last, code)};
}

struct loader {
    struct loaded_column *column;
    enum column_kind kind;
    size_t rows, loaded;
    uint32_t *slots; /* a hash table of codes, each plus one */
    size_t slot_mask;
    struct error *err;
};

static bool same_text(struct cell a, struct cell b) {
    return a.length == b.length && memcmp(a.text, b.text, a.length) == 0;
}

static uint32_t *slot_for(const struct loader *loader, struct cell text) {
    size_t i = XXH3_64bits(text.text, text.length) & loader->slot_mask;
    while (loader->slots[i] && !same_text(loader->column->texts[loader->slots[i] - 1], text))
        i = (i + 1) & loader->slot_mask;
    return &loader->slots[i];
}

static bool load_dictionary(struct db_call call, const struct column_spec *spec, const char *from,
                            struct loader *loader) {
    struct loaded_column *column = loader->column;
    grid values;
    if (!db_texts(
            call,
            arena_printf(call.arena,
                         "SELECT CAST(v AS VARCHAR) FROM (SELECT DISTINCT %s AS v FROM %s) WHERE v NOT NULL ORDER BY v",
                         spec->sql, from),
            &values))
        return false;
    column->distinct = (uint32_t)values.len;
    column->width = code_width(values.len);
    column->texts = NEW_ARRAY(column->arena, struct cell, values.len);
    enum domain domain = domain_of(spec->type);
    column->ranks =
        domain == DOMAIN_NUMBER || domain == DOMAIN_TIME ? NEW_ARRAY(column->arena, int128, values.len + 1) : NULL;
    while (loader->slot_mask < 2 * values.len + 1)
        loader->slot_mask = 2 * loader->slot_mask + 1;
    loader->slots = NEW_ARRAY(call.arena, uint32_t, loader->slot_mask + 1);
    for (uint32_t code = 0; code < column->distinct; code++) {
        struct cell text = column->texts[code] =
            (struct cell){arena_text(column->arena, values.at[code][0]), strlen(values.at[code][0])};
        *slot_for(loader, text) = code + 1;
        if (column->ranks && !rank_read(domain, text, &column->ranks[code]))
            column->ranks = NULL;
    }
    return true;
}

static bool take_codes(struct loader *loader, void *data, const uint64_t *validity, idx_t count) {
    struct loaded_column *column = loader->column;
    uint32_t code = column->distinct;
    for (idx_t i = 0; i < count; i++) {
        size_t row = loader->loaded + i;
        struct cell text;
        if (!vector_has_value(validity, i)) {
            code = column->distinct;
        } else {
            text.text = vector_text(data, i, &text.length);
            if (code == column->distinct || !same_text(column->texts[code], text))
                code = *slot_for(loader, text) - 1;
        }
        if (code == UINT32_MAX)
            return fail(loader->err, EINVAL, "equal values are spelled in two ways");
        column_set_code(column, row, code);
    }
    return true;
}

static void take_numbers(struct loader *loader, const char *data, const uint64_t *validity, idx_t count) {
    struct loaded_column *column = loader->column;
    char *into = (char *)column->data + loader->loaded * column->width;
    memcpy(into, data, count * column->width);
    for (idx_t i = 0; validity && i < count; i++) {
        if (vector_has_value(validity, i))
            continue;
        if (!column->present)
            column->present = memset(arena_alloc(column->arena, loader->rows), 1, loader->rows);
        column->present[loader->loaded + i] = 0;
        memset(into + i * column->width, 0, column->width);
    }
}

static void take_blobs(struct loader *loader, void *data, const uint64_t *validity, idx_t count) {
    struct cell *blobs = (struct cell *)loader->column->data + loader->loaded;
    for (idx_t i = 0; i < count; i++) {
        const char *bytes = vector_has_value(validity, i) ? vector_text(data, i, &blobs[i].length) : NULL;
        blobs[i].text = bytes ? arena_copy(loader->column->arena, bytes, blobs[i].length) : NULL;
    }
}

static bool take(void *context, duckdb_data_chunk chunk) {
    struct loader *loader = context;
    duckdb_vector vector = duckdb_data_chunk_get_vector(chunk, 0);
    void *data = duckdb_vector_get_data(vector);
    const uint64_t *validity = duckdb_vector_get_validity(vector);
    idx_t count = duckdb_data_chunk_get_size(chunk);
    if (count > loader->rows - loader->loaded)
        return fail(loader->err, EIO, "a cuboid has more rows than the catalog says");
    if (loader->kind == COLUMN_CODES && !take_codes(loader, data, validity, count))
        return false;
    if (loader->kind == COLUMN_BLOBS)
        take_blobs(loader, data, validity, count);
    else if (loader->kind != COLUMN_CODES)
        take_numbers(loader, data, validity, count);
    loader->loaded += count;
    return true;
}

/* Exact sums are stored with 38 digits, and nearly always fit far fewer. */
static void narrow(struct loaded_column *column, size_t rows) {
    const int128 *wide = column->data;
    size_t width = sizeof(int32_t);
    for (size_t row = 0; row < rows && width < sizeof(int128); row++)
        if (wide[row] != (int32_t)wide[row])
            width = wide[row] == (int64_t)wide[row] ? sizeof(int64_t) : sizeof(int128);
    for (size_t row = 0; row < rows; row++)
        memmove((char *)column->data + row * width, &wide[row], width);
    column->width = width;
    column->data = heap_resize(column->data, rows * width);
}

static struct loaded_column *read_column(struct db_call call, const struct column_spec *spec, const char *select,
                                         stretches wanted) {
    struct loaded_column *column = column_new(spec->kind == COLUMN_REAL ? sizeof(double) : sizeof(int128));
    strings paths = {0};
    size_t rows = 0;
    EACH (stretch, wanted) {
        rows += stretch->end - stretch->start;
        EACH (path, stretch->paths)
            PUSH(call.arena, paths, *path);
    }
    const char *from = cuboids_relation(call.arena, select, paths);
    struct loader loader = {.column = column, .kind = spec->kind, .rows = rows, .err = call.err};
    const char *types[] = {[COLUMN_CODES] = "VARCHAR",
                           [COLUMN_EXACT] = arena_printf(call.arena, "DECIMAL(38,%d)", type_scale(spec->type)),
                           [COLUMN_REAL] = "DOUBLE",
                           [COLUMN_BLOBS] = "BLOB"};
    if (spec->kind != COLUMN_CODES || load_dictionary(call, spec, from, &loader)) {
        column_allocate(column, rows);
        column->usable =
            db_stream(call,
                      arena_printf(call.arena, "SELECT CAST(%s AS %s) FROM %s", spec->sql, types[spec->kind], from),
                      take, &loader) &&
            loader.loaded == rows;
    }
    if (column->usable && spec->kind == COLUMN_EXACT)
        narrow(column, rows);
    return column;
}

/* NULL if it must be read whole. */
static struct loaded_column *reuse(struct db_call call, const struct column_spec *spec,
                                   const struct cuboid_table *table, const struct loaded_column *earlier) {
    stretches lacking = {0};
    EACH (stretch, table->stretches)
        if (!map_get(&earlier->starts, stretch->content))
            PUSH(call.arena, lacking, *stretch);
    if (lacking.len == table->stretches.len)
        return NULL;
    struct loaded_column *added =
        lacking.len ? read_column(call, spec, table->select, lacking) : column_new(earlier->width);
    struct loaded_column *column = added->usable || !lacking.len ? column_splice(spec, table, earlier, added) : NULL;
    column_release(added);
    return column;
}

struct loaded_column *column_load(struct db_call call, const struct column_spec *spec, const struct cuboid_table *table,
                                  const struct loaded_column *earlier) {
    call.arena = arena_new();
    struct loaded_column *column = earlier && earlier->usable ? reuse(call, spec, table, earlier) : NULL;
    if (!column)
        column = read_column(call, spec, table->select, table->stretches);
    arena_free(call.arena);
    struct arena *arena = column->arena;
    column->content = arena_text(arena, table->content);
    EACH (stretch, table->stretches)
        map_put(&column->starts, arena_text(arena, stretch->content),
                arena_copy(arena, &stretch->start, sizeof stretch->start));
    column->bytes = arena_size(arena) + (column->data ? table->rows * column->width : 0);
    return column;
}

void column_retain(void *column) {
    arena_retain(((struct loaded_column *)column)->arena);
}

void column_release(void *column) {
    arena_free(column ? ((struct loaded_column *)column)->arena : NULL);
}
