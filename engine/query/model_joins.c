#include "engine/query/model_joins.h"

#include "engine/model/rows.h"
#include "engine/sql/print.h"

static relation_set relations_seen(const struct bound_project *bound, const struct model *model) {
    relation_set seen = FACT;
    for (size_t n = 1; n < model->relations.len; n++) {
        bool joinable = (model->relations.at[n].needs & ~seen) == RELATION(n);
        EACH (key, model->relations.at[n].keys)
            joinable &= access_allows(bound, model, key->outer) && access_allows(bound, model, key->own);
        seen |= joinable ? RELATION(n) : 0;
    }
    return seen;
}

bool model_shows(const struct bound_project *bound, const struct model *model, const struct expr *expr) {
    return access_allows(bound, model, expr) && !(expr_relations(expr) & ~relations_seen(bound, model));
}

bool model_check_open(const struct bound_project *bound, const struct model *model, struct error *err) {
    if (access_grant(bound, model->relations.at[0].table) &&
        (!model->filter || model_shows(bound, model, model->filter)))
        return true;
    error_set(err, EACCES, "the model %s is closed to you", model->name);
    error_hint(err, "an admin can open its fact table%s with a rule in acl.json",
               model->filter ? ", and what its filter tests," : "");
    return false;
}

const char *model_joins_sql(struct arena *arena, const struct bound_project *bound, const struct model *model) {
    const char **tables = NEW_ARRAY(arena, const char *, model->relations.len);
    relation_set inner = 0;
    for (size_t n = 0; n < model->relations.len; n++) {
        tables[n] = table_sql_name(arena, model->relations.at[n].table);
        inner |= n && !model->relations.at[n].def->left ? RELATION(n) : 0;
    }
    return arena_printf(
        arena, "%s AS %s%s%s", tables[0], print_relation(arena, 0),
        rows_joins(arena, model, relations_seen(bound, model), inner, tables),
        model->filter ? CONCAT(arena, " JOIN (SELECT 1) AS \"#filter\" ON ", print_expr(arena, model->filter)) : "");
}
