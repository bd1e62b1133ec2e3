#include "engine/source/stream.h"

#include "base/text.h"

#include <inttypes.h>

/* Its path leads nowhere: it only names its rows in FILE_COLUMN. */
static bool describe_range(struct arena *arena, const struct table_def *def, struct source_file *file) {
    const struct stream *stream = file->stream;
    const char *mark = stream->kind->mark(arena, stream, file->extent.end);
    file->path = arena_printf(arena, "%s@%" PRId64 "-%" PRId64, stream->name, file->extent.start, file->extent.end);
    file->version = digest_of(arena, CONCAT(arena, file->path, "\n", mark ? mark : "", "\n", def->reading));
    file->rows = stream->kind->count_rows(stream, file->extent);
    return mark;
}

bool streams_open(struct db_call call, struct table_opening opening, struct table *table, struct source_file *files) {
    for (struct source_file *file = files; file < files + table->files.len; file++) {
        if (!file->part->grows)
            continue;
        if (!file->part->grows->open(call, opening, table, file))
            return false;
        if (!describe_range(call.arena, table->def, file))
            return fail(call.err, ESTALE, "%s changed while it was being read", file->part->name);
    }
    return true;
}

const struct source_file *stream_range(struct arena *arena, const struct table_def *def, const struct source_file *file,
                                       struct extent extent) {
    if (extent.start == file->extent.start && extent.end == file->extent.end)
        return file;
    if (extent.start < file->extent.start || extent.end > file->extent.end || extent.start >= extent.end)
        return NULL;
    struct source_file *range = arena_copy(arena, file, sizeof *file);
    struct part *part = arena_copy(arena, file->part, sizeof *part);
    part->size = (int64_t)((double)part->size * (double)(extent.end - extent.start) /
                           (double)(file->extent.end - file->extent.start));
    range->part = part;
    range->extent = extent;
    return describe_range(arena, def, range) ? range : NULL;
}

bool streams_fetch(struct db_call call, source_files *files) {
    source_files fetched = {0};
    EACH (each, *files) {
        struct source_file *file = arena_copy(call.arena, *each, sizeof *file);
        if (file->stream && file->stream->kind->copy) {
            if (!(file->path = file->stream->kind->copy(call, file)))
                return false;
            file->stream = NULL;
        }
        PUSH(call.arena, fetched, file);
    }
    *files = fetched;
    return true;
}
