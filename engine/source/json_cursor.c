#include "engine/source/json_cursor.h"

#include <jansson.h>
#include <strings.h>

static bool refuse(struct json_cursor *cursor) {
    cursor->failed = true;
    cursor->at = cursor->end;
    return false;
}

/* NUL at the end. */
static char peek(struct json_cursor *cursor) {
    for (; cursor->at < cursor->end; cursor->at++)
        if (*cursor->at != ' ' && *cursor->at != '\t' && *cursor->at != '\r' && *cursor->at != '\n')
            return *cursor->at;
    return '\0';
}

static bool take_text(struct json_cursor *cursor, struct cell *written) {
    const char *start = cursor->at + 1, *at = start;
    for (; at < cursor->end && *at != '"' && (unsigned char)*at >= ' '; at++)
        if (*at == '\\' && (++at == cursor->end || !*at || !strchr("\"\\/bfnrtu", *at)))
            return refuse(cursor);
    if (at == cursor->end || *at != '"')
        return refuse(cursor);
    *written = (struct cell){start, (size_t)(at - start)};
    cursor->at = at + 1;
    return true;
}

static bool take_one_of(struct json_cursor *cursor, char one, char other) {
    bool is_there = cursor->at < cursor->end && (*cursor->at == one || *cursor->at == other);
    cursor->at += is_there;
    return is_there;
}

static bool take_digits(struct json_cursor *cursor) {
    const char *start = cursor->at;
    while (cursor->at < cursor->end && *cursor->at >= '0' && *cursor->at <= '9')
        cursor->at++;
    return cursor->at > start;
}

static bool take_word(struct json_cursor *cursor, const char *word, bool in_any_case) {
    size_t length = strlen(word);
    bool is_there = (size_t)(cursor->end - cursor->at) >= length &&
                    (in_any_case ? strncasecmp : strncmp)(cursor->at, word, length) == 0;
    cursor->at += is_there ? length : 0;
    return is_there;
}

static bool take_number(struct json_cursor *cursor) {
    take_one_of(cursor, '-', '-');
    if (!take_one_of(cursor, '0', '0') && !take_digits(cursor))
        return take_word(cursor, "infinity", true) || take_word(cursor, "inf", true) || take_word(cursor, "nan", true);
    if (take_one_of(cursor, '.', '.') && !take_digits(cursor))
        return false;
    if (!take_one_of(cursor, 'e', 'E'))
        return true;
    take_one_of(cursor, '+', '-');
    return take_digits(cursor);
}

static enum value_kind take_bare(struct json_cursor *cursor, char first) {
    if (first == '{' || first == '[') {
        cursor->at++;
        cursor->is_first = true;
        if (++cursor->depth > JSON_DEPTH_LIMIT)
            return VALUE_BAD;
        return first == '{' ? VALUE_OBJECT : VALUE_ARRAY;
    }
    if (first == 't' || first == 'f')
        return take_word(cursor, first == 't' ? "true" : "false", false) ? VALUE_TRUTH : VALUE_BAD;
    if (first == 'n' && take_word(cursor, "null", false))
        return VALUE_NULL;
    return take_number(cursor) ? VALUE_NUMBER : VALUE_BAD;
}

enum value_kind json_cursor_value(struct json_cursor *cursor, struct cell *written) {
    char first = peek(cursor);
    if (first == '"')
        return take_text(cursor, written) ? VALUE_TEXT : VALUE_BAD;
    const char *start = cursor->at;
    enum value_kind kind = take_bare(cursor, first);
    *written = (struct cell){start, (size_t)(cursor->at - start)};
    if (kind == VALUE_BAD)
        refuse(cursor);
    return kind;
}

static bool goes_on(struct json_cursor *cursor, char closing) {
    bool is_separated = cursor->is_first || (peek(cursor) == ',' && take_one_of(cursor, ',', ','));
    cursor->is_first = false;
    if (peek(cursor) != closing)
        return (is_separated && !cursor->failed) || refuse(cursor);
    cursor->at++;
    cursor->depth--;
    return false;
}

bool json_cursor_member(struct json_cursor *cursor, struct cell *key) {
    return goes_on(cursor, '}') &&
           ((peek(cursor) == '"' && take_text(cursor, key) && peek(cursor) == ':' && take_one_of(cursor, ':', ':')) ||
            refuse(cursor));
}

bool json_cursor_item(struct json_cursor *cursor) {
    return goes_on(cursor, ']');
}

void json_cursor_skip(struct json_cursor *cursor, enum value_kind taken) {
    struct cell unused;
    while (taken == VALUE_OBJECT ? json_cursor_member(cursor, &unused)
                                 : taken == VALUE_ARRAY && json_cursor_item(cursor))
        json_cursor_skip(cursor, json_cursor_value(cursor, &unused));
}

bool json_cursor_ended(struct json_cursor *cursor) {
    peek(cursor);
    return !cursor->failed && cursor->at == cursor->end;
}

struct cell json_unescape(struct cell written, struct buf *room) {
    if (!memchr(written.text, '\\', written.length))
        return written;
    json_t *text = json_loadb(written.text - 1, written.length + 2, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
    if (!text)
        return (struct cell){0};
    buf_truncate(room, 0);
    buf_append(room, json_string_value(text), json_string_length(text));
    json_decref(text);
    return (struct cell){buf_text(room), room->len};
}
