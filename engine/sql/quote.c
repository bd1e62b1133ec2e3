#include "engine/sql/quote.h"

#include <string.h>

const char *sql_name(struct arena *arena, const char *name) {
    struct buf out = {.arena = arena};
    buf_quoted(&out, '"', name);
    return out.bytes;
}

const char *sql_text(struct arena *arena, const char *text) {
    if (!text)
        return "NULL";
    struct buf out = {.arena = arena};
    buf_quoted(&out, '\'', text);
    return out.bytes;
}

const char *sql_text_list(struct arena *arena, strings texts) {
    struct buf items = {.arena = arena};
    EACH (text, texts) {
        buf_separate(&items, ", ");
        buf_quoted(&items, '\'', *text);
    }
    return arena_printf(arena, "[%s]", buf_text(&items));
}

static const char *without_patterns(struct arena *arena, const char *path) {
    if (!strpbrk(path, "*?["))
        return path;
    struct buf out = {.arena = arena};
    for (; *path; path++) {
        if (strchr("*?[", *path))
            buf_printf(&out, "[%c]", *path);
        else
            buf_byte(&out, *path);
    }
    return out.bytes;
}

const char *sql_path_list(struct arena *arena, strings paths) {
    strings literal = {0};
    EACH (path, paths)
        PUSH(arena, literal, without_patterns(arena, *path));
    return sql_text_list(arena, literal);
}
