/* Joins that are allowed, but seldom meant. */
#include "engine/status/status.h"

#include "base/text.h"
#include "engine/sql/print.h"
#include "engine/sql/types.h"

/* Types of one family compare as their values do. */
static const char *family_of(const char *type) {
    if (type_is_exact_number(type))
        return "exact";
    if (type_is(type, KIND_ENUM))
        return "VARCHAR";
    return type_is_timestamp(type) && !type_is(type, KIND_TIMESTAMPTZ) ? "TIMESTAMP" : type;
}

static void note_types(struct arena *arena, const char *place, const struct join_key *key, struct buf *out) {
    if (!text_equal(family_of(key->outer_type), family_of(key->own_type)))
        buf_printf(out,
                   "note: %s: %s is a %s, but %s is a %s, so rows may fail to match or to convert; \"columns\" in "
                   "project.json can give them one type\n",
                   place, print_for_user(arena, key->outer), key->outer_type, print_for_user(arena, key->own),
                   key->own_type);
}

static void note_repeats(struct db_call call, const char *place, const struct model *model, size_t n, struct buf *out) {
    struct arena *arena = call.arena;
    const struct relation *relation = &model->relations.at[n];
    strings keys = {0}, names = {0};
    grid repeated;
    EACH (key, relation->keys) {
        PUSH(arena, keys, print_expr(arena, key->own));
        PUSH(arena, names, print_for_user(arena, key->own));
    }
    const char *list = text_join(arena, keys, ", ");
    const char *query =
        arena_printf(arena,
                     "SELECT left(concat_ws(', ', %s), 80), count(*), count(*) OVER () FROM %s AS %s"
                     " WHERE (%s) IS NOT NULL GROUP BY %s HAVING count(*) > 1 ORDER BY 2 DESC, 1 LIMIT 1",
                     list, table_sql_name(arena, relation->table), print_relation(arena, n),
                     text_join(arena, keys, ") IS NOT NULL AND ("), list);
    if (!relation->table->problem && db_query(call, query, &repeated) && repeated.len)
        buf_printf(out,
                   "note: %s: %s has duplicate keys (%s of them; %s = %s is in %s rows), so the join repeats fact rows "
                   "and sums count them more than once\n",
                   place, relation->alias, repeated.at[0][2], text_join(arena, names, ", "), repeated.at[0][0],
                   repeated.at[0][1]);
}

void notes_of_joins(const struct bound_project *bound, const struct model *model, struct buf *out) {
    struct arena *arena = arena_new();
    struct error ignored; /* a query that makes the join will tell it */
    for (size_t n = 1; n < model->relations.len; n++) {
        const char *place = arena_printf(arena, "%s/model.json: joins[%td]", model->name,
                                         model->relations.at[n].def - model->def->joins.at);
        EACH (key, model->relations.at[n].keys)
            note_types(arena, place, key, out);
        note_repeats((struct db_call){.db = bound->runner, .arena = arena, .err = &ignored}, place, model, n, out);
    }
    arena_free(arena);
}
