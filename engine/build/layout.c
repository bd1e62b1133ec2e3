#include "engine/build/layout.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

#define EVERY_SEGMENT "*"

static struct memo_topic topic(const struct layout *layout, const char *prefix) {
    return (struct memo_topic){.catalog = layout->key.catalog,
                               .project = layout->key.project,
                               .topic = arena_printf(layout->arena, "%s%s", prefix, layout->key.model)};
}

bool layout_load(struct arena *arena, struct model_key key, struct layout *layout, struct error *err) {
    *layout = (struct layout){.arena = arena, .key = key, .merged.arena = arena, .dropped.arena = arena};
    return memo_load(topic(layout, MEMO_MERGED), &layout->merged, err) &&
           memo_load(topic(layout, MEMO_DROPPED), &layout->dropped, err);
}

const char *layout_segment(const struct layout *layout, const char *name) {
    size_t length = strcspn(name, "./");
    for (size_t i = 0; i < layout->merged.cap; i++) {
        const char *first = layout->merged.slots[i].key, *last = layout->merged.slots[i].value;
        if (first && strlen(first) == length && strncmp(name, first, length) >= 0 && strncmp(name, last, length) <= 0)
            return arena_printf(layout->arena, "%s..%s%s", first, last, name + strcspn(name, "/"));
    }
    return name;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(((const struct segment *)a)->name, ((const struct segment *)b)->name);
}

segments layout_segments(const struct layout *layout, const struct model_coverage *coverage) {
    struct arena *arena = layout->arena;
    struct map by_name = {.arena = arena};
    EACH (slice, coverage->slices) {
        if (!slice_is_live(slice))
            continue;
        const char *name = layout_segment(layout, slice->record->segment);
        struct segment *segment = map_get(&by_name, name);
        if (!segment)
            map_put(&by_name, name, segment = arena_copy(arena, &(struct segment){.name = name}, sizeof *segment));
        PUSH(arena, segment->slices, (size_t)(slice - coverage->slices.at));
        segment->rows += slice->record->rows;
    }
    segments all = {0};
    size_t cursor = 0;
    for (const struct segment *segment; (segment = map_next(&by_name, &cursor));)
        PUSH(arena, all, *segment);
    if (all.len)
        qsort(all.at, all.len, sizeof *all.at, compare_names);
    return all;
}

static const char *drop_key(const struct layout *layout, const char *segment, const char *index) {
    return arena_printf(layout->arena, "%s %s", segment, index);
}

bool layout_drops(const struct layout *layout, const char *segment, const char *index) {
    return layout->dropped.len && (map_get(&layout->dropped, drop_key(layout, segment, index)) ||
                                   map_get(&layout->dropped, drop_key(layout, EVERY_SEGMENT, index)));
}

bool layout_has_segments(const struct layout *layout, const struct command *command,
                         const struct model_coverage *coverage, struct error *err) {
    struct arena *arena = layout->arena;
    segments all = layout_segments(layout, coverage);
    strings known = {0};
    EACH (segment, all)
        PUSH(arena, known, segment->name);
    EACH (given, command->segments) {
        bool found = false;
        EACH (name, known)
            found |= command_names_segment(&(struct command){.segments = {given, 1, 1}}, *name);
        if (!found) {
            error_set(err, EINVAL, "there is no segment \"%s\"", *given);
            error_suggest(err, *given, known.at, known.len);
            return false;
        }
    }
    return true;
}

static void set_dropped(struct layout *layout, const struct command *command, segments all, const char *index) {
    bool drops = command->verb == VERB_DROP;
    const char *everywhere = drop_key(layout, EVERY_SEGMENT, index);
    if (drops && !command->segments.len) {
        map_put(&layout->dropped, everywhere, "");
        return;
    }
    bool was_everywhere = !drops && map_get(&layout->dropped, everywhere);
    if (was_everywhere)
        map_remove(&layout->dropped, everywhere);
    EACH (segment, all) {
        bool named = command_names_segment(command, segment->name);
        if (named ? drops : was_everywhere)
            map_put(&layout->dropped, drop_key(layout, segment->name, index), "");
        else if (named)
            map_remove(&layout->dropped, drop_key(layout, segment->name, index));
    }
}

static void merge(struct layout *layout, const struct map *before, const char *first, const char *last) {
    for (size_t i = 0; i < before->cap; i++) {
        const char *start = before->slots[i].key, *end = before->slots[i].value;
        if (!start || strlen(start) != strlen(first) || strcmp(start, last) > 0 || strcmp(end, first) < 0)
            continue;
        map_remove(&layout->merged, start);
        first = strcmp(start, first) < 0 ? start : first;
        last = strcmp(end, last) > 0 ? end : last;
    }
    map_put(&layout->merged, first, last);
}

bool layout_apply(struct layout *layout, const struct command *command, const struct model_coverage *coverage,
                  struct error *err) {
    if (command->verb != VERB_MERGE && command->verb != VERB_DROP && !command->indexes.len && !command->segments.len)
        return true;
    segments all = layout_segments(layout, coverage);
    struct layout before;
    if (!layout_has_segments(layout, command, coverage, err) || !layout_load(layout->arena, layout->key, &before, err))
        return false;
    if (command->verb == VERB_MERGE) {
        merge(layout, &before.merged, command->first, command->last);
        return memo_replace(topic(layout, MEMO_MERGED), &before.merged, &layout->merged, err);
    }
    EACH (index, coverage->model->indexes)
        if (command_names_index(command, index->def->name))
            set_dropped(layout, command, all, index->def->name);
    return memo_replace(topic(layout, MEMO_DROPPED), &before.dropped, &layout->dropped, err);
}
