#include "base/error.h"

#include "base/text.h"

#include <stdio.h>
#include <string.h>

/* Formats through a copy, so that an argument may be the text being replaced. */
static PRINTF_LIKE(3, 0) void format_into(char *field, size_t size, const char *format, va_list args) {
    struct arena *arena = arena_new();
    const char *text = arena_vprintf(arena, format, args);
    size_t length = text_clip(text, size - 1);
    memcpy(field, text, length);
    field[length] = '\0';
    arena_free(arena);
}

static PRINTF_LIKE(2, 3) void set_message(struct error *err, const char *format, ...) {
    va_list args;
    va_start(args, format);
    format_into(err->message, sizeof err->message, format, args);
    va_end(args);
}

static PRINTF_LIKE(3, 0) void start_error(struct error *err, int code, const char *format, va_list args) {
    format_into(err->message, sizeof err->message, format, args);
    err->code = code;
    err->cause = CAUSE_OTHER;
    err->line = err->column = 0;
    err->file[0] = err->hint[0] = '\0';
}

void error_set(struct error *err, int code, const char *format, ...) {
    va_list args;
    va_start(args, format);
    start_error(err, code, format, args);
    va_end(args);
}

void error_from_errno(struct error *err, const char *format, ...) {
    int code = errno ? errno : EIO;
    va_list args;
    va_start(args, format);
    start_error(err, code, format, args);
    va_end(args);
    char meaning[128];
    set_message(err, "%s: %s", err->message, strerror_r(code, meaning, sizeof meaning));
}

void error_hint(struct error *err, const char *format, ...) {
    va_list args;
    va_start(args, format);
    format_into(err->hint, sizeof err->hint, format, args);
    va_end(args);
}

void error_prefix(struct error *err, const char *format, ...) {
    char prefix[256];
    va_list args;
    va_start(args, format);
    format_into(prefix, sizeof prefix, format, args);
    va_end(args);
    set_message(err, "%s: %s", prefix, err->message);
}

void error_rename(struct error *err, const char *path, const char *name) {
    struct error old = *err;
    const char *at = strstr(old.message, path), *rest = at ? at + strlen(path) : NULL;
    if (at && !(*rest >= '0' && *rest <= '9'))
        snprintf(err->message, sizeof err->message, "%.*s%s%s", (int)(at - old.message), old.message, name, rest);
}

void error_in_file(struct error *err, const char *file) {
    snprintf(err->file, sizeof err->file, "%s", file);
}

void error_at_offset(struct error *err, const char *text, size_t offset) {
    err->line = err->column = 1;
    for (size_t i = 0; i < offset && text[i]; i++) {
        if (text[i] == '\n') {
            err->line++;
            err->column = 1;
        } else if (!utf8_is_continuation(text[i])) {
            err->column++;
        }
    }
}

size_t error_offset_in(const struct error *err, const char *text) {
    const char *at = text;
    for (int line = 1; line < err->line && strchr(at, '\n'); line++)
        at = strchr(at, '\n') + 1;
    for (int column = 1; *at && (column < err->column || utf8_is_continuation(*at)); at++)
        column += !utf8_is_continuation(*at);
    return (size_t)(at - text);
}

void error_suggest(struct error *err, const char *typed, const char *const *candidates, size_t count) {
    const char *nearest = text_nearest(typed, candidates, count);
    if (nearest)
        error_hint(err, "did you mean \"%s\"?", nearest);
}

void error_describe(const struct error *err, struct buf *out) {
    if (err->file[0] && err->line)
        buf_printf(out, "%s:%d:%d: ", err->file, err->line, err->column);
    else if (err->file[0])
        buf_printf(out, "%s: ", err->file);
    else if (err->line)
        buf_printf(out, "line %d, column %d: ", err->line, err->column);
    buf_printf(out, "%s\n", err->message);
    if (err->hint[0])
        buf_printf(out, "hint: %s\n", err->hint);
}
