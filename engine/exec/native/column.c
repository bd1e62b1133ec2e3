#include "engine/exec/native/column.h"

#include "base/text.h"
#include "engine/duck/given_rows.h"
#include "engine/plan/match.h"
#include "engine/sql/print.h"

#include <stdlib.h>
#include <string.h>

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

/* A join may change the order of the rows. */
const char *column_join_lookups(struct arena *arena, const char *from, const struct cuboid_table *table) {
    return CONCAT(arena, "(SELECT *, row_number() OVER () AS \"#place\" FROM ", from, ") AS ",
                  print_relation(arena, CUBE), table->joins, " ORDER BY \"#place\"");
}

static struct column_source source_of(struct column_load load, stretches wanted, bool is_joined) {
    struct arena *arena = load.call.arena;
    strings paths = {0};
    size_t rows = 0;
    EACH (stretch, wanted) {
        rows += stretch->end - stretch->start;
        EACH (path, stretch->paths)
            PUSH(arena, paths, *path);
    }
    const char *from = cuboids_relation(arena, load.table->select, paths);
    return (struct column_source){.from = is_joined ? column_join_lookups(arena, from, load.table) : from,
                                  .rows = rows};
}

static struct loaded_column *finish(struct loaded_column *column, const struct cuboid_table *table) {
    struct arena *arena = column->arena;
    column->content = arena_text(arena, table->content);
    EACH (stretch, table->stretches)
        map_put(&column->starts, arena_text(arena, stretch->content),
                arena_copy(arena, &stretch->start, sizeof stretch->start));
    column->bytes = arena_size(arena) + (column->data ? table->rows * column->width : 0);
    return column;
}

void columns_load(struct column_load load, column_specs specs, struct loaded_column **loaded) {
    bool is_joined = false;
    load.call.arena = arena_new();
    EACH (spec, specs)
        is_joined |= (*spec)->is_joined;
    columns_read(load, source_of(load, load.table->stretches, is_joined), specs, loaded);
    for (size_t i = 0; i < specs.len; i++)
        finish(loaded[i], load.table);
    arena_free(load.call.arena);
}

struct loaded_column *column_update(struct column_load load, const struct column_spec *spec,
                                    const struct loaded_column *earlier) {
    column_specs only = {.at = &spec, .len = 1};
    struct loaded_column *added = NULL, *column = NULL;
    stretches lacking = {0};
    load.call.arena = arena_new();
    EACH (stretch, load.table->stretches)
        if (!map_get(&earlier->starts, stretch->content))
            PUSH(load.call.arena, lacking, *stretch);
    if (!lacking.len)
        added = column_new(earlier->width);
    else if (lacking.len < load.table->stretches.len)
        columns_read(load, source_of(load, lacking, spec->is_joined), only, &added);
    if (added && (added->usable || !lacking.len))
        column = column_splice(spec, load.table, earlier, added);
    column_release(added);
    arena_free(load.call.arena);
    if (column)
        return finish(column, load.table);
    columns_load(load, only, &column);
    return column;
}

struct loaded_column *column_derive(struct column_load load, const struct column_spec *spec,
                                    const struct column_spec *basis_spec, const struct loaded_column *basis) {
    struct arena *arena = load.call.arena = arena_new();
    size_t count = basis->dictionary.distinct, rows = load.table->rows;
    struct cell *values = NEW_ARRAY(arena, struct cell, count + 1);
    bool has_null = false;
    for (size_t i = 0; i < count; i++)
        values[i] = basis->dictionary.texts[i];
    for (size_t block = 0; block * BLOCK_ROWS < rows; block++)
        has_null |= basis->blocks[block].last == count;
    load.call.given = &(struct given_rows){.width = 1, .count = count + has_null, .cells = values};
    const char *from = CONCAT(arena, "(SELECT CAST(c0 AS ", basis_spec->type, ") AS ", strchr(basis_spec->sql, '.') + 1,
                              " FROM ", given_rows_sql(arena, 0), ") AS ", print_relation(arena, CUBE));
    struct loaded_column *column;
    columns_read(load, (struct column_source){.from = from, .rows = count + has_null},
                 (column_specs){.at = &spec, .len = 1}, &column);
    if (column->usable) {
        struct loaded_column by_value = *column;
        column_allocate(column, rows);
        for (size_t row = 0; row < rows; row++)
            column_set_code(column, row, column_code(&by_value, column_code(basis, row)));
        free(by_value.data);
    }
    arena_free(arena);
    return finish(column, load.table);
}

void column_retain(void *column) {
    arena_retain(((struct loaded_column *)column)->arena);
}

void column_release(void *column) {
    arena_free(column ? ((struct loaded_column *)column)->arena : NULL);
}
