#include "engine/sql/java_patterns.h"

#include "base/text.h"
#include "engine/duck/text_function.h"

#include <ctype.h>
#include <string.h>

/* A field that strftime lacks is written as MARK, its letter and count, the number that it comes from, and MARK.
 * finish_fields() then works it out. */
#define MARK "\x01"
enum { HOUR = 3600 };

static const struct field {
    const char *letters;
    size_t least, most;             /* repeats */
    const char *to_write, *to_read; /* the second is NULL if it is the same, and "" if it cannot be read */
    bool is_derived;
} fields[] = {
    {"yY", 2, 2, "%y", NULL, false}, {"yY", 1, 4, "%Y", NULL, false}, {"ML", 1, 1, "%-m", NULL, false},
    {"ML", 2, 2, "%m", NULL, false}, {"ML", 3, 3, "%b", NULL, false}, {"ML", 4, 4, "%B", NULL, false},
    {"d", 1, 1, "%-d", NULL, false}, {"d", 2, 2, "%d", NULL, false},  {"D", 1, 3, "%j", "%j", true},
    {"E", 1, 3, "%a", NULL, false},  {"E", 4, 4, "%A", NULL, false},  {"a", 1, 1, "%p", NULL, false},
    {"H", 1, 1, "%-H", NULL, false}, {"H", 2, 2, "%H", NULL, false},  {"h", 1, 1, "%-I", NULL, false},
    {"h", 2, 2, "%I", NULL, false},  {"kK", 1, 2, "%H", "", true},    {"m", 1, 1, "%-M", NULL, false},
    {"m", 2, 2, "%M", NULL, false},  {"s", 1, 1, "%-S", NULL, false}, {"s", 2, 2, "%S", NULL, false},
    {"S", 3, 3, "%g", NULL, false},  {"S", 1, 9, "%f", "%f", true},   {"Qq", 1, 4, "%m", "", true},
    {"F", 1, 1, "%d", "", true},     {"G", 1, 3, "AD", NULL, false},  {"XxZ", 1, 3, "0", "%z", true},
};

struct translator {
    const char *pattern;
    bool reads;
    struct buf *out;
    struct error *err;
    bool was_misread;
};

static void add_literal(struct buf *out, char c) {
    buf_add(out, c == '%' ? "%%" : (char[]){c, '\0'});
}

static bool add_field(struct translator *translator, const char *at, size_t count) {
    /* Who writes YYYY-MM-DD means the day of the month, and no weeks. */
    char letter = (char)(*at == 'D' && count == 2 && strstr(translator->pattern, "YY") ? 'd' : *at), run[8] = "";
    memset(run, letter, MIN(count, sizeof run - 1));
    bool was_known = false;
    for (const char *const *known = (const char *const[]){"yyyy", "YYYY", "yy", "MMMM", "MMM", "MM", "dd", "HH", "hh",
                                                          "mm", "ss", "SSS", "EEEE", NULL};
         *known; known++)
        was_known |= text_equal(run, *known);
    translator->was_misread |= !was_known;
    for (const struct field *field = fields; field < fields + COUNT_OF(fields); field++) {
        if (!strchr(field->letters, letter) || count < field->least || count > field->most)
            continue;
        if (translator->reads && text_equal(field->to_read, ""))
            return fail(translator->err, EINVAL, "%.*s in the pattern '%s' can be written, but not read", (int)count,
                        at, translator->pattern);
        if (field->is_derived && !translator->reads)
            buf_printf(translator->out, MARK "%c%zu%s" MARK, letter, count, field->to_write);
        else
            buf_add(translator->out, field->is_derived ? field->to_read : field->to_write);
        return true;
    }
    return fail(translator->err, EINVAL, "%.*s is not known in the date pattern '%s'; put plain text in ''quotes''",
                (int)count, at, translator->pattern);
}

static bool translate(struct translator *translator) {
    bool is_quoted = false;
    for (const char *at = translator->pattern; *at; at++) {
        if (at[0] == '\'' && at[1] == '\'') {
            translator->was_misread = true;
            add_literal(translator->out, *at++);
        } else if (*at == '\'') {
            is_quoted = !is_quoted;
        } else if (*at != MARK[0] && (is_quoted || !(isalpha((unsigned char)*at) || strchr("[]{}#", *at)))) {
            translator->was_misread |= at[0] == at[1] && strchr("yYMdDHhmsSE", *at);
            add_literal(translator->out, *at);
        } else if (strchr("[]", *at) && !translator->reads) { /* an optional part, which a timestamp always has */
            translator->was_misread = true;
        } else {
            size_t count = strspn(at, (char[]){*at, '\0'});
            if (!add_field(translator, at, count))
                return false;
            at += count - 1;
        }
    }
    return !is_quoted ||
           fail(translator->err, EINVAL, "a quote in the date pattern '%s' is never closed", translator->pattern);
}

/* Kylin also takes the name of one field. */
static const char *spelled_out(const char *pattern) {
    static const char *const names[][2] = {{"year", "y"}, {"month", "M"},          {"day", "d"},
                                           {"hour", "H"}, {"minute minutes", "m"}, {"second seconds", "s"}};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (name_listed(pattern, names[i][0]))
            return names[i][1];
    return pattern;
}

static enum text_outcome pattern_to_write(char **arguments, struct buf *out, struct error *err) {
    return translate(&(struct translator){
               .pattern = spelled_out(arguments[0]), .reads = false, .out = out, .err = err, .was_misread = false})
               ? TEXT_VALUE
               : TEXT_FAILED;
}

static enum text_outcome pattern_to_read(char **arguments, struct buf *out, struct error *err) {
    return translate(&(struct translator){
               .pattern = arguments[0], .reads = true, .out = out, .err = err, .was_misread = false})
               ? TEXT_VALUE
               : TEXT_FAILED;
}

bool java_pattern_was_misread(const char *pattern) {
    struct buf out = {0};
    struct translator translator = {
        .pattern = pattern, .reads = false, .out = &out, .err = &(struct error){0}, .was_misread = false};
    bool was = !translate(&translator) || translator.was_misread;
    buf_free(&out);
    return was;
}

static void add_offset(struct buf *out, char letter, int count, int seconds) {
    int hours = abs(seconds) / HOUR, minutes = abs(seconds) / 60 % 60;
    if (letter == 'X' && !seconds)
        buf_add(out, "Z");
    else if (letter != 'Z' && count == 1 && !minutes)
        buf_printf(out, "%c%02d", seconds < 0 ? '-' : '+', hours);
    else
        buf_printf(out, "%c%02d%s%02d", seconds < 0 ? '-' : '+', hours, letter != 'Z' && count == 3 ? ":" : "",
                   minutes);
}

static int derived_number(char letter, int number) {
    if (letter == 'k')
        return (number + 23) % 24 + 1;
    if (letter == 'K')
        return number % 12;
    return letter == 'F' ? (number - 1) % 7 + 1 : number;
}

static void add_derived(struct buf *out, const char *field, int offset) {
    static const char *const ordinals[] = {"1st", "2nd", "3rd", "4th"};
    int count = field[1] - '0', number = (int)cell_integer(field + 2), quarter = (number + 2) / 3;
    if (strchr("XxZ", *field))
        add_offset(out, *field, count, offset);
    else if (*field == 'S')
        buf_printf(out, "%.*s%.*s", MIN(count, 6), field + 2, MAX(count - 6, 0), "000");
    else if (strchr("Qq", *field) && count == 4 && quarter >= 1 && quarter <= 4)
        buf_printf(out, "%s quarter", ordinals[quarter - 1]);
    else if (strchr("Qq", *field))
        buf_printf(out, count == 3 ? "Q%.*d" : "%.*d", count == 2 ? 2 : 1, quarter);
    else
        buf_printf(out, "%0*d", count, derived_number(*field, number));
}

/* Takes strftime's text, and the offset from UTC in seconds. */
static enum text_outcome finish_fields(char **arguments, struct buf *out, struct error *err) {
    char *rest = arguments[0];
    for (bool is_field = false; rest; is_field = !is_field) {
        const char *part = strsep(&rest, MARK);
        if (is_field && strlen(part) > 2)
            add_derived(out, part, (int)cell_integer(arguments[1]));
        else
            buf_add(out, part);
    }
    return TEXT_VALUE;
}

bool java_patterns_register(struct db_call call) {
    static const struct text_function functions[] = {{"cuboidfs_pattern_to_write", 1, pattern_to_write},
                                                     {"cuboidfs_pattern_to_read", 1, pattern_to_read},
                                                     {"cuboidfs_finish_fields", 2, finish_fields}};
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(functions); i++)
        ok = text_function_register(call, &functions[i]);
    return ok;
}
