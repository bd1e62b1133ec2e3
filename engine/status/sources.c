/* The status files that tell of a project's tables and their files. */
#include "engine/status/status.h"

#include "base/text.h"

#include <inttypes.h>

static const char *bytes_or_null(struct arena *arena, int64_t size) {
    return size < 0 ? NULL : arena_printf(arena, "%" PRId64, size);
}

bool status_files(const struct status_request *request) {
    struct arena *arena = request->arena;
    CSV_LINE(request->out, "table", "path", "state", "why", "bytes");
    EACH (def, request->snapshot->bound->def->tables) {
        struct listing listing = project_list_files(request->project, arena, def);
        EACH (file, listing.files)
            CSV_LINE(request->out, def->key, file->name, "read", NULL, bytes_or_null(arena, file->size));
        EACH (file, listing.left_out)
            CSV_LINE(request->out, def->key, file->name, "left out", file->why, bytes_or_null(arena, file->size));
    }
    return true;
}

bool status_tables(const struct status_request *request) {
    const struct snapshot *seen = access_restrict(request->arena, request->snapshot, request->reader, request->err);
    if (!seen)
        return false;
    CSV_LINE(request->out, "table", "column", "type");
    for (size_t i = 0; i < seen->bound->def->tables.len; i++) {
        const struct grant *grant = seen->bound->grants[i];
        columns shown = grant ? grant->columns : (columns){0};
        EACH (column, shown)
            CSV_LINE(request->out, grant->table->def->key, column->name, column->type);
    }
    return true;
}

bool status_sources(const struct status_request *request) {
    struct arena *arena = request->arena;
    const struct model_coverage *coverage = snapshot_coverage(request->snapshot, request->model);
    struct blind_spot blind = project_blind_spot(request->project);
    strings listed = {0};
    CSV_LINE(request->out, "table", "files", "bytes", "changes_found_by", "why");
    for (size_t n = 0; coverage && n < coverage->model->relations.len; n++) {
        const struct table *table = coverage->model->relations.at[n].table;
        if (texts_contain(listed, table->def->key))
            continue;
        PUSH(arena, listed, table->def->key);
        CSV_LINE(request->out, table->def->key, arena_printf(arena, "%zu", table->files.len),
                 bytes_or_null(arena, table_bytes(table)), blind.why[0] ? "polling" : "watching",
                 blind.why[0] ? blind.why : NULL);
    }
    return true;
}
