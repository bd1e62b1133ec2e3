#include "engine/duck/quote.h"

#include "base/text.h"

#include <ctype.h>
#include <string.h>

const char *sql_name(struct arena *arena, const char *name) {
    struct buf out = {.arena = arena};
    buf_quoted(&out, '"', name);
    return out.bytes;
}

const char *sql_name_if_needed(struct arena *arena, const char *name) {
    static const char reserved[] = "all analyse analyze and anti any array as asc asof asymmetric at authorization "
                                   "binary both by case cast check collate collation column "
                                   "concurrently constraint create cross default deferrable desc describe distinct do "
                                   "else end except false fetch for foreign freeze "
                                   "from full glob group having ilike in initially inner intersect into is isnull join "
                                   "lambda lateral leading left like limit natural "
                                   "not notnull null offset on only or order outer overlaps pivot pivot_longer "
                                   "pivot_wider placing positional primary qualify "
                                   "references returning right select semi show similar some summarize symmetric table "
                                   "tablesample then to trailing true union "
                                   "unique unpack unpivot using variadic verbose when where window with";
    bool plain = *name && !isdigit((unsigned char)*name) && !name_listed(name, reserved);
    for (const char *c = name; *c; c++)
        plain &= isalnum((unsigned char)*c) || *c == '_';
    return plain ? name : sql_name(arena, name);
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

const char *path_without_patterns(struct arena *arena, const char *path) {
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
        PUSH(arena, literal, path_without_patterns(arena, *path));
    return sql_text_list(arena, literal);
}
