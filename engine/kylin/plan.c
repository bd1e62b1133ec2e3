/* An index plan: its layouts, and its aggregation groups. */
#include "engine/kylin/importer.h"

#include "base/document.h"
#include "base/text.h"
#include "meta/index_def.h"

#include <string.h>

#define FIRST_TABLE_INDEX_ID 20000000000
#define NO_SHARDS "the shard columns of aggregate indexes, which are sorted instead"
enum { FIRST_MEASURE_ID = 100000 };

/* Each of these gives a new array. */
static json_t *columns_of(struct conversion *conversion, json_t *ids) {
    json_t *names = json_array(), *id;
    size_t i;
    json_array_foreach (ids, i, id) {
        const char *reference = json_integer_value(id) < FIRST_MEASURE_ID
                                    ? map_get(&conversion->columns, id_of(conversion->arena, id))
                                    : NULL,
                   *ours;
        if (reference && (ours = column_convert(conversion, reference)))
            add_once(names, ours);
        else if (reference)
            leave_out(conversion, "the column %s: %s", reference, conversion->importer->call.err->message);
    }
    return names;
}

static json_t *dimensions_of(struct conversion *conversion, json_t *ids) {
    json_t *names = columns_of(conversion, ids), *name;
    size_t i;
    json_array_foreach (names, i, name)
        add_once(json_object_get(conversion->model, "dimensions"), json_string_value(name));
    return names;
}

static json_t *measures_of(struct conversion *conversion, json_t *ids) {
    json_t *names = json_array(), *id;
    size_t i;
    json_array_foreach (ids, i, id) {
        const struct kylin_measure *measure = map_get(&conversion->measures, id_of(conversion->arena, id));
        for (size_t k = 0; measure && k < measure->names.len; k++)
            add_once(names, measure->names.at[k]);
    }
    return names;
}

/* It takes over the entry, and keeps it if it is one that indexes.json can hold. */
static void add(struct conversion *conversion, const char *kind, const char *name, json_t *entry) {
    struct arena *arena = arena_new();
    struct buf text = {.arena = arena};
    struct error err;
    json_append(&text, json_in_arena(arena, json_pack("{s{sO}}", kind, name, entry)), JSON_COMPACT);
    const struct indexes_def *alone = indexes_def_parse(arena, "indexes.json", text.bytes, text.len, &err);
    if (alone && (conversion->index_count + alone->indexes.len <= INDEX_LIMIT ||
                  fail(&err, EINVAL, "a model has up to %d indexes", INDEX_LIMIT))) {
        conversion->index_count += alone->indexes.len;
        json_object_set(json_member(conversion->indexes, kind, json_object), name, entry);
    } else {
        leave_out(conversion, "%s: %s", name, err.message);
    }
    json_decref(entry);
    arena_free(arena);
}

/* A ranking is exact here, so it needs the ranked columns as dimensions: in an index of its own, since they are many.
 */
static void add_rankings(struct conversion *conversion, const char *name, json_t *dimensions, json_t *measure_ids) {
    json_t *id;
    size_t i;
    json_array_foreach (measure_ids, i, id) {
        const struct kylin_measure *measure = map_get(&conversion->measures, id_of(conversion->arena, id));
        json_t *wider = json_in_arena(conversion->arena, json_deep_copy(dimensions));
        for (size_t k = 0; measure && k < measure->ranked.len; k++) {
            add_once(wider, measure->ranked.at[k]);
            add_once(json_object_get(conversion->model, "dimensions"), measure->ranked.at[k]);
        }
        if (json_array_size(wider) == json_array_size(dimensions))
            continue;
        leave_out(conversion, "the estimate of %s: rankings are exact, from indexes that also have %s",
                  measure->names.at[0], text_join(conversion->arena, measure->ranked, ", "));
        add(conversion, "indexes", CONCAT(conversion->arena, name, "_", measure->names.at[0]),
            json_pack("{sO so}", "dimensions", wider, "measures", json_texts(measure->names)));
    }
}

static void add_aggregate(struct conversion *conversion, const char *name, json_t *dimension_ids, json_t *measure_ids) {
    json_t *dimensions = json_in_arena(conversion->arena, dimensions_of(conversion, dimension_ids));
    add(conversion, "indexes", name,
        json_pack("{sO so}", "dimensions", dimensions, "measures", measures_of(conversion, measure_ids)));
    add_rankings(conversion, name, dimensions, measure_ids);
}

static void set_unless_empty(json_t *object, const char *key, json_t *list) {
    if (json_array_size(list))
        json_object_set(object, key, list);
    json_decref(list);
}

static void convert_layout(struct conversion *conversion, json_t *index, json_t *layout) {
    struct arena *arena = conversion->arena;
    const char *name = CONCAT(arena, "layout_", id_of(arena, json_object_get(layout, "id")));
    json_t *order = json_array_size(json_object_get(layout, "col_order")) ? json_object_get(layout, "col_order")
                                                                          : json_object_get(index, "dimensions"),
           *shards = json_in_arena(arena, columns_of(conversion, json_object_get(layout, "shard_by_columns")));
    bool is_detail = json_integer_value(json_object_get(index, "id")) >= FIRST_TABLE_INDEX_ID;
    if (is_detail && json_array_size(shards) > 1)
        leave_out(conversion, "shard columns after a table index's first");
    if (!is_detail && json_array_size(shards))
        leave_out(conversion, NO_SHARDS);
    if (!is_detail) {
        add_aggregate(conversion, name, order,
                      json_object_get(index, "measures") ? json_object_get(index, "measures") : order);
        return;
    }
    json_t *entry = json_pack("{so}", "columns", columns_of(conversion, order));
    set_unless_empty(entry, "sort_by", columns_of(conversion, json_object_get(layout, "sort_by_columns")));
    if (json_array_size(shards))
        json_object_set(entry, "shard_by", json_array_get(shards, 0));
    add(conversion, "indexes", name, entry);
}

static json_t *units_of(struct conversion *conversion, json_t *lists) {
    json_t *units = json_array(), *ids;
    size_t i;
    json_array_foreach (lists, i, ids) {
        json_t *unit = json_in_arena(conversion->arena, columns_of(conversion, ids));
        if (json_array_size(unit))
            json_array_append(units, unit);
    }
    return units;
}

static void convert_group(struct conversion *conversion, json_t *rules, json_t *group, const char *name) {
    json_t *rule = json_object_get(group, "select_rule"),
           *measure_ids =
               json_object_get(json_array_size(json_object_get(group, "measures")) ? group : rules, "measures"),
           *dimensions =
               json_in_arena(conversion->arena, dimensions_of(conversion, json_object_get(group, "includes"))),
           *entry = json_pack("{sO}", "include", dimensions);
    json_int_t own_cap = json_integer_value(json_object_get(rule, "dim_cap")),
               cap = own_cap > 0 ? own_cap : json_integer_value(json_object_get(rules, "global_dim_cap"));
    set_unless_empty(entry, "mandatory", columns_of(conversion, json_object_get(rule, "mandatory_dims")));
    set_unless_empty(entry, "hierarchies", units_of(conversion, json_object_get(rule, "hierarchy_dims")));
    set_unless_empty(entry, "joint", units_of(conversion, json_object_get(rule, "joint_dims")));
    if (cap > 0)
        json_object_set_new(entry, "max_dimensions", json_integer(cap));
    if (json_array_size(measure_ids))
        json_object_set_new(entry, "measures", measures_of(conversion, measure_ids));
    add(conversion, "groups", name, entry);
    add_rankings(conversion, name, dimensions, measure_ids);
}

static void convert_rules(struct conversion *conversion, json_t *rules) {
    json_t *groups = json_object_get(rules, "aggregation_groups"), *group;
    size_t i;
    json_array_foreach (groups, i, group)
        convert_group(conversion, rules, group, arena_printf(conversion->arena, "group_%zu", i + 1));
    if (json_array_size(json_object_get(rules, "dimensions")) &&
        !json_is_false(json_object_get(rules, "base_layout_enabled")))
        add_aggregate(conversion, "base", json_object_get(rules, "dimensions"), json_object_get(rules, "measures"));
    if (json_array_size(json_object_get(rules, "layout_black_list")))
        leave_out(conversion, "the list of layouts that were deleted from its groups, so those are built");
}

void plan_convert(struct conversion *conversion, json_t *plan) {
    json_t *index, *layout;
    size_t i, k;
    if (!plan)
        leave_out(conversion, "its indexes, since it has no index plan");
    if (json_array_size(json_object_get(plan, "agg_shard_by_columns")))
        leave_out(conversion, NO_SHARDS);
    json_array_foreach (json_object_get(plan, "indexes"), i, index)
        json_array_foreach (json_object_get(index, "layouts"), k, layout)
            convert_layout(conversion, index, layout);
    convert_rules(conversion, json_object_get(plan, "rule_based_index"));
}
