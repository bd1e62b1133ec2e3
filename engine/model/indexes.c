/* Binding indexes.json to its model. */
#include "engine/model/binding.h"

#include "base/text.h"

#define INDEXES_FILE "indexes.json"

static void hold(struct arena *arena, struct index *index, fields *list, const struct field *field) {
    if (bits_have(index->holds, field->id))
        return;
    bits_add(arena, &index->holds, field->id);
    index->relations |= field->relations;
    PUSH(arena, *list, field);
}

static bool fail_unlisted(struct binding *binding, const char *what, const char *typed, named_exprs listed) {
    strings known = named_expr_names(binding->call.arena, listed);
    error_set(binding->call.err, EINVAL, "\"%s\" is not among the %s in model.json", typed, what);
    error_suggest(binding->call.err, typed, known.at, known.len);
    return false;
}

static const struct field *find_dimension(struct binding *binding, const char *name) {
    const struct named_expr *named = named_expr_find(binding->model->dimensions, name);
    if (named)
        return named->fields.at[0];
    struct expr *expr = bind_name(binding, name);
    const struct field *field = expr ? bind_value_field(binding, name, expr) : NULL;
    EACH (dimension, binding->model->dimensions)
        if (dimension->fields.at[0] == field)
            return field;
    fail_unlisted(binding, "dimensions", name, binding->model->dimensions);
    return NULL;
}

static const struct field *find_key(struct binding *binding, const struct index *index, const char *name) {
    if (!index->def->detail)
        return find_dimension(binding, name);
    struct expr *expr = bind_name(binding, name);
    return expr ? bind_value_field(binding, name, expr) : NULL;
}

static bool hold_keys(struct binding *binding, struct index *index, strings names, const char *json_key) {
    EACH (name, names) {
        const struct field *field = find_key(binding, index, *name);
        if (!field)
            return binding_fail_at(binding, INDEXES_FILE, "%s.%s", index->def->path, json_key);
        hold(binding->call.arena, index, &index->keys, field);
    }
    return true;
}

static bool hold_measures(struct binding *binding, struct index *index) {
    const struct model *model = binding->model;
    hold(binding->call.arena, index, &index->states, model->row_count);
    EACH (name, index->def->measures)
        if (!named_expr_find(model->measures, *name) && !fail_unlisted(binding, "measures", *name, model->measures))
            return binding_fail_at(binding, INDEXES_FILE, "%s.measures", index->def->path);
    EACH (measure, model->measures)
        if (index->def->all_measures || names_contain(index->def->measures, measure->name))
            EACH (state, measure->fields)
                hold(binding->call.arena, index, &index->states, *state);
    return true;
}

static bool hold_joins(struct binding *binding, struct index *index) {
    const struct model *model = binding->model;
    strings aliases = {0};
    index->joins = index->def->lists_joins ? index->relations : model_all_relations(model);
    for (size_t n = 1; n < model->relations.len; n++) {
        PUSH(binding->call.arena, aliases, model->relations.at[n].alias);
        index->joins |=
            names_contain(index->def->joins, model->relations.at[n].alias) ? model->relations.at[n].needs : 0;
    }
    EACH (name, index->def->joins) {
        if (names_contain(aliases, *name))
            continue;
        error_set(binding->call.err, EINVAL, "\"%s\" is not among the joins in model.json", *name);
        error_suggest(binding->call.err, *name, aliases.at, aliases.len);
        return binding_fail_at(binding, INDEXES_FILE, "%s.joins", index->def->path);
    }
    for (size_t n = 1; n < model->relations.len; n++)
        if (index->joins & RELATION(n))
            bits_add(binding->call.arena, &index->holds, model->relations.at[n].matched->id);
    return true;
}

static bool bind_index(struct binding *binding, struct index *index) {
    struct arena *arena = binding->call.arena;
    const struct index_def *def = index->def;
    if (!hold_keys(binding, index, def->sort_by, "sort_by"))
        return false;
    index->sort_key_count = index->keys.len;
    if (!hold_keys(binding, index, def->columns, def->columns_key) || !(def->detail || hold_measures(binding, index)))
        return false;
    if (!def->detail)
        index->sort_key_count = index->keys.len;
    if (def->shard_by && !(index->shard = find_key(binding, index, def->shard_by)))
        return binding_fail_at(binding, INDEXES_FILE, "%s.shard_by", def->path);
    if (index->shard)
        hold(arena, index, &index->keys, index->shard);
    if (!hold_joins(binding, index))
        return false;

    /* Shards follow DuckDB's hash(), so its version is part of a sharded index's digest. */
    struct buf keys = {.arena = arena};
    buf_printf(&keys, "%s %zu %s%s", def->detail ? "detail" : "aggregate", index->sort_key_count,
               index->shard ? "hash-1.4 " : "", index->shard ? index->shard->stored : "");
    EACH (key, index->keys)
        buf_printf(&keys, " %s", (*key)->stored);
    index->keys_digest = digest_of(arena, keys.bytes);
    return true;
}

bool model_bind_indexes(struct db_call call, struct model *model, const struct indexes_def *def) {
    struct binding binding = {.call = call, .model = model};
    model->indexes.len = 0;
    EACH (each, def->indexes) {
        struct index index = {
            .def = each, .full_name = arena_printf(call.arena, "%s/%s", model->name, each->name), .relations = FACT};
        if (!bind_index(&binding, &index)) {
            model->indexes.len = 0;
            return false;
        }
        PUSH(call.arena, model->indexes, index);
    }
    return true;
}
