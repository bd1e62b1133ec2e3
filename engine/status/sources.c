/* The status files that tell of a project's tables and their files. */
#include "engine/status/status.h"

#include "base/text.h"

#include <inttypes.h>

static const char *bytes_or_null(struct arena *arena, int64_t size) {
    return size < 0 ? NULL : arena_printf(arena, "%" PRId64, size);
}

bool status_files(const struct status_request *request, struct status_table *out) {
    struct arena *arena = request->arena;
    STATUS_COLUMNS(request, out, {"table", "VARCHAR"}, {"path", "VARCHAR"}, {"state", "VARCHAR"}, {"why", "VARCHAR"},
                   {"bytes", "BIGINT"});
    EACH (def, request->snapshot->bound->def->tables) {
        size_t number = (size_t)(def - request->snapshot->bound->def->tables.at);
        if (def->connection &&
            !table_set_open(request->snapshot->state->tables, number, 1, request->cancel, request->err))
            return false;
        struct listing listing = table_set_list_left_out(request->snapshot->state->tables, number, arena);
        EACH (file, listing.parts)
            STATUS_ROW(request, out, def->key, file->name, "read", NULL, bytes_or_null(arena, file->size));
        EACH (file, listing.left_out)
            STATUS_ROW(request, out, def->key, file->name, "left out", file->why, bytes_or_null(arena, file->size));
    }
    return true;
}

bool status_cache(const struct status_request *request, struct status_table *out) {
    struct arena *arena = request->arena;
    struct cache_usage usage = object_cache_usage(table_set_cache_folder(request->snapshot->state->tables));
    STATUS_COLUMNS(request, out, {"objects", "BIGINT"}, {"bytes", "BIGINT"}, {"limit_mb", "DOUBLE"});
    STATUS_ROW(request, out, arena_printf(arena, "%" PRId64, usage.objects), bytes_or_null(arena, usage.bytes),
               arena_printf(arena, "%.15g", request->snapshot->bound->def->settings.cache_mb));
    return true;
}

bool status_tables(const struct status_request *request, struct status_table *out) {
    const struct snapshot *seen = access_restrict(request->arena, request->snapshot, request->reader, request->err);
    if (!seen)
        return false;
    STATUS_COLUMNS(request, out, {"table", "VARCHAR"}, {"column", "VARCHAR"}, {"type", "VARCHAR"});
    for (size_t i = 0; i < seen->bound->def->tables.len; i++) {
        const struct grant *grant = seen->bound->grants[i];
        columns shown = grant ? grant->columns : (columns){0};
        EACH (column, shown)
            STATUS_ROW(request, out, grant->table->key, column->name, column->type);
    }
    for (size_t i = 0; i < seen->bound->def->views.len; i++)
        EACH (column, seen->bound->views[i].columns)
            STATUS_ROW(request, out, seen->bound->views[i].def->key, column->name, column->type);
    return true;
}

bool status_sources(const struct status_request *request, struct status_table *out) {
    struct arena *arena = request->arena;
    const struct model_coverage *coverage = snapshot_coverage(request->snapshot, request->model);
    struct blind_spot blind = project_blind_spot(request->project);
    strings listed = {0};
    STATUS_COLUMNS(request, out, {"table", "VARCHAR"}, {"files", "BIGINT"}, {"bytes", "BIGINT"},
                   {"changes_found_by", "VARCHAR"}, {"why", "VARCHAR"});
    for (size_t n = 0; coverage && n < coverage->model->relations.len; n++) {
        const struct table *table = coverage->model->relations.at[n].table;
        if (texts_contain(listed, table->def->key))
            continue;
        PUSH(arena, listed, table->def->key);
        const char *why = table->def->connection ? "it is remote" : arena_text(arena, blind.why);
        STATUS_ROW(request, out, table->def->key, arena_printf(arena, "%zu", table->files.len),
                   bytes_or_null(arena, table_bytes(table)), *why ? "polling" : "watching", *why ? why : NULL);
    }
    return true;
}
