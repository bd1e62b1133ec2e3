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

void csv_add_line(struct buf *out, const char *const *texts, size_t count) {
    for (size_t i = 0; i < count; i++) {
        add_field(out, (struct cell){texts[i], texts[i] ? strlen(texts[i]) : 0}, ',', true);
        buf_byte(out, i + 1 < count ? ',' : '\n');
    }
}

static bool encode(const struct result *result, char delimiter, struct spool *out, struct error *err) {
    size_t width = result->columns.len;
    bool *guards = heap_alloc(width + 1), ok = true;
    for (size_t i = 0; i < width; i++) {
        const struct column *column = &result->columns.at[i];
        add_field(&out->pending, (struct cell){column->name, strlen(column->name)}, delimiter, result->guard_formulas);
        buf_byte(&out->pending, (char)(i + 1 < width ? delimiter : '\n'));
        guards[i] = result->guard_formulas && type_is_text(column->type);
    }
    struct result_reader reader = result_read(result);
    while (ok && result_next_row(&reader)) {
        for (size_t i = 0; i < width; i++) {
            add_field(&out->pending, reader.cells[i], delimiter, guards[i]);
            buf_byte(&out->pending, (char)(i + 1 < width ? delimiter : '\n'));
        }
        ok = spool_drain(out, err);
    }
    free(guards);
    return result_end_reading(&reader, err) && ok;
}

bool encode_csv(const struct result *result, struct spool *out, struct error *err) {
    return encode(result, ',', out, err);
}

/* Without a byte order mark, Excel reads CSV in the system's old code page. */
bool encode_excel_csv(const struct result *result, struct spool *out, struct error *err) {
    buf_add(&out->pending, "\xEF\xBB\xBF");
    return encode(result, ',', out, err);
}

bool encode_tsv(const struct result *result, struct spool *out, struct error *err) {
    return encode(result, '\t', out, err);
}
