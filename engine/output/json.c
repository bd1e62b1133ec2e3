/* JSON and JSON Lines. Numbers are written from their text, so that they keep every digit. */
#include "engine/output/format.h"

#include "base/text.h"
#include "engine/sql/types.h"

#include <ctype.h>
#include <string.h>

enum spelling { AS_STRING, AS_NUMBER, AS_IS };

void json_add_text(struct buf *out, struct cell text) {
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

/* DuckDB's to_json() leaves NaN and the infinities bare. */
static void add_nested(struct buf *out, struct cell json) {
    const char *end = json.text + json.length;
    bool in_string = false;
    for (const char *c = json.text; c < end;) {
        size_t length = in_string                                 ? 1 + (*c == '\\')
                        : *c == 'N'                               ? 3
                        : *c == 'I'                               ? 8
                        : *c == '-' && c + 1 < end && c[1] == 'I' ? 9
                                                                  : 1;
        length = MIN(length, (size_t)(end - c));
        if (!in_string && length > 1)
            buf_add(out, *c == 'N' ? "\"nan\"" : *c == 'I' ? "\"inf\"" : "\"-inf\"");
        else
            buf_append(out, c, length);
        in_string ^= *c == '"';
        c += length;
    }
}

static void add_value(struct buf *out, struct cell cell, enum spelling spelling) {
    size_t sign = cell.length && cell.text[0] == '-';
    if (spelling == AS_STRING || (spelling == AS_NUMBER && isalpha((unsigned char)cell.text[sign]))) {
        json_add_text(out, cell);
        return;
    }
    buf_append(out, cell.text, sign);
    if (spelling == AS_NUMBER && cell.text[sign] == '.')
        buf_byte(out, '0');
    buf_append(out, cell.text + sign, cell.length - sign);
}

static bool encode(const struct result *result, bool as_lines, struct spool *out, struct error *err) {
    struct arena *arena = arena_new();
    struct buf *keys = NEW_ARRAY(arena, struct buf, result->columns.len), *text = &out->pending;
    enum spelling *spellings = NEW_ARRAY(arena, enum spelling, result->columns.len);
    for (size_t i = 0; i < result->columns.len; i++) {
        const struct column *column = &result->columns.at[i];
        keys[i].arena = arena;
        buf_add(&keys[i], i ? "," : "{");
        json_add_text(&keys[i], (struct cell){column->name, strlen(column->name)});
        buf_byte(&keys[i], ':');
        spellings[i] = type_is_number(column->type)          ? AS_NUMBER
                       : text_equal(column->type, "BOOLEAN") ? AS_IS
                                                             : AS_STRING;
    }
    struct result_reader reader = result_read(result);
    bool ok = true;
    for (size_t row = 0; ok && result_next_row(&reader); row++) {
        buf_add(text, as_lines ? "" : row ? ",\n" : "[\n");
        for (size_t i = 0; i < result->columns.len; i++) {
            buf_append(text, keys[i].bytes, keys[i].len);
            if (!reader.cells[i].text)
                buf_add(text, "null");
            else if (reader.json[i].text)
                add_nested(text, reader.json[i]);
            else
                add_value(text, reader.cells[i], spellings[i]);
        }
        buf_add(text, as_lines ? "}\n" : "}");
        ok = spool_drain(out, err);
    }
    buf_add(text, as_lines ? "" : result->rows ? "\n]\n" : "[]\n");
    arena_free(arena);
    return result_end_reading(&reader, err) && ok;
}

bool encode_json(const struct result *result, struct spool *out, struct error *err) {
    return encode(result, false, out, err);
}

bool encode_json_lines(const struct result *result, struct spool *out, struct error *err) {
    return encode(result, true, out, err);
}
