#include "meta/index_def.h"

#include "meta/group.h"

static struct index_def read_index(struct place place, const char *name) {
    bool detail = place_key(place, "columns").json && !place_key(place, "dimensions").json;
    const char *columns_key = detail ? "columns" : "dimensions";
    place_object(place, detail ? "columns sort_by shard_by enabled" : "dimensions measures joins enabled columns auto");
    if (!detail && place_key(place, "columns").json)
        place_fail(place, "an index has \"dimensions\" (aggregate) or \"columns\" (detail), not both");
    struct index_def index = {
        .name = name,
        .path = place.path,
        .columns_key = columns_key,
        .columns = place_texts(place_required(place, columns_key)),
        .measures = place_texts(place_key(place, "measures")),
        .joins = place_texts(place_key(place, "joins")),
        .sort_by = place_texts(place_key(place, "sort_by")),
        .shard_by = place_text(place_key(place, "shard_by"), NULL),
        .detail = detail,
        .all_measures = !detail && !place_key(place, "measures").json,
        .lists_joins = place_key(place, "joins").json,
        .enabled = place_bool(place_key(place, "enabled"), true),
        .is_auto = place_bool(place_key(place, "auto"), false),
    };
    if (detail && !index.columns.len)
        place_fail(place, "a detail index needs at least one column");
    return index;
}

struct indexes_def *indexes_def_parse(struct arena *arena, const char *file, const char *text, size_t size,
                                      struct error *err) {
    struct document document = {.arena = arena, .file = file, .err = err};
    struct place root = document_parse(&document, text, size);
    place_object(root, "$schema indexes groups");

    struct indexes_def *all = NEW(arena, struct indexes_def);
    struct place indexes = place_key(root, "indexes"), groups = place_key(root, "groups");
    strings index_names = place_object(indexes, NULL), group_names = place_object(groups, NULL);
    EACH (name, index_names)
        PUSH(arena, all->indexes, read_index(place_required(indexes, *name), *name));
    EACH (name, group_names)
        if (all->indexes.len <= INDEX_LIMIT)
            group_expand(place_required(groups, *name), *name, all);
    if (all->indexes.len > INDEX_LIMIT)
        place_fail(root, "there are more indexes than the limit of %d for one model", INDEX_LIMIT);
    return document.failed ? NULL : all;
}
