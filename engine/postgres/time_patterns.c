/* to_char, to_date and to_timestamp with PostgreSQL's patterns. At the other doors they take Java's, as Kylin's do. */
#include "engine/postgres/respeller.h"

#include "engine/duck/quote.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

/* Longer ones come first. A name's letter case follows the pattern's. */
static const struct field {
    const char *pattern, *code, *unpadded; /* strftime's; the second after FM */
    const char *sql;                       /* of t, where there is no code */
    bool is_name;
    int width; /* to which a name is padded */
} fields[] = {
    {.pattern = "MONTH", .code = "%B", .is_name = true, .width = 9},
    {.pattern = "YYYY", .code = "%Y"},
    {.pattern = "IYYY", .code = "%G"},
    {.pattern = "HH24", .code = "%H", .unpadded = "%-H"},
    {.pattern = "HH12", .code = "%I", .unpadded = "%-I"},
    {.pattern = "SSSS"},
    {.pattern = "IDDD"},
    {.pattern = "MON", .code = "%b", .is_name = true},
    {.pattern = "DAY", .code = "%A", .is_name = true, .width = 9},
    {.pattern = "DDD", .code = "%j", .unpadded = "%-j"},
    {.pattern = "FF3", .code = "%g"},
    {.pattern = "FF6", .code = "%f"},
    {.pattern = "YYY"},
    {.pattern = "YY", .code = "%y", .unpadded = "%-y"},
    {.pattern = "MM", .code = "%m", .unpadded = "%-m"},
    {.pattern = "DD", .code = "%d", .unpadded = "%-d"},
    {.pattern = "DY", .code = "%a", .is_name = true},
    {.pattern = "HH", .code = "%I", .unpadded = "%-I"},
    {.pattern = "MI", .code = "%M", .unpadded = "%-M"},
    {.pattern = "SS", .code = "%S", .unpadded = "%-S"},
    {.pattern = "MS", .code = "%g"},
    {.pattern = "US", .code = "%f"},
    {.pattern = "AM", .code = "%p"},
    {.pattern = "PM", .code = "%p"},
    {.pattern = "IW", .code = "%V"},
    {.pattern = "ID", .code = "%u", .unpadded = "%u"},
    {.pattern = "OF", .code = "%z"},
    {.pattern = "WW", .sql = "lpad(CAST((dayofyear(t) + 6) // 7 AS VARCHAR), 2, '0')"},
    {.pattern = "Q", .sql = "quarter(t)"},
    {.pattern = "W", .sql = "(day(t) + 6) // 7"},
    {.pattern = "D", .sql = "dayofweek(t) + 1"},
};

/* A pattern as one strftime format, and as SQL of t for each of its parts. */
struct format {
    struct buf codes;
    strings parts;
    bool needs_parts; /* the codes could read such text, but would not write it so */
    bool is_readable;
};

static const struct field *field_at(const char *text) {
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (strncasecmp(text, fields[i].pattern, strlen(fields[i].pattern)) == 0)
            return &fields[i];
    return NULL;
}

static bool add_field(struct arena *arena, struct format *format, const struct field *field, const char *written,
                      bool is_unpadded) {
    const char *code = is_unpadded && field->unpadded ? field->unpadded : field->code;
    bool is_whole = field->is_name || field->unpadded || strlen(field->pattern) != 2 || text_equal(code, "%p");
    if ((!code && !field->sql) || (is_unpadded && !is_whole))
        return false;
    const char *sql = code ? arena_printf(arena, "strftime(t, '%s')", code) : CONCAT(arena, "(", field->sql, ")"),
               *plain = sql;
    if ((field->is_name || text_equal(code, "%p")) && islower((unsigned char)written[0]))
        sql = CONCAT(arena, "lower(", sql, ")");
    else if (field->is_name && isupper((unsigned char)written[1]))
        sql = CONCAT(arena, "upper(", sql, ")");
    if (field->width && !is_unpadded)
        sql = arena_printf(arena, "rpad(%s, %d, ' ')", sql, field->width);
    buf_add(&format->codes, code ? code : "");
    PUSH(arena, format->parts, sql);
    format->needs_parts |= !code || sql != plain;
    format->is_readable &= code != NULL;
    return true;
}

static void add_text(struct arena *arena, struct format *format, const char *text, size_t length) {
    for (size_t i = 0; i < length; i++)
        buf_append(&format->codes, text[i] == '%' ? "%%" : text + i, text[i] == '%' ? 2 : 1);
    PUSH(arena, format->parts, sql_text(arena, arena_slice(arena, text, length)));
}

static bool read_pattern(struct respeller *pass, const char *pattern, struct format *format) {
    struct arena *arena = pass->arena;
    *format = (struct format){.codes.arena = arena, .is_readable = true};
    for (const char *at = pattern; *at;) {
        bool is_unpadded = strncasecmp(at, "FM", 2) == 0;
        at += is_unpadded ? 2 : 0;
        const struct field *field = field_at(at);
        size_t length = 1;
        if (*at == '"') {
            length = strcspn(at + 1, "\"");
            add_text(arena, format, at + 1, length);
            length += 1 + (at[1 + length] == '"');
        } else if (field && add_field(arena, format, field, at, is_unpadded)) {
            length = strlen(field->pattern);
        } else if (field || is_unpadded || strchr("09\\", *at) ||
                   (isalpha((unsigned char)*at) && !(strchr("TZ", *at) && !strchr("HMZ", at[1] ? at[1] : ' ')))) {
            error_set(pass->err, ENOTSUP, "the pattern '%.100s' is not supported, from \"%.20s\" on", pattern, at);
            error_hint(pass->err, "put plain text in double quotes; or use DuckDB's strftime, strptime or format");
            return false;
        } else {
            while (utf8_is_continuation(at[length]))
                length++;
            add_text(arena, format, at, length);
        }
        at += length;
    }
    return true;
}

/* NULL passes, since it stands in for a parameter while a statement is described. */
static void require_constant(struct respeller *pass, const struct arguments *arguments) {
    edit_at(pass, arguments->starts[1])->before = "CASE WHEN (";
    edit_at(pass, arguments->closer)->before =
        ") IS NOT NULL THEN CAST(error('the pattern must be a constant') AS VARCHAR) END";
}

bool respell_to_char(struct respeller *pass, const struct token *name, const struct arguments *arguments) {
    const char *pattern = literal_between(pass, arguments->starts[1], arguments->ends[1]);
    struct format format;
    edit_at(pass, name)->instead = "strftime";
    if (!pattern)
        require_constant(pass, arguments);
    if (!pattern || !read_pattern(pass, pattern, &format))
        return !pattern;
    if (!format.needs_parts) {
        replace_span(pass, arguments->starts[1], arguments->closer - 1, sql_text(pass->arena, buf_text(&format.codes)));
        return true;
    }
    replace_span(pass, name, name + 1, "(list_transform([");
    replace_span(pass, arguments->ends[0], arguments->closer,
                 CONCAT(pass->arena, "], lambda t: '' || ", text_join(pass->arena, format.parts, " || "), ")[1])"));
    return true;
}

/* Whether a cast would read the text as the pattern does. A plain literal is what matching and plan caches know best.
 */
static bool is_standard(const char *text, const char *pattern) {
    static const char shape[] = "0000-00-00 00:00:00.000000";
    static const char *const patterns[][2] = {{"YYYY-MM-DD", "0000-00-00"},
                                              {"YYYY-MM-DD HH24:MI:SS", "0000-00-00 00:00:00"},
                                              {"YYYY-MM-DD HH24:MI:SS.US", shape}};
    size_t length = strlen(text);
    for (size_t i = 0; i < length; i++)
        if (i >= strlen(shape) || shape[i] != (isdigit((unsigned char)text[i]) ? '0' : text[i]))
            return false;
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (name_equal(pattern, patterns[i][0]) && length == strlen(patterns[i][1]))
            return true;
    return false;
}

bool respell_to_time(struct respeller *pass, const struct token *name, const struct arguments *arguments) {
    const char *text = literal_between(pass, arguments->starts[0], arguments->ends[0]),
               *pattern = literal_between(pass, arguments->starts[1], arguments->ends[1]);
    bool is_date = is_word(pass, name, "to_date");
    struct format format;
    if (text && pattern && is_standard(text, pattern)) {
        replace_span(
            pass, name, arguments->closer,
            CONCAT(pass->arena, "CAST(", sql_text(pass->arena, text), is_date ? " AS DATE)" : " AS TIMESTAMP)"));
        return true;
    }
    edit_at(pass, name)->instead = is_date ? "CAST(strptime" : "strptime";
    edit_at(pass, arguments->closer)->after = is_date ? " AS DATE)" : NULL;
    if (!pattern)
        require_constant(pass, arguments);
    if (!pattern || !read_pattern(pass, pattern, &format))
        return !pattern;
    replace_span(pass, arguments->starts[1], arguments->closer - 1, sql_text(pass->arena, buf_text(&format.codes)));
    return format.is_readable || fail(pass->err, ENOTSUP, "the pattern '%.100s' can be written, but not read", pattern);
}
