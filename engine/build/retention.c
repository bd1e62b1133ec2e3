#include "engine/build/retention.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

#include <inttypes.h>
#include <unistd.h>

static const char *id_key(struct arena *arena, const struct cuboid_record *record) {
    return arena_printf(arena, "%" PRId64, record->id);
}

struct uses {
    struct map chosen, eligible, dropped, in_scope;
};

static void note_uses(const struct layout *layout, const struct model_coverage *coverage, const struct command *command,
                      size_t i, struct uses *uses) {
    const struct index *index = &coverage->model->indexes.at[i];
    const struct index_coverage *index_coverage = &coverage->indexes[i];
    if (command_names_index(command, index->def->name))
        map_put(&uses->in_scope, index->keys_digest, index);
    EACH (cuboid, index_coverage->candidates)
        map_put(&uses->eligible, id_key(layout->arena, (*cuboid)->record), index);
    EACH (cuboid, index_coverage->candidates)
        if (layout_drops(layout, layout_segment(layout, (*cuboid)->batch->record->segment), index->def->name))
            map_put(&uses->dropped, id_key(layout->arena, (*cuboid)->record), index);
    EACH (cuboid, index_coverage->exact)
        if (!layout_drops(layout, layout_segment(layout, (*cuboid)->batch->record->segment), index->def->name))
            map_put(&uses->chosen, id_key(layout->arena, (*cuboid)->record), index);
}

/* Of a cuboid that is not chosen. One that is eligible has had its rows taken over by another. */
static int64_t time_to_keep(const struct command *command, bool is_outdated, bool is_eligible) {
    if (is_eligible && command->verb == VERB_BUILD)
        return MERGED_KEPT_MS;
    return is_outdated || is_eligible ? OUTDATED_KEPT_MS : UNREFERENCED_KEPT_MS;
}

retentions retention_decide(const struct layout *layout, const struct model_coverage *coverage,
                            const struct command *command) {
    struct arena *arena = layout->arena;
    struct uses uses = {
        .chosen.arena = arena, .eligible.arena = arena, .dropped.arena = arena, .in_scope.arena = arena};
    for (size_t i = 0; i < coverage->model->indexes.len; i++)
        note_uses(layout, coverage, command, i, &uses);
    retentions changes = {0};
    int64_t now = clock_unix_ms();
    EACH (batch, coverage->batches) {
        if (!command_names_segment(command, layout_segment(layout, batch->record->segment)))
            continue;
        bool outdated = batch->comparable && (!batch->current || batch->named != batch->known);
        EACH (record, batch->record->cuboids) {
            const char *id = id_key(arena, record);
            bool chosen = map_get(&uses.chosen, id), withdrawn = !chosen && map_get(&uses.dropped, id);
            if ((command->indexes.len && !map_get(&uses.in_scope, record->keys_digest)) ||
                (command->verb == VERB_DROP && !withdrawn))
                continue;
            int64_t expires_at = chosen ? 0 : now + time_to_keep(command, outdated, map_get(&uses.eligible, id));
            if (withdrawn ||
                (chosen ? record->expires_at != 0 : !record->expires_at || expires_at < record->expires_at))
                PUSH(arena, changes,
                     (struct retention){.id = record->id, .expires_at = expires_at, .withdrawn = withdrawn});
        }
    }
    return changes;
}

static bool model_exists(void *context, const char *project, const char *model) {
    const struct workspace *workspace = context;
    struct arena *arena = arena_new();
    bool exists = access(arena_printf(arena, "%s/%s/%s/model.json", workspace->folder, project, model), F_OK) == 0;
    arena_free(arena);
    return exists;
}

static void sweep_folder(const char *store_folder, const char *folder, const struct map *kept) {
    struct arena *arena = arena_new();
    strings names = {0};
    struct error ignored;
    folder_list(arena, path_join(arena, store_folder, folder), &names, &ignored);
    EACH (name, names) {
        const char *entry = path_join(arena, folder, *name), *path = path_join(arena, store_folder, entry);
        if (!map_get(kept, entry) && unlink(path) != 0 && errno == EISDIR) {
            sweep_folder(store_folder, entry, kept);
            rmdir(path);
        }
    }
    arena_free(arena);
}

bool retention_sweep(struct workspace *workspace, struct error *err) {
    struct arena *arena = arena_new();
    strings paths = {0};
    int64_t now = clock_unix_ms();
    bool ok = cuboids_expire_orphans(workspace->catalog, model_exists, workspace, now + UNREFERENCED_KEPT_MS, err) &&
              cuboids_sweep(workspace->catalog, now, arena, &paths, err);
    struct map kept = {.arena = arena};
    EACH (path, paths)
        map_put(&kept, *path, *path);
    if (ok && !workspace->cluster) /* which trims its copies itself */
        sweep_folder(catalog_folder(workspace->catalog), CUBOIDS_FOLDER, &kept);
    arena_free(arena);
    return ok;
}
