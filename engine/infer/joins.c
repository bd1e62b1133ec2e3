/* Which tables are facts, and the joins around each. */
#include "engine/infer/schema.h"

#include "base/text.h"
#include "base/tidy.h"
#include "engine/duck/quote.h"

enum { FEWEST_FACT_ROWS = 1000, MOST_LINES_TO_A_HEADER = 10 };

static bool looks_like_facts(const struct table_profile *table) {
    bool refers = false, has_quantities = false, has_time = table_own_time(table);
    EACH (column, table->columns) {
        refers |= column->target != NULL;
        has_quantities |= column_is_quantity(column);
        has_time |= column->target && table_calendar_day(column->target);
    }
    if (table->rows < FEWEST_FACT_ROWS || (table->referrer_rows && table_calendar_day(table)))
        return false;
    if (!table->referrer_rows)
        return has_time || (refers && has_quantities);
    /* A header, such as orders: it has a time, and a few lines for each of its rows. */
    return has_time && (refers || has_quantities) && table->rows * MOST_LINES_TO_A_HEADER >= table->referrer_rows;
}

void choose_facts(table_profiles tables) {
    struct table_profile *largest = NULL;
    EACH (table, tables) {
        table->is_fact = looks_like_facts(table);
        /* One that nothing refers to comes before any that something does. */
        if (!largest ||
            (!table->referrer_rows != !largest->referrer_rows ? !table->referrer_rows : table->rows > largest->rows))
            largest = table;
    }
    if (largest)
        largest->is_fact = true;
}

static bool is_taken(const struct star_schema *star, const char *alias) {
    EACH (member, star->members)
        if (name_equal(member->alias, alias))
            return true;
    return false;
}

static bool is_member(const struct star_schema *star, const struct table_profile *table) {
    EACH (member, star->members)
        if (member->profile == table)
            return true;
    return false;
}

/* A table's first role has its name; another is called after its column: ship_date, to_airports. */
static const char *alias_for(const struct star_schema *star, const struct column_profile *column) {
    struct arena *arena = star->call.arena;
    const char *table = column->target->table->def->name, *role = text_join(arena, column->words.stem, "_");
    if (!is_taken(star, table))
        return table;
    const char *base = column->names_its_target && column->words.suffix && *role
                           ? role
                           : arena_printf(arena, "%s_%s", *role ? role : "other", table),
               *alias = base;
    for (int number = 2; is_taken(star, alias); number++)
        alias = arena_printf(arena, "%s_%d", base, number);
    return alias;
}

static void add_join(struct star_schema *star, size_t parent, const struct column_profile *column) {
    struct arena *arena = star->call.arena;
    const struct member *from = &star->members.at[parent];
    const struct table_def *def = column->target->table->def;
    const char *alias = alias_for(star, column);
    const char *on = arena_printf(arena, "%s.%s = %s.%s", sql_name_if_needed(arena, from->alias),
                                  sql_name_if_needed(arena, column->column->name), sql_name_if_needed(arena, alias),
                                  sql_name_if_needed(arena, column->target_key->column->name));
    json_t *joins = json_member(star->model->model, "joins", json_array);
    const char *parents_type =
        parent ? json_string_value(json_object_get(json_array_get(joins, parent - 1), "type")) : "inner";
    bool all = column->matched == from->profile->rows;
    json_array_append_new(joins, json_pack("{ssss*ssss}", "table", def->key, "alias", alias == def->name ? NULL : alias,
                                           "type", all ? parents_type : "left", "on", on));
    buf_printf(star->account, "Join:        %s (%d%% of rows match)\n", on,
               (int)(100 * column->matched / MAX(from->profile->rows, 1)));
    column->target->is_joined = true;
    PUSH(arena, star->members,
         (struct member){.alias = alias,
                         .profile = column->target,
                         .parent = parent,
                         .on = on,
                         .is_second_role = is_member(star, column->target)});
}

/* The fact table joins a table in each of its roles. Beyond that, a table is joined only if the star lacks it. */
void star_add_joins(struct star_schema *star, struct table_profile *fact) {
    fact->is_joined = true;
    PUSH(star->call.arena, star->members, (struct member){.alias = fact->table->def->name, .profile = fact});
    for (size_t m = 0; m < star->members.len; m++) {
        const struct table_profile *from = star->members.at[m].profile;
        EACH (column, from->columns) {
            bool is_own_date = m && !from->is_fact && column->target && table_calendar_day(column->target);
            if (column->target && column->target != fact && !is_own_date && !(m && is_member(star, column->target)) &&
                star->members.len <= JOIN_LIMIT)
                add_join(star, m, column);
        }
    }
}
