/* An error is a value. Whoever detects a problem fills one in and returns false or NULL; callers pass it up. */
#pragma once

#include "base/buf.h"

#include <errno.h>

/* What a caller may act on, where the code is too coarse. Nothing decides by a message's words. */
enum error_cause {
    CAUSE_OTHER,
    CAUSE_SYNTAX,
    CAUSE_UNKNOWN_TABLE,
    CAUSE_UNKNOWN_COLUMN,
    CAUSE_UNKNOWN_FUNCTION,
    CAUSE_UNKNOWN_TYPE,
    CAUSE_AMBIGUOUS_COLUMN,
    CAUSE_GROUPING,
    CAUSE_BINDING, /* of another kind */
    CAUSE_CONVERSION,
    CAUSE_OUT_OF_RANGE,
    CAUSE_UNKNOWN_SETTING,
    CAUSE_WRITE,           /* the statement is no query */
    CAUSE_DATABASE_BROKEN, /* the DuckDB instance will run nothing more */
};

struct error {
    int code; /* an errno value; 0 means no error */
    enum error_cause cause;
    int line, column; /* a place in the user's file, or 0 */
    char file[256], message[1024], hint[512];
};

void error_set(struct error *err, int code, const char *format, ...) PRINTF_LIKE(3, 4);
/* Takes the code from errno, and ends the message with what it means. */
void error_from_errno(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);
/* Both are false, so that a check can end with `return fail(...)`. */
#define fail(...) (error_set(__VA_ARGS__), false)
#define fail_errno(...) (error_from_errno(__VA_ARGS__), false)

void error_hint(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);
void error_prefix(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3); /* "prefix: message" */
/* Where the message quotes a path that only stands in for what the user knows by this name. */
void error_rename(struct error *err, const char *path, const char *name);
void error_in_file(struct error *err, const char *file);
void error_at_offset(struct error *err, const char *text, size_t offset); /* sets line and column */
size_t error_offset_in(const struct error *err, const char *text);        /* the reverse */
/* Hints at the candidate nearest to a mistyped name. */
void error_suggest(struct error *err, const char *typed, const char *const *candidates, size_t count);
/* Appends "file:line:column: message", then the hint, each ending its line. */
void error_describe(const struct error *err, struct buf *out);
