#include "engine/lake/iceberg_deletes.h"

#include "base/file.h"
#include "base/map.h"
#include "base/text.h"

struct candidate {
    const struct iceberg_entry *entry;
    struct lake_deletes deletes;
};
typedef VEC(const struct candidate *) candidates;

static const struct iceberg_range *range_of(const struct iceberg_entry *entry, int64_t id) {
    EACH (range, entry->ranges)
        if (range->id == id)
            return range;
    return NULL;
}

static bool are_apart(const struct iceberg_entry *data, const struct iceberg_entry *deletes,
                      const struct lake_field *key) {
    const struct iceberg_range *a = range_of(data, key->id), *b = range_of(deletes, key->id);
    bool is_an_integer = name_listed(key->type, "INTEGER BIGINT DATE") || text_starts(key->type, "TIME");
    return is_an_integer && a && b && !(a->may_have_nulls && b->may_have_nulls) &&
           (a->most < b->least || b->most < a->least);
}

/* Deletes by position reach the rows of their own commit, and deletes by value only earlier ones. The bounds leave out
 * those that could delete nothing, so that the file keeps its version and its cuboids. */
static bool bears_on(const struct candidate *candidate, const struct iceberg_entry *data) {
    const struct iceberg_entry *deletes = candidate->entry;
    if (deletes->content == ICEBERG_POSITION_DELETES)
        return data->sequence <= deletes->sequence &&
               (!deletes->first_target || strcmp(deletes->first_target, data->location) <= 0) &&
               (!deletes->last_target ||
                strncmp(data->location, deletes->last_target, strlen(deletes->last_target)) <= 0);
    EACH (key, candidate->deletes.keys)
        if (are_apart(data, deletes, key))
            return false;
    return data->sequence < deletes->sequence;
}

/* Where data files find it: by their own location, by their partition, or by "" for all. */
static const char *scope_of(const struct iceberg_entry *entry) {
    if (entry->first_target && text_equal(entry->first_target, entry->last_target) &&
        text_ends(entry->first_target, ".parquet"))
        return entry->first_target;
    return entry->partition;
}

static bool add_candidate(struct remote_call call, const struct iceberg_metadata *metadata,
                          const struct iceberg_entry *entry, struct map *by_scope) {
    bool by_value = entry->content == ICEBERG_EQUALITY_DELETES;
    struct candidate *candidate = NEW(call.arena, struct candidate);
    *candidate = (struct candidate){
        .entry = entry,
        .deletes = {.kind = by_value ? DELETES_BY_VALUE : DELETES_BY_POSITION, .object = entry->object}};
    for (size_t i = 0; by_value && i < MAX(entry->equality_ids.len, 1); i++) {
        const struct lake_field *key =
            entry->equality_ids.len ? iceberg_column(call.arena, metadata, entry->equality_ids.at[i]) : NULL;
        if (!key || !key->type)
            return fail(call.err, ENOTSUP, "%s has equality deletes by a nested or unknown field, which cannot be read",
                        entry->object.name);
        PUSH(call.arena, candidate->deletes.keys, *key);
    }
    if (!map_get(by_scope, scope_of(entry)))
        map_put(by_scope, scope_of(entry), NEW(call.arena, candidates));
    candidates *list = map_get(by_scope, scope_of(entry));
    PUSH(call.arena, *list, candidate);
    return true;
}

static const struct lake_file *file_of(struct arena *arena, const struct iceberg_entry *data,
                                       const struct map *by_scope) {
    const char *scopes[] = {data->location, data->partition, *data->partition ? "" : NULL};
    struct lake_file file = {.object = data->object, .location = data->location, .constants = data->constants};
    strings version = {0};
    for (size_t i = 0; i < COUNT_OF(scopes) && scopes[i]; i++) {
        const candidates *list = map_get(by_scope, scopes[i]);
        for (size_t n = 0; list && n < list->len; n++) {
            if (!bears_on(list->at[n], data))
                continue;
            PUSH(arena, file.deletes, &list->at[n]->deletes);
            PUSH(arena, version, path_name(list->at[n]->entry->location));
        }
    }
    texts_sort(version);
    file.version = CONCAT(arena, data->object.version, data->partition, " ", text_join(arena, version, "/"));
    return arena_copy(arena, &file, sizeof file);
}

bool iceberg_deletes_assign(struct remote_call call, const struct iceberg_metadata *metadata,
                            iceberg_entry_list entries, struct lake_snapshot *snapshot) {
    struct map by_scope = {.arena = call.arena};
    EACH (entry, entries)
        if ((*entry)->content != ICEBERG_DATA && !add_candidate(call, metadata, *entry, &by_scope))
            return false;
    EACH (entry, entries)
        if ((*entry)->content == ICEBERG_DATA)
            PUSH(call.arena, snapshot->files, file_of(call.arena, *entry, &by_scope));
    return true;
}
