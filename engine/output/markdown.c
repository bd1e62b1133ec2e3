#include "engine/output/format.h"

#include "engine/sql/types.h"

#include <ctype.h>
#include <string.h>

static void add_cell(struct buf *out, struct cell cell) {
    buf_add(out, "| ");
    for (size_t i = 0; cell.text && i < cell.length; i++) {
        char c = cell.text[i];
        bool within_word = c == '_' && i && i + 1 < cell.length && isalnum((unsigned char)cell.text[i - 1]) &&
                           isalnum((unsigned char)cell.text[i + 1]);
        if (c && strchr("\\`*_[]<>|~&$", c) && !within_word)
            buf_byte(out, '\\');
        if (c == '\n')
            buf_add(out, "<br>");
        else if (c != '\r')
            buf_byte(out, c);
    }
    buf_byte(out, ' ');
}

bool encode_markdown(const struct result *result, struct spool *out, struct error *err) {
    EACH (column, result->columns)
        add_cell(&out->pending, (struct cell){column->name, strlen(column->name)});
    buf_add(&out->pending, "|\n");
    EACH (column, result->columns)
        buf_add(&out->pending, type_is_number(column->type) ? "|--:" : "|---");
    buf_add(&out->pending, "|\n");
    struct result_reader reader = result_read(result);
    bool ok = true;
    while (ok && result_next_row(&reader)) {
        for (size_t i = 0; i < result->columns.len; i++)
            add_cell(&out->pending, reader.cells[i]);
        buf_add(&out->pending, "|\n");
        ok = spool_drain(out, err);
    }
    return result_end_reading(&reader, err) && ok;
}
