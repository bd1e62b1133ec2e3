#include "engine/infer/schema.h"

#include "base/document.h"
#include "base/text.h"

static bool add_model(struct db_call call, struct table_profile *fact, struct inference *inference) {
    struct arena *arena = call.arena;
    const struct table_def *def = fact->table->def;
    struct inferred_model model = {.name = def->name,
                                   .model = json_in_arena(arena, json_pack("{sssb}", "fact", def->key, "auto", true)),
                                   .indexes = json_in_arena(arena, json_object())};
    struct star_schema star = {.call = call, .model = &model, .account = &inference->account};
    bool is_taken = text_equal(def->name, "ctl"); /* by the project's own */
    EACH (earlier, inference->models)
        is_taken |= name_equal(earlier->name, def->name);
    if (is_taken)
        model.name = arena_printf(arena, "%s_%s", def->schema, def->name);
    buf_separate(star.account, "\n");
    buf_printf(star.account, "Fact table:  %s (%lld rows)\n", def->key, (long long)fact->rows);
    star_add_joins(&star, fact);
    if (!star_add_fields(&star))
        return false;
    star_add_indexes(&star);
    PUSH(arena, inference->models, model);
    return true;
}

static struct table_profile *largest_fact_left(table_profiles tables, bits done) {
    struct table_profile *largest = NULL;
    EACH (table, tables)
        if (table->is_fact && !bits_have(done, (size_t)(table - tables.at)) &&
            (!largest || table->rows > largest->rows))
            largest = table;
    return largest;
}

bool infer_models(struct db_call call, const struct bound_project *bound, bool finds_money,
                  struct inference *inference) {
    struct arena *arena = call.arena;
    table_profiles tables = {.at = NEW_ARRAY(arena, struct table_profile, bound->def->tables.len),
                             .len = bound->def->tables.len};
    *inference = (struct inference){.money = json_in_arena(arena, json_object()), .account.arena = arena};
    if (!tables.len)
        return fail(call.err, EINVAL, "project.json has no tables");
    for (size_t i = 0; i < tables.len; i++)
        if (!profile_table(call, bound->tables[i], &tables.at[i]) ||
            (finds_money && !find_money(call, &tables.at[i], inference)))
            return false;
    if (!find_references(call, tables))
        return false;
    choose_facts(tables);
    bits done = {0};
    for (struct table_profile *fact; (fact = largest_fact_left(tables, done));) {
        bits_add(arena, &done, (size_t)(fact - tables.at));
        if (!add_model(call, fact, inference))
            return false;
    }
    EACH (table, tables)
        if (!table->is_joined)
            buf_printf(&inference->account,
                       "Not joined:  %s has no unique key that a fact table refers to; SQL can still use it\n",
                       table->table->def->key);
    return true;
}
