/* Walks one JSON text without building it. A stream's every value passes through here, and a number must keep its
 * digits, so jansson will not do. Like DuckDB, it takes NaN, Infinity and a comma before a closing bracket. */
#pragma once

#include "base/rows.h"

enum { JSON_DEPTH_LIMIT = 200 };

enum value_kind { VALUE_BAD, VALUE_NULL, VALUE_TRUTH, VALUE_NUMBER, VALUE_TEXT, VALUE_OBJECT, VALUE_ARRAY };

/* Set the first two. After a mistake every call finds nothing. */
struct json_cursor {
    const char *at, *end;
    size_t depth;
    bool is_first; /* nothing has been taken since the last opening bracket */
    bool failed;
};

/* Takes a whole scalar, or an opening bracket. `written` gets the bytes; those of a text lack its quotes. */
enum value_kind json_cursor_value(struct json_cursor *cursor, struct cell *written);
/* Each goes to the next value of the innermost object or array; at its end it takes the bracket, and is false. */
bool json_cursor_member(struct json_cursor *cursor, struct cell *key);
bool json_cursor_item(struct json_cursor *cursor);
void json_cursor_skip(struct json_cursor *cursor, enum value_kind taken); /* the rest of the value that was begun */
bool json_cursor_ended(struct json_cursor *cursor);                       /* well, and only spaces are left */

/* What a written text stands for: itself, or else bytes in `room`. It has no text if an escape is wrong. */
struct cell json_unescape(struct cell written, struct buf *room);
