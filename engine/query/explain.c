#include "engine/query/explain.h"

#include "base/text.h"

#include <inttypes.h>
#include <string.h>

bool explain_strip(struct arena *arena, struct tokens *tokens, enum explain *explain, struct error *err) {
    const struct token *first = tokens->list.at, *query = first + 1;
    *explain = EXPLAIN_NONE;
    if (!token_is_word(first, "explain"))
        return true;
    *explain = token_is_word(query, "analyze analyse") ? EXPLAIN_ANALYZE : EXPLAIN_PLAN;
    if (*explain == EXPLAIN_ANALYZE)
        query++;
    else if (token_is_word(query, "plan") && token_is_word(query + 1, "for")) /* as Kylin has it */
        query += 2;
    const struct token *option = query + token_is_symbol(query, '(');
    if (query->kind == TOKEN_END || token_is_symbol(query, ';') ||
        token_is_word(option, "analyze analyse verbose format costs explain plan")) {
        error_set(err, EINVAL, "EXPLAIN takes a query, and no options");
        error_hint(err, "write EXPLAIN SELECT ..., or EXPLAIN ANALYZE SELECT ... to run it too");
        return false;
    }
    char *text = arena_copy(arena, tokens->text, strlen(tokens->text) + 1);
    for (const struct token *keyword = first; keyword < query; keyword++)
        memset(text + (keyword->start - tokens->text), ' ', keyword->length);
    *tokens = tokenize(arena, text);
    return true;
}

columns explain_columns(struct arena *arena) {
    columns all = {0};
    PUSH(arena, all, (struct column){"kind", "VARCHAR"});
    PUSH(arena, all, (struct column){"name", "VARCHAR"});
    PUSH(arena, all, (struct column){"detail", "VARCHAR"});
    return all;
}

static void add_row(struct result *result, const char *kind, const char *name, const char *detail) {
    result_add_cell(result, cell_of(kind));
    result_add_cell(result, cell_of(name));
    result_add_cell(result, cell_of(detail));
    result->header.rows++;
}

static void add_plan(struct result *result, struct arena *arena, const struct plan_summary *plan) {
    add_row(result, "route", route_name(plan->route), plan->as_built ? "as of the last build" : NULL);
    EACH (index, plan->indexes)
        add_row(result, "index", *index, NULL);
    if (plan->indexes.len)
        add_row(result, "segments", NULL,
                arena_printf(arena, "%zu read, %zu pruned, %zu from the source", plan->segments.read,
                             plan->segments.pruned, plan->segments.from_source));
    EACH (each, plan->scanned)
        add_row(result, "scanned", each->table,
                each->rows < 0 ? NULL : arena_printf(arena, "%" PRId64 " rows", each->rows));
    EACH (each, plan->rejected)
        add_row(result, "rejected", each->index, each->reason.text);
}

void explain_outcome(struct outcome *outcome, enum explain explain, const char *refusal) {
    struct result *result = &outcome->result;
    size_t rows = result->header.rows;
    bool truncated = result->truncated;
    result_discard_rows(result);
    result->header.columns = explain_columns(outcome->arena);
    add_plan(result, outcome->arena, &outcome->plan);
    if (refusal)
        add_row(result, "refused", NULL, refusal);
    if (explain == EXPLAIN_ANALYZE) {
        add_row(result, "engine", executor_name(outcome->plan.executor), outcome->plan.native_refusal);
        add_row(result, "result", NULL,
                arena_printf(outcome->arena, "%zu rows%s", rows, truncated ? ", cut by default_limit" : ""));
    } else { /* nothing was read, so the history must count neither a hit nor a scan */
        outcome->plan = (struct plan_summary){.route = ROUTE_SOURCE};
    }
}
