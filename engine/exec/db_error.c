#include "engine/exec/db_error.h"

#include "base/grid.h"
#include "base/text.h"

#include <jansson.h>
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

ptrdiff_t db_error_from(const char *kind, const char *message, const char *position, const char *sql,
                        struct error *err) {
    size_t first_line = strcspn(message, "\n");
    const char *rest = message + first_line + strspn(message + first_line, "\n\t ");
    error_set(err, code_for(kind, message), "%.*s", (int)first_line, message);
    if (err->code == ENOMEM)
        error_hint(err, "the limit is set by -o memory=SIZE");
    else
        error_hint(err, "%s", rest);
    if (!position)
        return -1;
    size_t place = (size_t)cell_integer(position);
    return (ptrdiff_t)(name_equal(kind, "parser") ? offset_of_character(sql, place) : place);
}

ptrdiff_t db_error_read(const char *report, const char *sql, struct error *err) {
    const char *start = strstr(report, "{\"");
    json_t *json = start ? json_loads(start, JSON_DISABLE_EOF_CHECK, NULL) : NULL;
    const char *kind = json_string_value(json_object_get(json, "exception_type"));
    const char *message = json_string_value(json_object_get(json, "exception_message"));
    const char *position = json_string_value(json_object_get(json, "position"));
    ptrdiff_t offset = db_error_from(kind, message ? message : report, position, sql, err);
    json_decref(json);
    return offset;
}
