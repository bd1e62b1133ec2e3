/* A column over an index's cuboids after a build, from the one before it and the cuboids that the build added. */
#include "engine/exec/native/column.h"

#include <string.h>

/* One of the two columns that the rows come from. */
struct origin {
    const struct loaded_column *column;
    uint32_t *codes; /* for each of its own: whether a row keeps it, and later its new code */
};

/* Rows that stay together. */
struct piece {
    struct origin *origin;
    size_t from, to, rows;
};
typedef VEC(struct piece) pieces;

static pieces find_pieces(struct arena *arena, const struct cuboid_table *table, struct origin *earlier,
                          struct origin *added) {
    pieces all = {0};
    size_t added_rows = 0;
    EACH (stretch, table->stretches) {
        const size_t *start = map_get(&earlier->column->starts, stretch->content);
        size_t rows = stretch->end - stretch->start;
        PUSH(arena, all,
             (struct piece){.origin = start ? earlier : added,
                            .from = start ? *start : added_rows,
                            .to = stretch->start,
                            .rows = rows});
        added_rows += start ? 0 : rows;
    }
    return all;
}

/* Both dictionaries are in DuckDB's order. Where that is not known here, the added values must all be among the earlier
 * ones, which then come first until one is equal. */
static int compare_values(enum domain domain, const struct loaded_column *a, uint32_t x, const struct loaded_column *b,
                          uint32_t y) {
    int order = cell_compare(a->dictionary.texts[x], b->dictionary.texts[y]);
    if (!order || domain == DOMAIN_TEXT)
        return order;
    return domain != DOMAIN_NONE && a->dictionary.ranks[x] > b->dictionary.ranks[y] ? 1 : -1;
}

static void add_value(struct loaded_column *column, const struct loaded_column *origin, uint32_t code) {
    struct cell text = origin->dictionary.texts[code];
    column->dictionary.texts[column->dictionary.distinct] =
        (struct cell){arena_slice(column->arena, text.text, text.length), text.length};
    if (column->dictionary.ranks)
        column->dictionary.ranks[column->dictionary.distinct] = origin->dictionary.ranks[code];
    column->dictionary.distinct++;
}

static bool merge_dictionaries(struct loaded_column *column, enum domain domain, struct origin *earlier,
                               struct origin *added) {
    const struct loaded_column *a = earlier->column, *b = added->column;
    size_t most = (size_t)a->dictionary.distinct + b->dictionary.distinct;
    bool has_ranks = a->dictionary.ranks && (b->dictionary.ranks || !b->dictionary.distinct);
    if (domain != DOMAIN_TEXT && !has_ranks)
        domain = DOMAIN_NONE;
    column->dictionary.texts = NEW_ARRAY(column->arena, struct cell, most);
    column->dictionary.ranks = has_ranks ? NEW_ARRAY(column->arena, int128, most + 1) : NULL;
    for (uint32_t x = 0, y = 0; x < a->dictionary.distinct || y < b->dictionary.distinct;) {
        if (x == a->dictionary.distinct && domain == DOMAIN_NONE)
            return false;
        int order = x == a->dictionary.distinct ? 1 : -1;
        if (x < a->dictionary.distinct && y < b->dictionary.distinct)
            order = compare_values(domain, a, x, b, y);
        uint32_t code = column->dictionary.distinct;
        if (order >= 0)
            add_value(column, b, y);
        else if (earlier->codes[x])
            add_value(column, a, x);
        if (order <= 0)
            earlier->codes[x++] = code;
        if (order >= 0)
            added->codes[y++] = code;
    }
    earlier->codes[a->dictionary.distinct] = added->codes[b->dictionary.distinct] =
        column->dictionary.distinct; /* NULL's */
    column->width = code_width(column->dictionary.distinct);
    return true;
}

static void mark_kept_codes(pieces all) {
    EACH (piece, all)
        for (size_t i = 0; i < piece->rows; i++)
            piece->origin->codes[column_code(piece->origin->column, piece->from + i)] = true;
}

static void copy_codes(struct loaded_column *column, struct piece piece) {
    for (size_t i = 0; i < piece.rows; i++)
        column_set_code(column, piece.to + i, piece.origin->codes[column_code(piece.origin->column, piece.from + i)]);
}

static void copy_blobs(struct loaded_column *column, struct piece piece) {
    const struct cell *from = (const struct cell *)piece.origin->column->data + piece.from;
    struct cell *into = (struct cell *)column->data + piece.to;
    for (size_t i = 0; i < piece.rows; i++)
        if (from[i].text)
            into[i] = (struct cell){arena_copy(column->arena, from[i].text, from[i].length), from[i].length};
}

/* Integers are little-endian, so a wider one has the same bytes, and then its sign's. */
static void copy_numbers(struct loaded_column *column, struct piece piece) {
    const struct loaded_column *origin = piece.origin->column;
    const signed char *from = (const signed char *)origin->data + piece.from * origin->width;
    char *into = (char *)column->data + piece.to * column->width;
    if (origin->width == column->width)
        memcpy(into, from, piece.rows * column->width);
    for (size_t i = 0; origin->width < column->width && i < piece.rows;
         i++, from += origin->width, into += column->width) {
        memset(into, from[origin->width - 1] < 0 ? -1 : 0, column->width);
        memcpy(into, from, origin->width);
    }
    if (origin->present)
        memcpy(column->present + piece.to, origin->present + piece.from, piece.rows);
}

static void copy_rows(struct loaded_column *column, enum column_kind kind, pieces all, size_t rows) {
    column_allocate(column, rows);
    EACH (piece, all) {
        if (piece->origin->column->present && !column->present)
            column->present = memset(arena_alloc(column->arena, rows), 1, rows);
        if (kind == COLUMN_CODES)
            copy_codes(column, *piece);
        else if (kind == COLUMN_BLOBS)
            copy_blobs(column, *piece);
        else
            copy_numbers(column, *piece);
    }
}

struct loaded_column *column_splice(const struct column_spec *spec, const struct cuboid_table *table,
                                    const struct loaded_column *earlier, const struct loaded_column *added) {
    struct arena *arena = arena_new();
    struct origin old = {.column = earlier, .codes = NEW_ARRAY(arena, uint32_t, earlier->dictionary.distinct + 1)},
                  fresh = {.column = added, .codes = NEW_ARRAY(arena, uint32_t, added->dictionary.distinct + 1)};
    pieces all = find_pieces(arena, table, &old, &fresh);
    struct loaded_column *column = column_new(MAX(earlier->width, added->width));
    if (spec->kind == COLUMN_CODES)
        mark_kept_codes(all);
    column->usable = spec->kind != COLUMN_CODES || merge_dictionaries(column, domain_of(spec->type), &old, &fresh);
    if (column->usable)
        copy_rows(column, spec->kind, all, table->rows);
    arena_free(arena);
    if (column->usable)
        return column;
    column_release(column);
    return NULL;
}
