/* CSV and TSV. */
#include "engine/output/format.h"

#include "engine/sql/types.h"

#include <ctype.h>
#include <string.h>

static const char *skip_digits(const char *at, const char *end) {
    while (at < end && isdigit((unsigned char)*at))
        at++;
    return at;
}

static bool is_signed_number(struct cell cell) {
    const char *end = cell.text + cell.length, *start = cell.text + 1, *at = skip_digits(start, end);
    bool has_point = at < end && *at == '.';
    at = has_point ? skip_digits(at + 1, end) : at;
    if (at == start + has_point)
        return false;
    if (at < end && (*at == 'e' || *at == 'E')) {
        start = at + 1 + (at + 1 < end && (at[1] == '+' || at[1] == '-'));
        return start < end && skip_digits(start, end) == end;
    }
    return at == end;
}

static bool would_run(struct cell cell) {
    if (!cell.length)
        return false;
    char first = cell.text[0];
    return first == '=' || first == '@' || first == '\t' || first == '\r' ||
           ((first == '+' || first == '-') && !is_signed_number(cell));
}

static void add_field(struct buf *out, struct cell cell, char delimiter, bool guards) {
    if (!cell.text)
        return;
    bool quoted = !cell.length;
    for (const char *c = cell.text; c < cell.text + cell.length; c++)
        if (*c <= ',') /* no delimiter, quote or line end is above that */
            quoted |= *c == delimiter || *c == '"' || *c == '\n' || *c == '\r';
    if (quoted)
        buf_byte(out, '"');
    if (guards && would_run(cell))
        buf_byte(out, '\'');
    for (const char *quote; quoted && (quote = memchr(cell.text, '"', cell.length));) {
        size_t through = (size_t)(quote - cell.text) + 1;
        buf_append(out, cell.text, through);
        buf_byte(out, '"');
        cell = (struct cell){quote + 1, cell.length - through};
    }
    buf_append(out, cell.text, cell.length);
    if (quoted)
        buf_byte(out, '"');
}

struct writer {
    struct encoder encoder;
    char delimiter;
    size_t width;
    bool *guards, *are_numbers; /* for each column */
};

static void end_field(const struct writer *writer, size_t i) {
    buf_byte(&writer->encoder.out->pending, (char)(i + 1 < writer->width ? writer->delimiter : '\n'));
}

static bool write_header(void *context, const struct row_header *header, struct error *err) {
    struct writer *writer = context;
    struct encoder encoder = writer->encoder;
    writer->width = header->columns.len;
    writer->guards = NEW_ARRAY(encoder.arena, bool, writer->width);
    writer->are_numbers = NEW_ARRAY(encoder.arena, bool, writer->width);
    for (size_t i = 0; i < writer->width; i++) {
        writer->are_numbers[i] = type_is_number(header->columns.at[i].type);
        add_field(&encoder.out->pending, cell_of(header->columns.at[i].name), writer->delimiter,
                  encoder.guards_formulas);
        end_field(writer, i);
        writer->guards[i] = encoder.guards_formulas && type_is_text(header->columns.at[i].type);
    }
    return true;
}

static bool write_row(void *context, struct row row, struct error *err) {
    const struct writer *writer = context;
    for (size_t i = 0; i < writer->width; i++) {
        if (writer->are_numbers[i])
            buf_append(&writer->encoder.out->pending, row.cells[i].text, row.cells[i].text ? row.cells[i].length : 0);
        else
            add_field(&writer->encoder.out->pending, row.cells[i], writer->delimiter, writer->guards[i]);
        end_field(writer, i);
    }
    return spool_drain(writer->encoder.out, err);
}

static struct row_sink delimited_sink(struct encoder encoder, char delimiter) {
    struct writer *writer = NEW(encoder.arena, struct writer);
    *writer = (struct writer){.encoder = encoder, .delimiter = delimiter};
    return (struct row_sink){.context = writer, .begin = write_header, .row = write_row};
}

struct row_sink csv_sink(struct encoder encoder) {
    return delimited_sink(encoder, ',');
}

/* Without a byte order mark, Excel reads CSV in the system's old code page. */
struct row_sink excel_csv_sink(struct encoder encoder) {
    buf_add(&encoder.out->pending, "\xEF\xBB\xBF");
    return delimited_sink(encoder, ',');
}

struct row_sink tsv_sink(struct encoder encoder) {
    return delimited_sink(encoder, '\t');
}
