#include "engine/source/csv_records.h"

#include "base/text.h"

#include <stdio.h>

enum { LONGEST_RECORD = 1 << 20, LINES_BETWEEN_CHECKS = 256, CRLF = '\r' << 8 | '\n' };

bool csv_fail(struct csv_records *records, const char *hint, const char *format, ...) {
    va_list args;
    va_start(args, format);
    error_set(records->err, EINVAL, "%s, line %zu: %s", records->name, records->line,
              arena_vprintf(records->arena, format, args));
    va_end(args);
    error_hint(records->err, "%s", hint);
    records->failed = true;
    return false;
}

static int peek(struct csv_records *records) {
    int next = gzgetc(records->file);
    return next == EOF ? EOF : gzungetc(next, records->file);
}

/* Every kind of line end comes back as \n. */
static int take(struct csv_records *records, bool quoted) {
    int c = gzgetc(records->file);
    if (c != '\r' && c != '\n')
        return c;
    if (c == '\r' && peek(records) == '\n')
        c = c << 8 | gzgetc(records->file);
    records->line_end = records->line_end || quoted ? records->line_end : c;
    records->irregular |= c == '\r' || (quoted ? c == CRLF : c != records->line_end);
    if (++records->next_line % LINES_BETWEEN_CHECKS == 0 && !cancel_allows(records->cancel, records->err)) {
        records->failed = true;
        return EOF;
    }
    return '\n';
}

void csv_rewind(struct csv_records *records, size_t lines) {
    char mark[3];
    gzrewind(records->file);
    if (gzread(records->file, mark, sizeof mark) != sizeof mark || !utf8_bom_length(mark, sizeof mark))
        gzrewind(records->file);
    records->next_line = 1;
    records->line_end = 0;
    records->irregular = records->ends_in_quotes = false;
    records->failed = !cancel_allows(records->cancel, records->err);
    while (records->next_line <= lines && take(records, false) != EOF)
        ;
}

/* Returns what follows the closing quote. */
static int read_quoted(struct csv_records *records) {
    for (int c; (c = take(records, true)) != EOF && records->text.len < LONGEST_RECORD;) {
        if (records->escape && c == records->escape && (peek(records) == '"' || peek(records) == c)) {
            records->irregular = true;
            c = gzgetc(records->file);
        } else if (c == '"' && (c = take(records, false)) != '"') {
            for (; c == ' '; c = take(records, false))
                records->irregular = true;
            if (c != EOF && c != '\n' && c != records->delimiter)
                csv_fail(records,
                         "a quote inside quotes is written twice; if this file writes \\\", set \"csv\": {\"escape\": "
                         "\"\\\\\"}",
                         "text follows a closing quote");
            return c;
        }
        buf_byte(&records->text, (char)c);
    }
    records->ends_in_quotes = !records->failed && records->text.len < LONGEST_RECORD;
    if (!records->failed)
        csv_fail(records, "a quote inside quotes is written twice", "a quote is never closed");
    return EOF;
}

static int read_cell(struct csv_records *records, int c) {
    PUSH(records->arena, records->starts, records->text.len);
    for (; records->skips_spaces && c == ' '; c = take(records, false))
        records->irregular = true;
    if (c == '"')
        return read_quoted(records);
    for (; c != EOF && c != '\n' && c != records->delimiter && records->text.len < LONGEST_RECORD;
         c = take(records, false)) {
        records->irregular |= c == '"';
        buf_byte(&records->text, (char)c);
    }
    return c;
}

static bool at_end(struct csv_records *records) {
    int code;
    const char *message = gzerror(records->file, &code);
    if (code != Z_OK && !records->failed)
        csv_fail(records, "it may be only half written", "%s", message);
    return false;
}

bool csv_next(struct csv_records *records) {
    records->line = records->next_line;
    records->starts.len = records->cells.len = 0;
    buf_truncate(&records->text, 0);
    int c = records->failed ? EOF : take(records, false);
    if (c == EOF)
        return at_end(records);
    for (;; c = take(records, false)) {
        c = read_cell(records, c);
        buf_byte(&records->text, '\0');
        if (c != records->delimiter || records->text.len >= LONGEST_RECORD)
            break;
    }
    for (size_t i = 0; i < records->starts.len; i++) {
        char *cell = records->text.bytes + records->starts.at[i];
        size_t length =
            (i + 1 < records->starts.len ? records->starts.at[i + 1] : records->text.len) - records->starts.at[i] - 1;
        if (utf8_valid_length(cell, length) != length)
            return csv_fail(
                records,
                "save it as UTF-8, or name its encoding: \"csv\": {\"encoding\": \"windows-1252\"}, or \"utf-16\"",
                "this is not UTF-8 text");
        PUSH(records->arena, records->cells, cell);
    }
    if (!records->failed && records->text.len >= LONGEST_RECORD)
        return csv_fail(records, "check the delimiter and the quotes", "the row is longer than the limit of %d MB",
                        LONGEST_RECORD >> 20);
    return !records->failed;
}
