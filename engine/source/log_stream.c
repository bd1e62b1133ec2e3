/* Logs as streams. */
#include "base/file.h"
#include "base/text.h"
#include "engine/duck/quote.h"
#include "engine/source/log.h"
#include "engine/source/own_files.h"
#include "engine/source/pieces.h"
#include "engine/source/stream.h"

#include <inttypes.h>

enum { PIECE_BYTES = 8 << 20 };

struct log_stream {
    struct stream stream;
    struct log *log;
    const struct part *part;
    struct log_format format;
    struct log_place start, end;
    const char *copies; /* a folder, with the part's key=value folders */
};

static const struct log_stream *as_log(const struct stream *stream) {
    return (const struct log_stream *)stream;
}

static const struct source_file *file_before(const struct table *previous, const struct table *table,
                                             const struct source_file *file) {
    const struct source_file *const *same_place =
        previous && previous->files.len == table->files.len ? &previous->files.at[file - table->files.at[0]] : NULL;
    bool is_same =
        same_place && (*same_place)->stream && text_equal((*same_place)->listed_version, file->listed_version);
    return is_same ? *same_place : NULL;
}

static const char *copies_folder(struct arena *arena, const char *scratch, const struct part *part) {
    const char *folder = path_join(arena, scratch, COPIES_FOLDER "/ranges");
    strings components = text_split(arena, path_folder(arena, part->name), "/");
    EACH (component, components)
        folder = strchr(*component, '=') ? path_join(arena, folder, *component) : folder;
    return folder;
}

/* By its folder and its first row, so that it keeps the name when it is rotated or copied. */
static const char *name_of(struct arena *arena, struct table *table, const struct log_stream *own) {
    const char *name = digest_of(
        arena, arena_printf(arena, "%s %" PRIu32, path_folder(arena, own->part->name), own->log->first_row_crc));
    while (map_get(&table->logs, name))
        name = digest_of(arena, name);
    map_put(&table->logs, name, own->log);
    return name;
}

static void sweep_states(struct log_look look, const struct table *table) {
    struct arena *arena = arena_new();
    strings in_use = {0};
    size_t cursor = 0;
    for (const struct log *log; (log = map_next(&table->logs, &cursor));)
        PUSH(arena, in_use, log_state_path(arena, look, log));
    own_files_sweep(look.folder, in_use);
    arena_free(arena);
}

static bool is_last_log(const struct table *table, const struct source_file *file) {
    while (file != table->files.at[table->files.len - 1])
        if ((++file)->part->grows)
            return false;
    return true;
}

static bool has_other_logs(const struct table *table, const struct table *previous) {
    size_t cursor = 0;
    if (!previous || previous->logs.len != table->logs.len)
        return true;
    for (const struct log *log; (log = map_next(&table->logs, &cursor));)
        if (!map_get(&previous->logs, log->identity))
            return true;
    return false;
}

static bool read_on(struct log_look look, const struct table *previous, struct table *table,
                    const struct source_file *file, struct log **log) {
    const struct source_file *before = file_before(previous, table, file);
    if (before) {
        *log = as_log(before->stream)->log;
        arena_keep(look.call.arena, (*log)->arena);
        map_put(&table->logs, (*log)->identity, *log);
        return true;
    }
    const char *identity = file_identity(look.call.arena, file->part->path);
    *log = previous ? map_get(&previous->logs, identity) : NULL;
    bool ok = log_read_on(look, identity, log);
    if (*log)
        map_put(&table->logs, (*log)->identity, *log);
    return ok;
}

static bool open_log(struct db_call call, struct table_opening opening, struct table *table, struct source_file *file) {
    struct arena *arena = call.arena;
    const char *key = digest_of(arena, CONCAT(arena, opening.project.project, "/", table->def->key));
    struct log_look look = {.call = call,
                            .table = table,
                            .part = file->part,
                            .scratch = opening.scratch,
                            .folder =
                                arena_printf(arena, "%s/logs/%.16s", catalog_folder(opening.project.catalog), key)};
    struct log *log;
    if (!read_on(look, opening.previous, table, file, &log))
        return false;
    arena_keep(arena, log->format_arena);
    struct log_stream *own = NEW(arena, struct log_stream);
    *own = (struct log_stream){.log = log,
                               .part = file->part,
                               .format = log->format,
                               .start = log->start,
                               .end = log->end,
                               .copies = copies_folder(arena, opening.scratch, file->part)};
    const char *name = name_of(arena, table, own);
    own->stream =
        (struct stream){.kind = &log_kind,
                        .name = name,
                        .waiting_lines = log->waiting_lines,
                        .lineage = arena_printf(arena, "%" PRIu64 "%s%s", log->serial, name, log->format.meaning)};
    file->stream = &own->stream;
    file->extent = (struct extent){log->start.offset, log->end.offset};
    file->format = log->format.format;
    if (is_last_log(table, file) && has_other_logs(table, opening.previous))
        sweep_states(look, table);
    return true;
}

static bool find_place(const struct log_stream *own, int64_t offset, struct log_place *place) {
    *place = offset == own->end.offset ? own->end : own->start;
    return place->offset == offset || log_find_place(own->log, own->part->path, offset, place);
}

static const char *mark(struct arena *arena, const struct stream *stream, int64_t offset) {
    struct log_place place;
    return find_place(as_log(stream), offset, &place) ? arena_printf(arena, "%" PRIu32 " %" PRId64 " %s", place.crc,
                                                                     place.lines, as_log(stream)->format.meaning)
                                                      : NULL;
}

static int64_t count_rows(const struct stream *stream, struct extent extent) {
    struct log_place start, end;
    return find_place(as_log(stream), extent.start, &start) && find_place(as_log(stream), extent.end, &end)
               ? end.lines - start.lines
               : extent.end - extent.start;
}

static int64_t cut(const struct stream *stream, struct extent extent, int64_t rows) {
    struct log_place start, found;
    bool exists = find_place(as_log(stream), extent.start, &start) &&
                  log_next_milestone(as_log(stream)->log, (struct log_place){.lines = start.lines + rows}, &found);
    return exists ? MIN(found.offset, extent.end) : extent.end;
}

/* A place that cannot be found gets no checksum, so that reading fails as after any other change. */
static struct log_range range_of(struct arena *arena, const struct source_file *file) {
    const struct log_stream *own = as_log(file->stream);
    struct log_range range = {.name = own->part->name,
                              .path = own->part->path,
                              .tidying = own->format.tidying,
                              .copy_path = path_join(arena, own->copies, file->version)};
    if (!find_place(own, file->extent.start, &range.start) || !find_place(own, file->extent.end, &range.end)) {
        range.start = (struct log_place){.offset = file->extent.start};
        range.end = (struct log_place){.offset = MIN(file->extent.end, file->extent.start + PIECE_BYTES)};
    }
    return range;
}

static const char *copy_range(struct db_call call, const struct source_file *file) {
    return log_range_copy(call, range_of(call.arena, file));
}

static struct piece piece_of(struct arena *arena, const struct table *table, const struct source_file *file,
                             struct log_range range, bool naming_files) {
    struct source_file copy = *file;
    const struct source_file *only = &copy;
    struct buf select = {.arena = arena};
    copy.path = range.copy_path;
    scan_add_select(&select, table, (source_files){&only, 1, 1}, false);
    return (struct piece){.select = naming_files ? arena_printf(arena, "SELECT *, %s AS \"" FILE_COLUMN "\" FROM (%s)",
                                                                sql_text(arena, file->path), select.bytes)
                                                 : select.bytes,
                          .range = json_in_arena(arena, log_range_to_json(range)),
                          .rows = range.end.lines - range.start.lines};
}

static void add_pieces(struct arena *arena, const struct table *table, const struct source_file *file,
                       bool naming_files, pieces *all) {
    const struct log_stream *own = as_log(file->stream);
    struct log_range range = range_of(arena, file);
    struct log_place last = range.end;
    for (; range.start.offset < last.offset; range.start = range.end) {
        struct log_place least = {.offset = range.start.offset + PIECE_BYTES};
        if (!log_next_milestone(own->log, least, &range.end) || range.end.offset > last.offset)
            range.end = last;
        PUSH(arena, *all, piece_of(arena, table, file, range, naming_files));
    }
}

static void add_select(struct buf *sql, const struct table *table, source_files files, bool naming_files) {
    struct arena *arena = arena_new();
    pieces all = {0};
    EACH (file, files)
        add_pieces(arena, table, *file, naming_files, &all);
    scan_add_pieces(sql, table, all, naming_files);
    arena_free(arena);
}

/* Each piece is checked as it is read. */
static bool is_unchanged(const struct source_file *file, struct error *err) {
    return true;
}

const struct stream_kind log_kind = {.open = open_log,
                                     .mark = mark,
                                     .count_rows = count_rows,
                                     .cut = cut,
                                     .add_select = add_select,
                                     .copy = copy_range,
                                     .is_unchanged = is_unchanged};
