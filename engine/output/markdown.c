/* Markdown tables. */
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

struct writer {
    struct spool *out;
    size_t width;
};

static bool write_header(void *context, const struct row_header *header, struct error *err) {
    struct writer *writer = context;
    struct buf *text = &writer->out->pending;
    writer->width = header->columns.len;
    EACH (column, header->columns)
        add_cell(text, cell_of(column->name));
    buf_add(text, "|\n");
    EACH (column, header->columns)
        buf_add(text, type_is_number(column->type) ? "|--:" : "|---");
    buf_add(text, "|\n");
    return true;
}

static bool write_row(void *context, struct row row, struct error *err) {
    const struct writer *writer = context;
    for (size_t i = 0; i < writer->width; i++)
        add_cell(&writer->out->pending, row.cells[i]);
    buf_add(&writer->out->pending, "|\n");
    return spool_drain(writer->out, err);
}

struct row_sink markdown_sink(struct encoder encoder) {
    struct writer *writer = NEW(encoder.arena, struct writer);
    writer->out = encoder.out;
    return (struct row_sink){.context = writer, .begin = write_header, .row = write_row};
}
