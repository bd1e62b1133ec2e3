/* The quick parser's GROUP BY. The sets come in DuckDB's order. */
#include "engine/sql/quick.h"

#include "base/text.h"
#include "engine/sql/print.h"

enum { MOST_GROUPS = 32, MOST_SETS = 256 };

typedef uint32_t group_set; /* a bit for each position */
typedef VEC(group_set) group_sets;

struct grouping {
    struct quick_parser *parser;
    struct query *query;
    strings keys; /* of its groups */
};

/* Only DuckDB can tell whether two that are nearly alike count as one. */
static group_set read_group(struct grouping *grouping) {
    struct arena *arena = grouping->parser->arena;
    exprs *groups = &grouping->query->groups;
    struct expr *group = quick_expr(grouping->parser);
    const char *key = expr_key(arena, group, NULL);
    size_t position = 0;
    while (position < grouping->keys.len && !name_equal(grouping->keys.at[position], key))
        position++;
    if (position == MOST_GROUPS || expr_find_kind(group, EXPR_QUERY) ||
        (position < grouping->keys.len && (group->kind != EXPR_NAME && group->kind != EXPR_LITERAL)) ||
        (position < grouping->keys.len && !text_equal(grouping->keys.at[position], key))) {
        quick_give_up(grouping->parser);
        return 0;
    }
    if (position == grouping->keys.len) {
        PUSH(arena, *groups, group);
        PUSH(arena, grouping->keys, key);
    }
    return (group_set)1 << position;
}

/* A group, or a list of them in brackets. */
static group_set read_unit(struct grouping *grouping) {
    struct quick_parser *parser = grouping->parser;
    group_set set = 0;
    if (!quick_take_symbol(parser, '('))
        return read_group(grouping);
    while (!parser->has_given_up && !quick_take_symbol(parser, ')')) {
        if (set)
            quick_expect_symbol(parser, ',');
        set |= read_group(grouping);
    }
    return set;
}

static group_sets read_units(struct grouping *grouping, bool may_be_empty) {
    group_sets units = {0};
    quick_expect_symbol(grouping->parser, '(');
    do {
        PUSH(grouping->parser->arena, units, read_unit(grouping));
        if (!units.at[units.len - 1] && !may_be_empty)
            quick_give_up(grouping->parser);
    } while (quick_take_symbol(grouping->parser, ','));
    quick_expect_symbol(grouping->parser, ')');
    return units;
}

static void add_subsets(struct arena *arena, group_set chosen, group_sets units, size_t first, group_sets *sets) {
    PUSH(arena, *sets, chosen);
    for (size_t i = first; i < units.len && sets->len <= MOST_SETS; i++)
        add_subsets(arena, chosen | units.at[i], units, i + 1, sets);
}

static group_sets read_element(struct grouping *grouping) {
    struct quick_parser *parser = grouping->parser;
    group_sets sets = {0};
    if (quick_sees(parser, 0, "grouping") && quick_sees(parser, 1, "sets")) {
        parser->at += 2;
        return read_units(grouping, true);
    }
    if (quick_take(parser, "cube")) {
        add_subsets(parser->arena, 0, read_units(grouping, false), 0, &sets);
    } else if (quick_take(parser, "rollup")) {
        group_sets units = read_units(grouping, false);
        PUSH(parser->arena, sets, 0);
        EACH (unit, units)
            PUSH(parser->arena, sets, sets.at[sets.len - 1] | *unit);
    } else {
        bool is_empty = token_is_symbol(parser->at, '(') && token_is_symbol(parser->at + 1, ')');
        PUSH(parser->arena, sets, is_empty ? read_unit(grouping) : read_group(grouping));
    }
    return sets;
}

void quick_groups(struct quick_parser *parser, struct query *query) {
    struct arena *arena = parser->arena;
    struct grouping grouping = {.parser = parser, .query = query};
    group_sets sets = read_element(&grouping);
    while (sets.len <= MOST_SETS && quick_take_symbol(parser, ',')) {
        group_sets next = read_element(&grouping), product = {0};
        for (size_t i = 0; i < sets.len && product.len <= MOST_SETS; i++)
            EACH (right, next)
                PUSH(arena, product, sets.at[i] | *right);
        sets = product;
    }
    if (sets.len > MOST_SETS)
        quick_give_up(parser);
    EACH (set, sets) {
        positions members = {0};
        for (size_t i = 0; i < query->groups.len; i++)
            if (*set >> i & 1)
                PUSH(arena, members, i);
        PUSH(arena, query->sets, members);
    }
}
