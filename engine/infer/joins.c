/* Joins: proposed by the columns' names, and accepted on their values. */
#include "engine/infer/infer.h"

#include "base/text.h"
#include "engine/duck/quote.h"
#include "engine/sql/types.h"
#include "meta/tidy.h"

#include <ctype.h>
#include <string.h>

#define MATCHED_IF_NAMED_ALIKE 0.5
#define MATCHED_OTHERWISE 0.9

static const char *letters_of(struct arena *arena, const char *name) {
    struct buf letters = {.arena = arena};
    for (; *name; name++)
        if (isalnum((unsigned char)*name) || (unsigned char)*name > 127)
            buf_byte(&letters, (char)tolower((unsigned char)*name));
    return buf_text(&letters);
}

/* store_id and store_id; store_id and stores.id; lo_custkey and c_custkey; store and stores.code. */
static bool named_alike(struct arena *arena, const char *outer, const char *table, const char *own) {
    const char *a = letters_of(arena, outer), *b = letters_of(arena, own), *thing = letters_of(arena, table);
    thing = arena_slice(arena, thing, strlen(thing) - (text_ends(thing, "ies") ? 3 : text_ends(thing, "s")));
    if (*thing && strstr(a, thing) && (text_ends(a, b) || strlen(a) <= strlen(thing) + 1))
        return true;
    const char *rest_a = strchr(outer, '_'), *rest_b = strchr(own, '_');
    return !name_listed(b, "id key code no name") &&
           (text_ends(a, b) ||
            (rest_a && rest_b && rest_a - outer <= 2 && rest_b - own <= 2 && name_equal(rest_a, rest_b)));
}

/* Small integers fall within any table's ids, so only text, dates and day numbers can join on values alone. */
static double share_needed(struct arena *arena, const struct column_profile *outer, const struct table_profile *table,
                           const struct column_profile *own) {
    const char *a = outer->column->type, *b = own->column->type;
    if (outer->is_key || !outer->values || own->distinct != own->values || !type_equality_is_identity(b) ||
        !(text_equal(a, b) || (type_is_integer(a) && type_is_integer(b))))
        return 2;
    if (named_alike(arena, outer->column->name, table->table->def->name, own->column->name))
        return MATCHED_IF_NAMED_ALIKE;
    return own->values == table->rows && (name_listed(b, "VARCHAR UUID") || own->is_day_number) ? MATCHED_OTHERWISE : 2;
}

static bool is_taken(const struct star_schema *star, const char *alias) {
    EACH (member, star->members)
        if (name_equal(member->alias, alias))
            return true;
    return false;
}

static void add_join(struct star_schema *star, struct member from, struct column_profile *outer,
                     struct table_profile *table, struct column_profile *own, int64_t matched) {
    struct arena *arena = star->call.arena;
    const struct table_def *def = table->table->def;
    const char *alias = is_taken(star, def->name)
                            ? arena_printf(arena, "%s_%s", letters_of(arena, outer->column->name), def->name)
                            : def->name;
    const char *on = arena_printf(arena, "%s.%s = %s.%s", sql_name_if_needed(arena, from.alias),
                                  sql_name_if_needed(arena, outer->column->name), sql_name_if_needed(arena, alias),
                                  sql_name_if_needed(arena, own->column->name));
    bool all = matched == from.profile->rows;
    json_array_append_new(json_member(star->inference->model, "joins", json_array),
                          json_pack("{ssss*ssss}", "table", def->key, "alias", alias == def->name ? NULL : alias,
                                    "type", all ? "inner" : "left", "on", on));
    buf_printf(&star->inference->account, "Join:        %s (%s of rows match)\n", on,
               all ? "100%" : arena_printf(arena, "%d%%", (int)(100 * matched / MAX(from.profile->rows, 1))));
    outer->is_key = own->is_key = true;
    PUSH(arena, star->members, (struct member){.alias = alias, .profile = table});
}

static bool join_table(struct star_schema *star, struct member from, struct table_profile *table, double share) {
    struct arena *arena = star->call.arena;
    const struct column_profile *key = NULL;
    EACH (own, table->columns) {
        EACH (outer, from.profile->columns) {
            grid matched;
            if ((key && key != own) || share_needed(arena, outer, table, own) != share ||
                star->members.len > JOIN_LIMIT)
                continue;
            if (!db_query(star->call,
                          arena_printf(arena, "SELECT count(*) FROM %s WHERE %s IN (SELECT %s FROM %s)",
                                       table_sql_name(arena, from.profile->table), sql_name(arena, outer->column->name),
                                       sql_name(arena, own->column->name), table_sql_name(arena, table->table)),
                          &matched))
                return false;
            if ((double)cell_integer(matched.at[0][0]) >= share * (double)outer->values) {
                add_join(star, from, outer, table, own, cell_integer(matched.at[0][0]));
                key = own;
            }
        }
    }
    return true;
}

static bool is_member(const struct star_schema *star, const struct table_profile *table) {
    EACH (member, star->members)
        if (member->profile == table)
            return true;
    return false;
}

bool infer_joins(struct star_schema *star) {
    static const double shares[] = {MATCHED_IF_NAMED_ALIKE, MATCHED_OTHERWISE};
    for (size_t i = 0; i < star->members.len; i++)
        for (size_t s = 0; s < COUNT_OF(shares); s++)
            EACH (table, star->tables)
                if (!is_member(star, table) && !join_table(star, star->members.at[i], table, shares[s]))
                    return false;
    EACH (table, star->tables)
        if (!is_member(star, table))
            buf_printf(&star->inference->account,
                       "Not joined:  %s has no unique key that another table refers to; SQL can still use it\n",
                       table->table->def->key);
    return true;
}
