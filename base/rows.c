#include "base/rows.h"

#include "base/text.h"

#include <string.h>

const struct column *columns_find(columns list, const char *name) {
    EACH (column, list)
        if (name_equal(column->name, name))
            return column;
    return NULL;
}

bool columns_equal(columns a, columns b) {
    for (size_t i = 0; a.len == b.len && i < a.len; i++)
        if (!text_equal(a.at[i].name, b.at[i].name) || !text_equal(a.at[i].type, b.at[i].type))
            return false;
    return a.len == b.len;
}

columns columns_copy(struct arena *arena, columns list) {
    columns copy = {0};
    EACH (column, list)
        PUSH(arena, copy,
             (struct column){.name = arena_text(arena, column->name), .type = arena_text(arena, column->type)});
    return copy;
}

strings column_names(struct arena *arena, columns list) {
    strings names = {0};
    EACH (column, list)
        PUSH(arena, names, column->name);
    return names;
}

struct cell cell_of(const char *text) {
    return (struct cell){.text = text, .length = text ? strlen(text) : 0};
}

bool rows_deliver(columns list, grid rows, struct row_sink sink, struct error *err) {
    struct row_header header = {.columns = list, .rows = rows.len, .time_zone = "UTC"};
    struct cell *cells = heap_alloc(2 * list.len * sizeof *cells);
    bool ok = sink.begin(sink.context, &header, err);
    for (size_t row = 0; ok && row < rows.len; row++) {
        for (size_t i = 0; i < list.len; i++)
            cells[i] = cell_of(rows.at[row][i]);
        ok = sink.row(sink.context, (struct row){.cells = cells, .json = cells + list.len}, err);
    }
    free(cells);
    return ok && (!sink.end || sink.end(sink.context, err));
}
