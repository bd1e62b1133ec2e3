/* A block's expressions. Names follow DuckDB's rules, clause by clause; where a name could mean two things,
 * or belongs to an outer query and is no argument, the block is refused. */
#include "engine/plan/block.h"

#include "base/text.h"
#include "engine/sql/functions.h"
#include "engine/sql/print.h"
#include "engine/sql/resolve.h"
#include "engine/sql/types.h"

enum { MOST_NODES = 200000 };

enum preference { COLUMN_FIRST, GROUPED_COLUMN_FIRST, NEITHER_FIRST };

struct resolver {
    struct block *block;
    scope visible;
    scope grouped;         /* the same outside WHERE and aggregates, if that differs */
    struct query *clauses; /* so far */
    strings aliases;       /* for each item: the one written, or NULL */
    enum preference preference;
    const struct expr *group; /* the one that is being read */
};

bool block_refuse(struct block *block, const char *format, ...) {
    va_list args;
    va_start(args, format);
    block->refusal = (struct refusal){.code = REFUSED_FORM, .text = arena_vprintf(block->call.arena, format, args)};
    va_end(args);
    return false;
}

/* The position, from 1, of the item with this name; 0 for none, and -1 for several. */
static ptrdiff_t find_item(const struct resolver *resolver, const struct expr *name, bool only_aliases) {
    ptrdiff_t found = 0;
    for (size_t i = 0; name->kind == EXPR_NAME && name->names.len == 1 && i < resolver->aliases.len; i++)
        if (name_equal(only_aliases ? resolver->aliases.at[i] : resolver->clauses->items.at[i]->alias,
                       name->names.at[0]))
            found = found ? -1 : (ptrdiff_t)i + 1;
    return found;
}

static bool same(struct arena *arena, const struct expr *a, const struct expr *b) {
    return text_equal(expr_key(arena, a, NULL), expr_key(arena, b, NULL));
}

static bool is_grouped(const struct resolver *resolver, const struct expr *column) {
    EACH (group, resolver->clauses->groups)
        if (same(resolver->block->call.arena, *group, column))
            return true;
    return false;
}

static scope outer_scope(const struct resolver *resolver) {
    return resolver->grouped.len ? resolver->grouped : resolver->visible;
}

/* In grouping sets a subquery's column turns NULL apart from the expression that it stands for, so the two must differ.
 */
static scope set_apart(struct arena *arena, scope visible) {
    scope apart = {0};
    EACH (column, visible) {
        PUSH(arena, apart, *column);
        if (column->expr->kind != EXPR_COLUMN)
            apart.at[apart.len - 1].expr = FORM(arena, "coalesce($, NULL)", column->expr);
    }
    return apart;
}

static struct expr *resolve_name(void *context, struct expr *name, bool within_aggregate) {
    const struct resolver *resolver = context;
    struct arena *arena = resolver->block->call.arena;
    bool ambiguous;
    struct expr *column =
        scope_find(arena, within_aggregate ? resolver->visible : outer_scope(resolver), name->names, &ambiguous);
    ptrdiff_t position = find_item(resolver, name, true);
    struct expr *item = position > 0 ? expr_aliased(arena, resolver->clauses->items.at[position - 1], NULL) : NULL;
    if (column &&
        (!position || within_aggregate || resolver->preference == COLUMN_FIRST || (item && same(arena, item, column)) ||
         (resolver->preference == GROUPED_COLUMN_FIRST && is_grouped(resolver, column))))
        return column;
    if (resolver->block->is_strict && (within_aggregate || resolver->preference == COLUMN_FIRST) &&
        name != resolver->group)
        item = NULL;
    if (item && !ambiguous && (!column || resolver->preference == GROUPED_COLUMN_FIRST))
        return item;
    if (!column && !position && !ambiguous && call_traits(name) & FUNCTION_CLOCK)
        return expr_sql(arena, text_lower(arena, name->names.at[0]));
    block_refuse(resolver->block,
                 column || position || ambiguous ? "%s could mean two things; rename the alias, or qualify the column"
                                                 : "%s belongs to an outer query; join to a grouped subquery instead",
                 print_for_user(arena, name));
    return NULL;
}

struct inspection {
    struct block *block;
    size_t nodes_left;
};

static bool binds_alone(const struct block *block, const struct expr *subquery) {
    struct arena *arena = block->call.arena;
    columns ignored;
    if (block->is_strict ||
        (!subquery->args.len && describe_plainly(block->call, block->bound, subquery->query, &ignored)))
        return true;
    return subquery->args.len
               ? typing_of(block->bound->typing, arena, FORM(arena, "(EXISTS $)", (struct expr *)subquery)) != NULL
               : typing_describe(block->bound->typing, block->call, print_query(arena, subquery->query), &ignored);
}

static bool is_unmatchable(void *context, const struct expr *expr) {
    struct inspection *inspection = context;
    struct block *block = inspection->block;
    if (!--inspection->nodes_left)
        return !block_refuse(block, "an expression has more than %d parts", MOST_NODES);
    if (expr->kind == EXPR_UNSEEN || expr->kind == EXPR_STAR)
        return !block_refuse(block, "COLUMNS() and #n cannot be matched; name the columns");
    if (expr_is(expr, EXPR_CALL, "alias"))
        return !block_refuse(block, "alias() gives a column's name, which an index does not keep");
    if (expr->query && !binds_alone(block, expr))
        return !block_refuse(block, "a subquery names the outer query in its FROM, an aggregate or a set operation; "
                                    "join to a grouped subquery instead");
    return false;
}

static struct expr *resolve(struct resolver *resolver, struct expr *expr, enum preference preference) {
    resolver->preference = preference;
    expr = resolve_names(resolver->block->call.arena, expr, resolve_name, resolver);
    return expr && !expr_find(expr, is_unmatchable,
                              &(struct inspection){.block = resolver->block, .nodes_left = MOST_NODES})
               ? expr
               : NULL;
}

struct expr *block_resolve_condition(struct block *block, scope visible, struct expr *condition) {
    return resolve(&(struct resolver){.block = block, .visible = visible}, condition, COLUMN_FIRST);
}

static bool add_item(struct resolver *resolver, struct expr *expr, const char *name, const char *alias) {
    struct arena *arena = resolver->block->call.arena;
    if (!expr)
        return false;
    PUSH(arena, resolver->clauses->items, expr_aliased(arena, expr, name));
    PUSH(arena, resolver->aliases, alias);
    return true;
}

static bool expand_star(struct resolver *resolver, const struct star *star) {
    size_t before = resolver->aliases.len;
    scope visible = outer_scope(resolver);
    EACH (column, visible) {
        if ((star->relation ? !name_equal(star->relation, column->qualifier) : column->merged) ||
            names_contain(star->excluded, column->name))
            continue;
        struct expr *replacement = NULL;
        EACH (each, star->replacements)
            replacement = name_equal((*each)->alias, column->name) ? *each : replacement;
        if (!add_item(resolver, replacement ? resolve(resolver, replacement, COLUMN_FIRST) : column->expr, column->name,
                      replacement ? column->name : NULL))
            return false;
    }
    return resolver->aliases.len > before || (!star->relation && visible.len) ||
           block_refuse(resolver->block, "* over a struct cannot be matched");
}

static bool read_items(struct resolver *resolver, exprs items, bool names_matter) {
    struct block *block = resolver->block;
    EACH (each, items) {
        struct expr *item = *each;
        const char *name = item->alias || item->kind != EXPR_NAME ? item->alias : item->names.at[item->names.len - 1];
        if (item->kind == EXPR_STAR) {
            if (!expand_star(resolver, item->star))
                return false;
            continue;
        }
        if (!name && names_matter &&
            (expr_find_trait(item, FUNCTION_UNNESTS) || !(name = parse_column_name(block->call, item))))
            return block_refuse(block, "a column of a subquery needs a name");
        if (!add_item(resolver, resolve(resolver, item, COLUMN_FIRST), name, item->alias))
            return false;
    }
    return true;
}

static size_t ordinal(const struct expr *expr) {
    return expr->kind == EXPR_LITERAL && type_is_integer(expr->type) ? (size_t)cell_integer(expr->value) : 0;
}

static bool group_by_all(struct resolver *resolver) {
    struct arena *arena = resolver->block->call.arena;
    struct query *clauses = resolver->clauses;
    positions set = {0};
    EACH (item, clauses->items) {
        if (expr_find_trait(*item, FUNCTION_AGGREGATE))
            continue;
        if (expr_find_kind(*item, EXPR_WINDOW) || expr_find_kind(*item, EXPR_QUERY) ||
            expr_find_trait(*item, FUNCTION_UNNESTS) ||
            ((*item)->kind != EXPR_LITERAL && !expr_find_kind(*item, EXPR_COLUMN)))
            return block_refuse(resolver->block, "GROUP BY ALL is unclear about %s; list the groups",
                                print_for_user(arena, *item));
        if ((*item)->kind == EXPR_LITERAL)
            continue;
        PUSH(arena, set, clauses->groups.len);
        PUSH(arena, clauses->groups, expr_aliased(arena, *item, NULL));
    }
    clauses->sets = (grouping_sets){0};
    if (set.len)
        PUSH(arena, clauses->sets, set);
    else if (!query_aggregates(arena, clauses))
        return block_refuse(resolver->block, "GROUP BY ALL has nothing to group");
    return true;
}

static bool read_groups(struct resolver *resolver, const struct query *query) {
    struct arena *arena = resolver->block->call.arena;
    exprs items = resolver->clauses->items;
    EACH (each, query->groups) {
        size_t position = ordinal(*each);
        resolver->group = *each;
        struct expr *group =
            position && position <= items.len ? items.at[position - 1] : resolve(resolver, *each, COLUMN_FIRST);
        if (!group)
            return false;
        PUSH(arena, resolver->clauses->groups, expr_aliased(arena, group, NULL));
    }
    return !query->group_all || group_by_all(resolver);
}

static struct expr *resolve_sort_key(struct resolver *resolver, struct expr *key) {
    struct arena *arena = resolver->block->call.arena;
    ptrdiff_t position = ordinal(key) ? (ptrdiff_t)ordinal(key) : find_item(resolver, key, true);
    bool ambiguous = false;
    if (!position && key->kind == EXPR_NAME && !scope_find(arena, resolver->visible, key->names, &ambiguous) &&
        ambiguous)
        position = find_item(resolver, key, false);
    if (position <= 0 && !(key = resolve(resolver, key, NEITHER_FIRST)))
        return NULL;
    for (size_t i = 0; position <= 0 && i < resolver->clauses->items.len; i++)
        position = same(arena, key, resolver->clauses->items.at[i]) ? (ptrdiff_t)i + 1 : 0;
    if (position <= 0)
        return key;
    key = expr_new(arena, EXPR_LITERAL, arena_printf(arena, "%td", position), (exprs){0});
    key->value = key->text;
    key->type = "INTEGER";
    return key;
}

static bool read_order(struct resolver *resolver, const struct query *query) {
    struct arena *arena = resolver->block->call.arena;
    EACH (each, query->order) {
        struct ordering ordering = *each;
        if (ordering.expr && !(ordering.expr = resolve_sort_key(resolver, ordering.expr)))
            return false;
        PUSH(arena, resolver->clauses->order, ordering);
    }
    EACH (each, query->distinct_on) {
        struct expr *key = resolve_sort_key(resolver, *each);
        if (!key)
            return false;
        PUSH(arena, resolver->clauses->distinct_on, key);
    }
    return true;
}

bool block_add_query(struct block *block, struct query *query, bool names_matter, struct query *clauses) {
    *clauses = (struct query){.reading = query->reading,
                              .distinct = query->distinct,
                              .sets = query->sets,
                              .order_all = query->order_all,
                              .limit_is_percent = query->limit_is_percent,
                              .limit = query->limit,
                              .offset = query->offset};
    struct resolver resolver = {.block = block, .clauses = clauses};
    struct expr *where = NULL;
    if (query->sample)
        return block_refuse(block, "a sample is drawn from rows, which an index has merged");
    if (query->from && !block_add_from(block, query->from, &resolver.visible))
        return false;
    resolver.grouped = query->sets.len > 1 ? set_apart(block->call.arena, resolver.visible) : (scope){0};
    if (!read_items(&resolver, query->items, names_matter))
        return false;
    struct resolver of_rows = resolver;
    of_rows.grouped = (scope){0};
    if (query->where && !(where = resolve(&of_rows, query->where, COLUMN_FIRST)))
        return false;
    expr_conjuncts(block->call.arena, where, &block->conjuncts);
    return read_groups(&resolver, query) &&
           (!query->having || (clauses->having = resolve(&resolver, query->having, GROUPED_COLUMN_FIRST))) &&
           (!query->qualify || (clauses->qualify = resolve(&resolver, query->qualify, NEITHER_FIRST))) &&
           read_order(&resolver, query);
}

bool query_aggregates(struct arena *arena, struct query *query) {
    expr_places places = query_expressions(arena, query);
    EACH (place, places)
        if (expr_find_trait(**place, FUNCTION_AGGREGATE))
            return true;
    return query->sets.len || query->group_all || query->having;
}

/* Of the rows that an aggregate index has merged, one serves as well as many when:
 *  (1) no window sees them;
 *  (2) they are ordered by their own columns only;
 *  (3) they are made DISTINCT as whole rows, or are read as a set and not counted off by a limit. */
bool block_ignores_repeats(const struct block *block) {
    struct query clauses = block->clauses;
    expr_places places = query_expressions(block->call.arena, &clauses);
    EACH (place, places)
        if (expr_find_kind(**place, EXPR_WINDOW)) /* (1) */
            return false;
    EACH (ordering, clauses.order)
        if (ordering->expr && ordering->expr->kind != EXPR_LITERAL) /* (2) */
            return false;
    bool counts_off = clauses.offset || clauses.limit_is_percent || (clauses.limit && clauses.reading == READ_AS_SET);
    return !clauses.distinct_on.len && (clauses.distinct || (clauses.reading != READ_AS_ROWS && !counts_off)); /* (3) */
}

/* EXISTS looks at no column, unless one makes rows or picks among them. */
static void drop_unread_items(struct block *block) {
    struct query *clauses = &block->clauses;
    if (clauses->reading != READ_FOR_EXISTENCE || block->aggregates || clauses->distinct || clauses->order.len)
        return;
    EACH (item, clauses->items)
        if (expr_find_trait(*item, FUNCTION_UNNESTS))
            return;
    clauses->items = EXPRS(block->call.arena, expr_sql(block->call.arena, "true"));
}

bool block_conditions_repeat(struct block *block) {
    const struct expr *drawn = NULL;
    EACH (conjunct, block->conjuncts)
        drawn = drawn ? drawn : expr_find_trait(*conjunct, FUNCTION_VOLATILE);
    EACH (input, block->inputs)
        drawn = drawn ? drawn : expr_find_trait(expr_and_all(block->call.arena, input->on), FUNCTION_VOLATILE);
    return !drawn || block_refuse(block, "%s() is drawn anew for each row", drawn->text);
}

/* Dissolving a subquery uncovers its tables' other columns, and one of those must not take an argument's place. */
static bool is_hidden_argument(void *context, const struct expr *expr) {
    const struct block *block = context;
    for (size_t i = 0; expr->kind == EXPR_OUTER && i < block->inputs.len; i++)
        if (columns_find(block->inputs.at[i].columns, expr->names.at[0]))
            return true;
    return false;
}

bool block_read(struct block *block, struct query *query, bool names_matter) {
    struct arena *arena = block->call.arena;
    if (!block_add_query(block, query, names_matter, &block->clauses))
        return false;
    expr_places places = query_expressions(arena, query);
    EACH (place, places)
        if (expr_find(**place, is_hidden_argument, block))
            return block_refuse(block, "a name of the outer query is also a column here; qualify it");
    block->aggregates = query_aggregates(arena, &block->clauses);
    drop_unread_items(block);
    block_factor_alternatives(block);
    return block_conditions_repeat(block);
}

bool expr_sees_row_order(void *unused, const struct expr *expr) {
    return expr->kind == EXPR_WINDOW ||
           ((call_traits(expr) & FUNCTION_AGGREGATE) && !expr->order && !measure_kind_of(expr, "INTEGER") &&
            !name_listed(expr->text, "count sum avg median quantile quantile_cont quantile_disc mad count_if"));
}
