/* Computed columns by name. */
#include "engine/query/bound_statement.h"

#include "base/text.h"

struct expansion {
    struct arena *arena;
    const struct bound_project *bound;
    const struct model *model;
    froms leaves; /* of the query that the name is in */
    const struct expr *name;
    struct expr *spelled;
    bool all_found;
};

static bool is_name_at(void *offset, const struct expr *expr) {
    return expr->kind == EXPR_NAME && expr->offset == *(ptrdiff_t *)offset;
}

/* The qualifier that was written wins; then the model's own alias, since one table may be joined twice. */
static const char *qualifier_for(struct expansion *expansion, const struct relation *relation) {
    strings written = expansion->name->names;
    const char *given = written.len > 1 ? written.at[written.len - 2] : NULL, *found = NULL;
    size_t count = 0;
    EACH (each, expansion->leaves) {
        const struct from *leaf = *each;
        if (leaf->kind != FROM_TABLE || bound_table(expansion->bound, leaf->schema, leaf->name) != relation->table)
            continue;
        found = from_binding_name(leaf);
        if (name_equal(found, given) || (!given && name_equal(found, relation->alias)))
            return found;
        count++;
    }
    expansion->all_found &= count == 1;
    if (count == 1)
        return found;
    return count ? NULL : given;
}

static struct expr *with_names(void *context, struct expr *expr) {
    struct expansion *expansion = context;
    if (expr->kind != EXPR_COLUMN)
        return expr_map(expansion->arena, expr, with_names, context);
    struct expr *name = expr_new(expansion->arena, EXPR_NAME, NULL, (exprs){0});
    const char *qualifier = qualifier_for(expansion, &expansion->model->relations.at[expr->relation]);
    if (qualifier)
        PUSH(expansion->arena, name->names, qualifier);
    PUSH(expansion->arena, name->names, expr->text);
    return name;
}

/* Prefers a model whose tables are all in the query, and then the query's own. */
static void spell(struct expansion *expansion, const char *home_model) {
    int best = -1;
    strings written = expansion->name->names;
    EACH (entry, expansion->bound->models) {
        const struct named_expr *computed =
            entry->model ? named_expr_find(entry->model->computed, written.at[written.len - 1]) : NULL;
        if (!computed || !access_allows(expansion->bound, entry->model, computed->expr))
            continue;
        expansion->model = entry->model;
        expansion->all_found = true;
        struct expr *spelled = with_names(expansion, computed->expr);
        int merit = 2 * expansion->all_found + text_equal(entry->name, home_model);
        if (merit > best && (spelled->kind != EXPR_NAME || !name_equal(computed->expr->text, computed->name))) {
            expansion->spelled = spelled;
            best = merit;
        }
    }
}

static struct expr *replace(void *context, struct expr *expr) {
    const struct expansion *expansion = context;
    return expr == expansion->name ? expansion->spelled : expr_map(expansion->arena, expr, replace, context);
}

bool query_expand_computed(struct db_call call, const struct bound_project *bound, const char *home_model,
                           struct query *statement, ptrdiff_t offset) {
    queries all = offset < 0 ? (queries){0} : query_all(call.arena, statement);
    EACH (query, all) {
        expr_places places = query_expressions(call.arena, *query);
        EACH (each, places) {
            struct expr **place = *each;
            struct expansion expansion = {.arena = call.arena,
                                          .bound = bound,
                                          .leaves = query_leaves(call.arena, *query),
                                          .name = expr_find(*place, is_name_at, &offset)};
            if (expansion.name)
                spell(&expansion, home_model);
            if (!expansion.spelled)
                continue;
            EACH (named, all)
                parse_pin_names(call, *named);
            const char *alias =
                (*place)->alias ? (*place)->alias : expansion.name->names.at[expansion.name->names.len - 1];
            *place = expr_aliased(call.arena, replace(&expansion, *place), alias);
            return true;
        }
    }
    return false;
}
