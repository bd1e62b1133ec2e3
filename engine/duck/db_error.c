#include "engine/duck/db_error.h"

#include "base/grid.h"
#include "base/text.h"

#include <jansson.h>
#include <stdio.h>
#include <string.h>

/* DuckDB's parser counts characters; its later stages count bytes. */
static size_t offset_of_character(const char *sql, size_t characters) {
    size_t offset = 0;
    for (; sql[offset] && (characters || utf8_is_continuation(sql[offset])); offset++)
        characters -= !utf8_is_continuation(sql[offset]);
    return offset;
}

static int code_for(const char *kind, const char *message) {
    if (name_equal(kind, "Out of Memory"))
        return ENOMEM;
    if (name_equal(kind, "IO"))
        return strstr(message, "No space left") ? ENOSPC : EIO;
    return name_equal(kind, "Permission") ? EACCES : EINVAL;
}

/* DuckDB gives these no subtype. */
static enum error_cause cause_of_binding(const char *message) {
    if (text_starts(message, "Ambiguous reference"))
        return CAUSE_AMBIGUOUS_COLUMN;
    if (strstr(message, "must appear in the GROUP BY clause") || strstr(message, "cannot contain aggregates"))
        return CAUSE_GROUPING;
    if (text_starts(message, "Referenced column") || strstr(message, "does not have a column named"))
        return CAUSE_UNKNOWN_COLUMN;
    return text_starts(message, "No function matches") ? CAUSE_UNKNOWN_FUNCTION : CAUSE_BINDING;
}

static enum error_cause cause_for(const char *kind, const char *message) {
    if (name_equal(kind, "Parser"))
        return CAUSE_SYNTAX;
    if (name_equal(kind, "Binder"))
        return cause_of_binding(message);
    if (name_equal(kind, "Catalog"))
        return text_starts(message, "Type with name") ? CAUSE_UNKNOWN_TYPE : CAUSE_UNKNOWN_FUNCTION;
    if (name_equal(kind, "Conversion"))
        return CAUSE_CONVERSION;
    return name_equal(kind, "Out of Range") ? CAUSE_OUT_OF_RANGE : CAUSE_OTHER;
}

/* Users can set neither DuckDB's settings nor its readers' options, and can load no extension. */
static bool is_advice(const char *sentence, size_t length) {
    static const char *const marks[] = {"SET ",
                                        "PRAGMA ",
                                        "Try setting",
                                        "Try increasing",
                                        "Try auto-detect",
                                        "Possible solution",
                                        "Possible Solution",
                                        "Possible fix",
                                        "ignore_errors",
                                        "union_by_name",
                                        "sample_size",
                                        "auto-detected",
                                        "INSTALL ",
                                        "try installing",
                                        "LOAD ",
                                        "auto-install"};
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (memmem(sentence, length, marks[i], strlen(marks[i])))
            return true;
    return false;
}

static bool is_in_quotes(const char *text, const char *at) {
    bool is = false;
    for (; text < at; text++)
        is = *text == '\n' ? false : is != (*text == '\'');
    return is;
}

/* The length of the text before its first sentence of advice. What quotes the user stays. */
static size_t length_without_advice(const char *text, const char *sql) {
    const char *at = text;
    for (size_t length; *at; at += length) {
        const char *stop = strstr(at, ". ");
        length = MIN(strcspn(at, "\n") + (strchr(at, '\n') != NULL), stop ? (size_t)(stop - at) + 2 : SIZE_MAX);
        if (at > text && is_advice(at, length) && !is_in_quotes(text, at) &&
            !(sql && memmem(sql, strlen(sql), at, length)))
            break;
    }
    while (at > text && strchr("\n\t ", at[-1]))
        at--;
    return (size_t)(at - text);
}

ptrdiff_t db_error_from(const char *kind, const char *message, const char *position, const char *sql,
                        struct error *err) {
    char kept[sizeof err->message + sizeof err->hint];
    snprintf(kept, sizeof kept, "%s", message);
    kept[length_without_advice(kept, sql)] = '\0';
    size_t first_line = strcspn(kept, "\n");
    error_set(err, code_for(kind, message), "%.*s", (int)first_line, kept);
    err->cause = cause_for(kind, message);
    if (err->code == ENOMEM && strstr(message, "max_temp_directory_size")) {
        error_set(err, ENOSPC, "the work does not fit in memory, and the disk that it spills to is full");
        error_hint(err, "free space beside the store, or raise -o memory=SIZE");
    } else if (err->code == ENOMEM) {
        error_hint(err, "the limit is set by -o memory=SIZE");
    } else {
        error_hint(err, "%s", kept + first_line + strspn(kept + first_line, "\n\t "));
    }
    if (!position)
        return -1;
    size_t place = (size_t)cell_integer(position);
    return (ptrdiff_t)(name_equal(kind, "parser") ? offset_of_character(sql, place) : place);
}

static const char *member(const json_t *json, const char *key) {
    return json_string_value(json_object_get(json, key));
}

/* A report is JSON, but on a connection that could not be set up: then it is "TYPE Error: message". */
ptrdiff_t db_error_read(const char *report, const char *sql, struct error *err) {
    const char *start = strstr(report, "{\"");
    json_t *json = start ? json_loads(start, JSON_DISABLE_EOF_CHECK, NULL) : NULL;
    const char *kind = member(json, "exception_type"), *message = member(json, "exception_message");
    ptrdiff_t offset = db_error_from(kind, message ? message : report, member(json, "position"), sql, err);
    if (kind ? name_equal(kind, "FATAL") : text_starts(report, "FATAL Error"))
        err->cause = CAUSE_DATABASE_BROKEN;
    else if (text_equal(member(json, "error_subtype"), "MISSING_ENTRY") && text_equal(member(json, "type"), "Table"))
        err->cause = CAUSE_UNKNOWN_TABLE;
    json_decref(json);
    return offset;
}
