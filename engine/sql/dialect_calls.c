/* Calls of functions that DuckDB lacks, or has with other arguments. dialect_macros.c has what they become. */
#include "engine/sql/dialect_pass.h"

#include "base/text.h"
#include "engine/duck/quote.h"
#include "engine/sql/tree.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static void wrap_argument(struct pass *pass, const struct call *call, size_t i, const char *opening,
                          const char *closing) {
    edit_of(pass, call->arguments[i])->before = opening;
    edit_of(pass, links_of(pass, call->arguments[i] - 1)->next_separator)->before = closing;
}

/* Spark's names for units, which DuckDB does not know. */
static const char *unit_for_abbreviation(const char *name) {
    if (name_listed(name, "yyyy yy"))
        return "year";
    if (name_equal(name, "mm"))
        return "month";
    return name_equal(name, "dd") ? "day" : NULL;
}

/* DAY, SQL_TSI_DAY, 'day' or 'DD' as 'day'; NULL for what is no unit. */
static const char *unit_literal(struct pass *pass, const struct token *token) {
    const char *unit = text_lower(pass->arena, token_value(pass->arena, token));
    unit += text_starts(unit, "sql_tsi_") ? strlen("sql_tsi_") : 0;
    unit = text_equal(unit, "frac_second") ? "millisecond" : unit; /* as Kylin has it */
    unit = token->kind == TOKEN_STRING && unit_for_abbreviation(unit) ? unit_for_abbreviation(unit) : unit;
    unit = name_listed(unit, "mon mons") ? "month" : unit;
    unit = name_listed(unit, "y yr yrs") ? "year" : unit;
    unit = name_listed(unit, "months quarters years") ? arena_slice(pass->arena, unit, strlen(unit) - 1) : unit;
    bool known = name_listed(unit, "microsecond millisecond second minute hour day week month quarter year");
    return known ? sql_text(pass->arena, unit) : NULL;
}

static bool is_one_string(struct pass *pass, const struct call *call, size_t i) {
    return call->arguments[i]->kind == TOKEN_STRING &&
           links_of(pass, call->arguments[i] - 1)->next_separator == call->arguments[i] + 1;
}

static void respell_first_unit(struct pass *pass, const struct call *call) {
    if (call->count >= 2 && is_one_string(pass, call, 0) &&
        unit_for_abbreviation(token_value(pass->arena, call->arguments[0])))
        replace(pass, call->arguments[0], unit_literal(pass, call->arguments[0]));
}

static void respell_timestamp_arithmetic(struct pass *pass, const struct call *call) {
    const char *unit = call->count == 3 && call->arguments[0] + 2 == call->arguments[1]
                           ? unit_literal(pass, call->arguments[0])
                           : NULL;
    if (!unit)
        return;
    replace(pass, call->arguments[0], unit);
    if (token_is_word(call->name, "timestampdiff")) {
        if (name_listed(unit, "'month' 'quarter' 'year'"))
            replace(pass, call->name, "kylin_diff_by_months");
    } else if (!name_listed(unit, "'day' 'week' 'month' 'quarter' 'year'")) {
        replace(pass, call->name, "kylin_add_time");
    } else if (call->closer[-1].kind == TOKEN_STRING &&
               token_is_symbol(call->closer - 2, ',')) { /* else a DATE stays one */
        wrap_argument(pass, call, 2, "kylin_timestamp(", ")");
    }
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

static const char *type_for_odbc(const char *type) {
    static const char *const types[][2] = {
        {"bit", "BOOLEAN"},
        {"float", "DOUBLE"},
        {"char wchar wvarchar longvarchar wlongvarchar", "VARCHAR"},
        {"longvarbinary", "BLOB"},
    };
    type += strncasecmp(type, "SQL_", 4) == 0 ? 4 : 0;
    type += strncasecmp(type, "TYPE_", 5) == 0 ? 5 : 0;
    for (size_t i = 0; i < COUNT_OF(types); i++)
        type = name_listed(type, types[i][0]) ? types[i][1] : type;
    return type;
}

/* DuckDB's cast to an integer rounds; this one cuts the fraction off. */
static void respell_convert(struct pass *pass, const struct call *call) {
    if (call->count != 2 || call->arguments[1]->kind != TOKEN_WORD)
        return;
    const char *type = type_for_odbc(token_value(pass->arena, call->arguments[1]));
    if (name_listed(type, "tinyint smallint integer int bigint"))
        wrap_argument(pass, call, 0, WHOLE_PART "(", ")");
    replace(pass, call->name, "CAST");
    replace(pass, call->arguments[1] - 1, " AS ");
    replace(pass, call->arguments[1], type);
}

static void respell_cast(struct pass *pass, const struct call *call) {
    const struct token *as = links_of(pass, call->name + 1)->as_keyword;
    const char *type = as && as[1].kind == TOKEN_WORD ? token_value(pass->arena, as + 1) : "";
    if (strncasecmp(type, "SQL_", 4) == 0 || name_listed(type, "wchar wvarchar longvarchar wlongvarchar longvarbinary"))
        replace(pass, as + 1, type_for_odbc(type));
}

static void respell_datediff(struct pass *pass, const struct call *call) {
    if (call->count == 2)
        replace(pass, call->name, "kylin_datediff");
    else
        respell_first_unit(pass, call);
}

static void respell_date_sub(struct pass *pass, const struct call *call) {
    if (call->count == 2)
        replace(pass, call->name, "kylin_date_sub");
}

static void respell_trunc(struct pass *pass, const struct call *call) {
    const char *unit =
        call->count == 2 && is_one_string(pass, call, 1) ? token_value(pass->arena, call->arguments[1]) : "";
    if (!name_listed(unit, "year yyyy yy quarter month mm mon week"))
        return;
    replace(pass, call->name, "kylin_trunc");
    if (unit_for_abbreviation(unit))
        replace(pass, call->arguments[1], unit_literal(pass, call->arguments[1]));
}

static void respell_instr(struct pass *pass, const struct call *call) {
    if (call->count == 3)
        replace(pass, call->name, "kylin_instr");
}

/* Unquoted, it is syntax that takes no commas. */
static void respell_overlay(struct pass *pass, const struct call *call) {
    if (call->count > 1)
        replace(pass, call->name, "\"overlay\"");
}

/* As a distinct count, an index can answer it. */
static void respell_size(struct pass *pass, const struct call *call) {
    struct call inner;
    if (call->count != 1 || !token_is_word(call->arguments[0], "collect_set") ||
        !read_call(pass, call->arguments[0], &inner) || inner.closer + 1 != call->closer)
        return;
    replace(pass, call->name, "count");
    replace(pass, inner.name, "DISTINCT ");
}

static void respell_exact_percentile(struct pass *pass, const struct call *call) {
    if (call->count != 2)
        return;
    replace(pass, call->name, "quantile_cont");
    const struct token *value = call->arguments[0] + token_is_word(call->arguments[0], "distinct");
    edit_of(pass, value)->before = "CAST(";
    edit_of(pass, call->arguments[1] - 1)->before = " AS DOUBLE)";
    if (token_is_word(call->arguments[1], "array") && token_is_symbol(call->arguments[1] + 1, '('))
        replace(pass, call->arguments[1], "list_value");
}

static void respell_date_trunc(struct pass *pass, const struct call *call) {
    respell_first_unit(pass, call);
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
    } else if (call->count == 1) {
        replace(pass, call->name, arena_printf(pass->arena, "kylin_%s", token_value(pass->arena, call->name)));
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
    {"cast try_cast", respell_cast},
    {"date_part datepart date_diff", respell_first_unit},
    {"date_sub", respell_date_sub},
    {"trunc", respell_trunc},
    {"instr", respell_instr},
    {"overlay", respell_overlay},
    {"size", respell_size},
    {"percentile", respell_exact_percentile},
};

void respell_call(struct pass *pass, const struct call *call) {
    for (size_t i = 0; i < COUNT_OF(call_rules); i++)
        if (token_is_word(call->name, call_rules[i].names))
            call_rules[i].respell(pass, call);
}

/* The escapes' names for functions that DuckDB lacks, or has with another meaning. */
void respell_escaped_function(struct pass *pass, const struct token *name) {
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
        {"length", "odbc_length"},
    };
    for (size_t i = 0; i < COUNT_OF(renames); i++)
        if (token_is_word(name, renames[i][0]) && token_is_symbol(name + 1, '('))
            replace(pass, name, renames[i][1]);
}
