#include "engine/sql/dialect.h"

#include "base/text.h"
#include "engine/sql/quote.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* What to write for a token, if not the token itself. */
struct edit {
    const char *before, *instead;
};

/* A bracket's partner, and for each bracket or comma, the next comma or closing bracket at its level. */
struct links {
    const struct token *closer, *next_separator, *to_keyword;
};

struct pass {
    struct arena *arena;
    const struct token *first;
    struct edit *edits;
    struct links *links;
    bool dates_as_text;
};

struct call {
    const struct token *name, *closer;
    const struct token *arguments[4]; /* the first token of each of the first few */
    size_t count;
};

static struct edit *edit_of(struct pass *pass, const struct token *token) {
    return &pass->edits[token - pass->first];
}

static struct links *links_of(struct pass *pass, const struct token *token) {
    return &pass->links[token - pass->first];
}

static void replace(struct pass *pass, const struct token *token, const char *text) {
    edit_of(pass, token)->instead = text;
}

static void wrap_argument(struct pass *pass, const struct call *call, size_t i, const char *opening,
                          const char *closing) {
    edit_of(pass, call->arguments[i])->before = opening;
    edit_of(pass, links_of(pass, call->arguments[i] - 1)->next_separator)->before = closing;
}

static void link_brackets(struct pass *pass) {
    struct level {
        const struct token *opener, *separator;
    };
    VEC(struct level) open = {0};
    for (const struct token *token = pass->first; token->kind != TOKEN_END; token++) {
        struct level *level = open.len ? &open.at[open.len - 1] : NULL;
        if (level && token_is_word(token, "TO"))
            links_of(pass, level->opener)->to_keyword = token;
        if (token->kind != TOKEN_SYMBOL)
            continue;
        if (strchr("([{", *token->start))
            PUSH(pass->arena, open, (struct level){token, token});
        else if (level && strchr(",)]}", *token->start)) {
            links_of(pass, level->separator)->next_separator = token;
            level->separator = token;
            if (*token->start != ',')
                links_of(pass, open.at[--open.len].opener)->closer = token;
        }
    }
}

static bool read_call(struct pass *pass, const struct token *name, struct call *call) {
    *call = (struct call){.name = name, .closer = links_of(pass, name + 1)->closer};
    if (!token_is_symbol(name + 1, '(') || !call->closer || (name > pass->first && token_is_symbol(name - 1, '.')))
        return false;
    for (const struct token *at = name + 1; at != call->closer && at + 1 != call->closer; call->count++) {
        if (call->count < COUNT_OF(call->arguments))
            call->arguments[call->count] = at + 1;
        at = links_of(pass, at)->next_separator;
    }
    return true;
}

/* DAY, SQL_TSI_DAY or 'day' as 'day'; NULL for what is no unit. */
static const char *unit_literal(struct pass *pass, const struct token *token) {
    const char *unit = text_lower(pass->arena, token_value(pass->arena, token));
    unit += text_starts(unit, "sql_tsi_") ? strlen("sql_tsi_") : 0;
    unit = text_equal(unit, "frac_second") ? "microsecond" : unit;
    bool known = name_listed(unit, "microsecond millisecond second minute hour day week month quarter year");
    return known ? sql_text(pass->arena, unit) : NULL;
}

static void respell_timestamp_arithmetic(struct pass *pass, const struct call *call) {
    const char *unit = call->count == 3 && call->arguments[0] + 2 == call->arguments[1]
                           ? unit_literal(pass, call->arguments[0])
                           : NULL;
    if (!unit)
        return;
    replace(pass, call->arguments[0], unit);
    /* Whole days added to a DATE give a DATE. */
    if (token_is_word(call->name, "timestampadd") &&
        (!name_listed(unit, "'day' 'week' 'month' 'quarter' 'year'") ||
         (call->closer[-1].kind == TOKEN_STRING && token_is_symbol(call->closer - 2, ','))))
        wrap_argument(pass, call, 2, "kylin_timestamp(", ")");
}

static void respell_rounding(struct pass *pass, const struct call *call) {
    const struct token *to = links_of(pass, call->name + 1)->to_keyword;
    const char *unit = to && to + 2 == call->closer ? unit_literal(pass, to + 1) : NULL;
    if (!unit)
        return;
    bool down = token_is_word(call->name, "floor");
    replace(pass, call->name, down ? "CAST(date_trunc" : "kylin_ceil");
    replace(pass, call->name + 1, arena_printf(pass->arena, "(%s, ", unit));
    replace(pass, to, "");
    replace(pass, to + 1, "");
    replace(pass, call->closer, down ? ") AS TIMESTAMP)" : ")");
}

static void respell_convert(struct pass *pass, const struct call *call) {
    static const char *const types[][2] = {
        {"bit", "BOOLEAN"},
        {"float", "DOUBLE"},
        {"char wchar wvarchar longvarchar wlongvarchar", "VARCHAR"},
        {"longvarbinary", "BLOB"},
    };
    if (call->count != 2 || call->arguments[1]->kind != TOKEN_WORD)
        return;
    const char *type = token_value(pass->arena, call->arguments[1]);
    type += strncasecmp(type, "SQL_", 4) == 0 ? 4 : 0;
    type += strncasecmp(type, "TYPE_", 5) == 0 ? 5 : 0;
    for (size_t i = 0; i < COUNT_OF(types); i++)
        type = name_listed(type, types[i][0]) ? types[i][1] : type;
    replace(pass, call->name, "CAST");
    replace(pass, call->arguments[1] - 1, " AS ");
    replace(pass, call->arguments[1], type);
}

static void respell_datediff(struct pass *pass, const struct call *call) {
    if (call->count == 2)
        replace(pass, call->name, "kylin_datediff");
}

static void respell_date_trunc(struct pass *pass, const struct call *call) {
    if (call->count == 2 && pass->dates_as_text)
        wrap_argument(pass, call, 1, "kylin_timestamp(", ")");
}

static bool is_date_literal(struct pass *pass, const struct token *token) {
    if (token->kind != TOKEN_STRING || !token_is_symbol(token + 1, ')'))
        return false;
    char *rest;
    strtod(token_value(pass->arena, token), &rest);
    return *rest == '-';
}

static void respell_to_timestamp(struct pass *pass, const struct call *call) {
    if (call->count == 2 || (call->count == 1 && (pass->dates_as_text || is_date_literal(pass, call->arguments[0]))))
        replace(pass, call->name, "kylin_to_timestamp");
}

static void respell_percentile(struct pass *pass, const struct call *call) {
    replace(pass, call->name, "approx_quantile");
    if (call->count == 3) /* the accuracy, which our sketch sets for itself */
        for (const struct token *token = call->arguments[2] - 1; token < call->closer; token++)
            replace(pass, token, "");
}

static void respell_nvl(struct pass *pass, const struct call *call) {
    replace(pass, call->name, "coalesce");
}

/* DuckDB has these as keywords without brackets. */
static void respell_clock(struct pass *pass, const struct call *call) {
    if (call->count == 0) {
        replace(pass, call->name + 1, "");
        replace(pass, call->closer, "");
    }
}

static const struct {
    const char *names;
    void (*respell)(struct pass *, const struct call *);
} call_rules[] = {
    {"timestampadd timestampdiff", respell_timestamp_arithmetic},
    {"floor ceil ceiling", respell_rounding},
    {"convert", respell_convert},
    {"datediff", respell_datediff},
    {"date_trunc", respell_date_trunc},
    {"to_timestamp", respell_to_timestamp},
    {"percentile_approx approx_percentile", respell_percentile},
    {"nvl", respell_nvl},
    {"current_timestamp current_time", respell_clock},
};

/* The escapes' names for functions that DuckDB lacks, or has with another meaning. */
static void respell_escaped_function(struct pass *pass, const struct token *name) {
    static const char *const renames[][2] = {
        {"curdate", "today"},
        {"curtime", "get_current_time"},
        {"truncate", "trunc"},
        {"char", "chr"},
        {"log", "ln"},
        {"rand", "random"},
        {"insert", "odbc_insert"},
        {"concat", "odbc_concat"},
        {"dayofweek", "odbc_dayofweek"},
    };
    for (size_t i = 0; i < COUNT_OF(renames); i++)
        if (token_is_word(name, renames[i][0]) && token_is_symbol(name + 1, '('))
            replace(pass, name, renames[i][1]);
}

static void respell_escape(struct pass *pass, const struct token *brace) {
    static const char *const escapes[][3] = {
        {"fn", "(", ")"},
        {"d", "DATE ", ""},
        {"t", "TIME ", ""},
        {"ts", "TIMESTAMP ", ""},
        {"oj", "", ""},
        {"escape", " ESCAPE ", ""},
        {"interval", "INTERVAL ", ""},
        {"limit", " LIMIT ", ""},
    };
    const struct token *closer = links_of(pass, brace)->closer, *keyword = brace + 1;
    for (size_t i = 0; closer && i < COUNT_OF(escapes); i++) {
        if (!token_is_word(keyword, escapes[i][0]) || token_is_symbol(keyword + 1, ':')) /* {d: 1} is a struct */
            continue;
        replace(pass, brace, " ");
        replace(pass, keyword, escapes[i][1]);
        replace(pass, closer, arena_printf(pass->arena, "%s ", escapes[i][2]));
        respell_escaped_function(pass, keyword + 1);
    }
}

static void respell(struct pass *pass, const struct token *token) {
    struct call call;
    if (token->kind == TOKEN_BACKTICKED)
        replace(pass, token, sql_name(pass->arena, token_value(pass->arena, token)));
    else if (token_is_symbol(token, '{'))
        respell_escape(pass, token);
    else if (token_is_word(token, "DEFAULT") && token_is_symbol(token + 1, '.') &&
             !(token > pass->first && token_is_symbol(token - 1, '.')))
        replace(pass, token, "main");
    else if (token->kind == TOKEN_WORD && !edit_of(pass, token)->instead && read_call(pass, token, &call))
        for (size_t i = 0; i < COUNT_OF(call_rules); i++)
            if (token_is_word(token, call_rules[i].names))
                call_rules[i].respell(pass, &call);
}

struct translation dialect_translate(struct arena *arena, const struct tokens *tokens, bool dates_as_text) {
    size_t count = tokens->list.len;
    struct pass pass = {arena, tokens->list.at, NEW_ARRAY(arena, struct edit, count + 1),
                        NEW_ARRAY(arena, struct links, count + 1), dates_as_text};
    link_brackets(&pass);
    EACH (token, tokens->list)
        respell(&pass, token);
    while (count && token_is_symbol(&pass.first[count - 1], ';'))
        pass.edits[--count].instead = " ";
    for (size_t i = 0; i < count && token_is_symbol(&pass.first[i], ';'); i++)
        pass.edits[i].instead = " ";

    struct translation translation = {0};
    struct buf out = {.arena = arena};
    const char *copied = tokens->text;
    EACH (token, tokens->list) {
        const struct edit *edit = edit_of(&pass, token);
        if (!edit->before && !edit->instead)
            continue;
        buf_append(&out, copied, (size_t)(token->start - copied));
        size_t to = out.len, replaced = edit->instead ? token->length : 0;
        buf_printf(&out, "%s%s", edit->before ? edit->before : "", edit->instead ? edit->instead : "");
        PUSH(arena, translation.changes,
             (struct respelling){(size_t)(token->start - tokens->text), replaced, to, out.len - to});
        copied = token->start + replaced;
    }
    buf_add(&out, copied);
    translation.text = buf_text(&out);
    return translation;
}

size_t dialect_original_offset(const struct translation *translation, size_t offset) {
    size_t original = offset;
    EACH (change, translation->changes) {
        if (offset < change->to)
            break;
        size_t end = change->to + change->to_length;
        original = offset < end ? change->from : change->from + change->from_length + (offset - end);
    }
    return original;
}
