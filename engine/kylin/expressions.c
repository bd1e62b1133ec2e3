/* Kylin's SQL in a model. Each expression is tried on empty tables with Kylin's columns, so that one which we cannot
 * run is left out, and does not spoil the model. */
#include "engine/kylin/importer.h"

#include "base/text.h"
#include "engine/duck/quote.h"
#include "engine/sql/dialect.h"
#include "engine/sql/functions.h"
#include "engine/sql/guard.h"

#include <string.h>

static const struct kylin_relation *relation_called(const struct conversion *conversion, const char *alias) {
    EACH (relation, conversion->relations)
        if (name_equal(relation->kylin_alias, alias))
            return relation;
    return NULL;
}

static const struct kylin_computed *computed_called(const struct conversion *conversion, const char *alias,
                                                    const char *name) {
    EACH (computed, conversion->computed) {
        const char *own = text_at(computed->source, "tableAlias");
        if (name_equal(computed->name, name) && (!own || name_equal(own, alias)))
            return computed;
    }
    return NULL;
}

static bool is_a_name(const struct token *token) {
    return token->kind == TOKEN_WORD || token->kind == TOKEN_QUOTED || token->kind == TOKEN_BACKTICKED;
}

/* Kylin writes each column, computed or not, as [SCHEMA.]ALIAS.COLUMN. */
static const char *with_our_names(struct conversion *conversion, const struct tokens *tokens, bool spells_out) {
    struct arena *arena = conversion->arena;
    struct edit *edits = NEW_ARRAY(arena, struct edit, tokens->list.len + 1);
    for (const struct token *first = tokens->list.at, *last; first->kind != TOKEN_END; first = last + 1) {
        for (last = first; is_a_name(last) && token_is_symbol(last + 1, '.') && is_a_name(last + 2);)
            last += 2;
        if (last == first)
            continue;
        const char *alias = token_value(arena, last - 2), *name = token_value(arena, last), *ours;
        const struct kylin_relation *relation = relation_called(conversion, alias);
        const struct kylin_computed *computed = computed_called(conversion, alias, name);
        if (computed ? !computed->spelled_out : !relation) {
            error_set(conversion->importer->call.err, EINVAL, "it needs %s, which is not carried over",
                      computed ? name : alias);
            return NULL;
        }
        if (computed)
            ours =
                spells_out ? CONCAT(arena, "(", computed->spelled_out, ")") : sql_name_if_needed(arena, computed->name);
        else
            ours = CONCAT(arena, sql_name_if_needed(arena, relation->alias), ".", sql_name_if_needed(arena, name));
        for (const struct token *at = first; at <= last; at++)
            edits[at - tokens->list.at].instead = at == first ? ours : "";
    }
    return edits_apply(arena, tokens, edits).text;
}

/* NULL if the columns of one are not known. */
static const char *empty_tables(struct conversion *conversion, const char *sql) {
    struct arena *arena = conversion->arena;
    struct buf from = {.arena = arena};
    EACH (relation, conversion->relations) {
        json_t *column;
        size_t i;
        if (!relation->table)
            return NULL;
        buf_add(&from, from.len ? ", (SELECT 1" : "(SELECT 1");
        json_array_foreach (json_object_get(relation->table, "columns"), i, column) {
            const char *type = duckdb_type_for(arena, text_at(column, "datatype")), *name = text_at(column, "name");
            if (name && strcasestr(sql, name))
                buf_printf(&from, ", CAST(NULL AS %s) AS %s", type ? type : "VARCHAR[]", sql_name(arena, name));
        }
        buf_printf(&from, ") AS %s", sql_name(arena, relation->alias));
    }
    return from.bytes;
}

static bool try_out(struct conversion *conversion, const char *sql, const char **type) {
    struct db_call call = conversion->importer->call;
    const struct expr *expr = guard_parse_expression(call, sql),
                      *culprit = expr ? expr_find_trait(expr, FUNCTION_VOLATILE | FUNCTION_CLOCK) : NULL;
    const char *from = empty_tables(conversion, sql);
    struct tokens tokens = tokenize(call.arena, sql);
    columns described;
    *type = NULL;
    EACH (token, tokens.list)
        if (token->kind == TOKEN_WORD && is_clock_keyword(token_value(call.arena, token)))
            return fail(call.err, EINVAL, "it reads the clock");
    if (culprit)
        return fail(call.err, EINVAL, "%s() is not deterministic", culprit->text);
    if (!expr || !from)
        return expr;
    if (!db_describe(call,
                     CONCAT(call.arena, "SELECT ", dialect_translate(call.arena, &tokens, false).text, "\nFROM ", from),
                     &described))
        return false;
    *type = described.at[0].type;
    return true;
}

/* What both engines take, with other results. */
static void tell_of_other_meanings(struct conversion *conversion, const struct tokens *tokens) {
    static const char *const functions[][2] = {
        {"dayofweek", "Sunday is 0"},
        {"weekday", "Monday is 1"},
        {"concat", "it skips NULLs"},
        {"log", "its base is 10"},
        {"substr substring", "a start of 0 lies before the text"},
        {"regexp_replace", "it replaces the first match alone"},
        {"regexp_extract", "it gives the whole match unless a group is named"},
        {"split", "its separator is no pattern, and lists begin at 1"},
    };
    for (const struct token *token = tokens->list.at; token->kind != TOKEN_END; token++) {
        if (token->kind != TOKEN_WORD)
            continue;
        const char *word = text_lower(conversion->arena, token_value(conversion->arena, token));
        for (size_t i = 0; token_is_symbol(token + 1, '(') && i < COUNT_OF(functions); i++)
            if (name_listed(word, functions[i][0]))
                leave_out(conversion, "Kylin's meaning of %s(): here %s", word, functions[i][1]);
        if (text_equal(word, "as") && token[1].kind == TOKEN_WORD &&
            name_listed(token_value(conversion->arena, token + 1), "tinyint smallint int integer bigint"))
            leave_out(conversion, "Kylin's meaning of a cast to an integer: here a fraction is rounded");
    }
}

const char *expression_convert(struct conversion *conversion, const char *sql, const char **spelled_out,
                               const char **type) {
    struct tokens tokens;
    const char *whole = guard_tokenize(conversion->arena, sql, &tokens, conversion->importer->call.err)
                            ? with_our_names(conversion, &tokens, true)
                            : NULL,
               *found;
    if (!whole || !try_out(conversion, whole, &found))
        return NULL;
    tell_of_other_meanings(conversion, &tokens);
    if (spelled_out)
        *spelled_out = whole;
    if (type)
        *type = found;
    return with_our_names(conversion, &tokens, false);
}

const char *column_sql(struct conversion *conversion, const char *reference) {
    strings parts = text_split(conversion->arena, reference ? reference : "", ".");
    EACH (part, parts)
        *part = sql_name(conversion->arena, *part);
    return text_join(conversion->arena, parts, ".");
}

const char *column_convert(struct conversion *conversion, const char *reference) {
    if (reference && map_get(&conversion->converted, reference))
        return map_get(&conversion->converted, reference);
    strings parts = text_split(conversion->arena, reference ? reference : "", ".");
    if (parts.len < 2) {
        error_set(conversion->importer->call.err, EINVAL, "it is not written as TABLE.COLUMN");
        return NULL;
    }
    const char *alias = parts.at[parts.len - 2], *name = parts.at[parts.len - 1];
    const struct kylin_computed *computed = computed_called(conversion, alias, name);
    if (!expression_convert(conversion, column_sql(conversion, reference), NULL, NULL))
        return NULL;
    const char *ours =
        computed ? computed->name : CONCAT(conversion->arena, relation_called(conversion, alias)->alias, ".", name);
    map_put(&conversion->converted, reference, ours);
    return ours;
}
