/* JSON and JSON Lines. Numbers are written from their text, so that they keep every digit. */
#include "engine/output/format.h"

#include "base/text.h"
#include "engine/sql/types.h"

#include <ctype.h>
#include <string.h>

enum spelling { AS_STRING, AS_NUMBER, AS_IS };

static void add_text(struct buf *out, struct cell text) {
    buf_byte(out, '"');
    for (const char *c = text.text; c < text.text + text.length; c++) {
        if (*c == '"' || *c == '\\')
            buf_byte(out, '\\');
        if (*c == '\n')
            buf_add(out, "\\n");
        else if ((unsigned char)*c < ' ')
            buf_printf(out, "\\u%04x", *c);
        else
            buf_byte(out, *c);
    }
    buf_byte(out, '"');
}

/* DuckDB's to_json() leaves NaN and the infinities bare. Gives the length of one that starts here, or 0. */
static size_t add_bare_word(struct buf *out, const char *at, const char *end) {
    static const char *const words[][2] = {{"NaN", "\"nan\""}, {"Infinity", "\"inf\""}, {"-Infinity", "\"-inf\""}};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        size_t length = strlen(words[i][0]);
        if (*at == words[i][0][0] && length <= (size_t)(end - at) && memcmp(at, words[i][0], length) == 0) {
            buf_add(out, words[i][1]);
            return length;
        }
    }
    return 0;
}

static void add_nested(struct buf *out, struct cell json) {
    const char *end = json.text + json.length;
    bool in_string = false;
    for (const char *c = json.text; c < end;) {
        size_t length = in_string ? 0 : add_bare_word(out, c, end);
        if (!length) {
            length = in_string && *c == '\\' && c + 1 < end ? 2 : 1;
            buf_append(out, c, length);
        }
        in_string ^= *c == '"';
        c += length;
    }
}

static void add_value(struct buf *out, struct cell cell, enum spelling spelling) {
    size_t sign = cell.length && cell.text[0] == '-';
    if (spelling == AS_STRING || (spelling == AS_NUMBER && isalpha((unsigned char)cell.text[sign]))) {
        add_text(out, cell);
        return;
    }
    buf_append(out, cell.text, sign);
    if (spelling == AS_NUMBER && cell.text[sign] == '.')
        buf_byte(out, '0');
    buf_append(out, cell.text + sign, cell.length - sign);
}

struct json_column {
    struct buf key; /* with what precedes it, and its colon */
    enum spelling spelling;
};

struct writer {
    struct encoder encoder;
    bool as_lines;
    VEC(struct json_column) columns;
    size_t rows;
};

static enum spelling spelling_of(const char *type) {
    if (type_is_number(type))
        return AS_NUMBER;
    return type_is(type, KIND_BOOLEAN) ? AS_IS : AS_STRING;
}

static bool take_header(void *context, const struct row_header *header, struct error *err) {
    struct writer *writer = context;
    EACH (column, header->columns) {
        struct json_column own = {.key.arena = writer->encoder.arena, .spelling = spelling_of(column->type)};
        buf_add(&own.key, writer->columns.len ? "," : "{");
        add_text(&own.key, cell_of(column->name));
        buf_byte(&own.key, ':');
        PUSH(writer->encoder.arena, writer->columns, own);
    }
    return true;
}

static bool write_row(void *context, struct row row, struct error *err) {
    struct writer *writer = context;
    struct buf *text = &writer->encoder.out->pending;
    if (!writer->as_lines)
        buf_add(text, writer->rows++ ? ",\n" : "[\n");
    for (size_t i = 0; i < writer->columns.len; i++) {
        const struct json_column *column = &writer->columns.at[i];
        buf_append(text, column->key.bytes, column->key.len);
        if (!row.cells[i].text)
            buf_add(text, "null");
        else if (row.json[i].text)
            add_nested(text, row.json[i]);
        else
            add_value(text, row.cells[i], column->spelling);
    }
    buf_add(text, writer->as_lines ? "}\n" : "}");
    return spool_drain(writer->encoder.out, err);
}

static bool close_array(void *context, struct error *err) {
    struct writer *writer = context;
    if (!writer->as_lines)
        buf_add(&writer->encoder.out->pending, writer->rows ? "\n]\n" : "[]\n");
    return true;
}

static struct row_sink sink_for(struct encoder encoder, bool as_lines) {
    struct writer *writer = NEW(encoder.arena, struct writer);
    *writer = (struct writer){.encoder = encoder, .as_lines = as_lines};
    return (struct row_sink){.context = writer, .begin = take_header, .row = write_row, .end = close_array};
}

struct row_sink json_sink(struct encoder encoder) {
    return sink_for(encoder, false);
}

struct row_sink json_lines_sink(struct encoder encoder) {
    return sink_for(encoder, true);
}
