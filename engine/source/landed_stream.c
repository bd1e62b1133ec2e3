/* Runs of landed files as streams. A range is told by its offsets, so compacting its files outdates nothing. */
#include "engine/source/landed.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "engine/duck/quote.h"
#include "engine/source/format_text.h"
#include "engine/source/intake_state.h"
#include "engine/source/reader.h"
#include "engine/source/stream.h"

#include <inttypes.h>
#include <math.h>
#include <unistd.h>

struct landed_stream {
    struct stream stream;
    landed_files files;
};

static const struct stream_kind landed_kind;

static landed_files files_of(const struct stream *stream) {
    return ((const struct landed_stream *)stream)->files;
}

/* A file that someone has edited is a stream by itself, known by its version. */
static struct part part_of_run(struct arena *arena, landed_files run) {
    const struct landed_file *first = run.at;
    const char *name = digest_of(arena, arena_printf(arena, "%s %" PRId32 " %" PRId32 " %" PRIx64 " %s", first->topic,
                                                     first->partition, first->generation, first->origin,
                                                     landed_is_edited(first) ? first->part->version : ""));
    struct landed_stream own = {.stream = {.kind = &landed_kind, .name = name, .lineage = name}, .files = run};
    struct part part = {.name = first->part->name,
                        .path = first->part->path,
                        .grows = &landed_kind,
                        .stream = arena_copy(arena, &own, sizeof own)};
    EACH (file, run)
        part.size += file->part->size;
    part.version = arena_printf(arena, "%s %" PRId64 " %" PRId64 " %zu", name, first->counted.start,
                                run.at[run.len - 1].counted.end, run.len);
    return part;
}

#define NOTE(...) PUSH(arena, listing->notes, arena_printf(arena, __VA_ARGS__))

static void note_intake(struct arena *arena, const struct table_def *def, struct listing *listing) {
    struct intake_state state = intake_state_read(arena, listing->root);
    int64_t set_aside = 0, lost = 0;
    EACH (partition, state.partitions) {
        set_aside += partition->set_aside;
        lost += partition->lost;
        if (partition->restarts)
            NOTE("partition %" PRId32
                 " of %s was read again from its start, since Kafka had fewer offsets than had landed;"
                 " unless the topic was made anew, rows may be there twice; see %s",
                 partition->partition, def->key, path_join(arena, def->path, SET_ASIDE_FILE));
    }
    if (state.problem)
        NOTE("%s has only the messages that have landed so far: %s", def->key, state.problem);
    else if (!state.partitions.len && !listing->parts.len)
        NOTE("nothing of %s has landed yet; mount, serve or build takes its messages in", def->key);
    if (set_aside)
        NOTE("%" PRId64 " message%s did not fit %s; %s has each, with the reason", set_aside, set_aside > 1 ? "s" : "",
             def->key, path_join(arena, def->path, SET_ASIDE_FILE));
    if (lost)
        NOTE("%s lacks %" PRId64 " offset%s, which Kafka dropped unread; see %s", def->key, lost, lost > 1 ? "s" : "",
             path_join(arena, def->path, SET_ASIDE_FILE));
}

static void leave_out_other_topics(struct arena *arena, const struct table_def *def, struct listing *listing,
                                   landed_files *files) {
    size_t kept = 0;
    const char *noted = NULL;
    EACH (file, *files) {
        if (text_equal(file->topic, def->topic)) {
            files->at[kept++] = *file;
            continue;
        }
        if (!text_equal(file->topic, noted))
            NOTE("%s leaves out the files that the topic %s has landed in %s", def->key, noted = file->topic,
                 def->path);
        PUSH(arena, listing->left_out,
             (struct left_out){.name = file->part->name, .why = "it is of another topic", .size = file->part->size});
    }
    files->len = kept;
}

void landed_listing_finish(struct arena *arena, const struct table_def *def, struct listing *listing,
                           enum listing_kind kind) {
    listing->listed_at = clock_seconds();
    note_intake(arena, def, listing);
    struct landed_folder folder = landed_sort(arena, listing->parts);
    leave_out_other_topics(arena, def, listing, &folder.counted);
    listing->parts = folder.others;
    for (size_t start = 0, end; start < folder.counted.len; start = end) {
        for (end = start + 1; kind != LIST_WITH_LEFT_OUT && end < folder.counted.len &&
                              landed_follows(&folder.counted.at[end - 1], &folder.counted.at[end]);)
            end++;
        PUSH(arena, listing->parts,
             part_of_run(arena, (landed_files){.at = folder.counted.at + start, .len = end - start}));
    }
    for (size_t i = 0; kind == LIST_WITH_LEFT_OUT && i < folder.covered.len; i++)
        PUSH(arena, listing->left_out,
             (struct left_out){.name = folder.covered.at[i].part->name,
                               .why = "other files have its offsets",
                               .size = folder.covered.at[i].part->size});
    parts_sort(listing->parts);
}

/* The listings that are held, so that no file is removed that a query may yet read. */
struct hold {
    struct hold *next;
    const char *folder;
    double at;
};
static pthread_mutex_t holds_lock = PTHREAD_MUTEX_INITIALIZER;
static struct hold *holds;

static void let_go(void *hold) {
    pthread_mutex_lock(&holds_lock);
    struct hold **link = &holds;
    while (*link != hold)
        link = &(*link)->next;
    *link = (*link)->next;
    pthread_mutex_unlock(&holds_lock);
}

void landed_hold(struct arena *arena, const struct listing *listing) {
    if (!listing->root || !listing->listed_at)
        return;
    struct hold *hold = NEW(arena, struct hold);
    *hold = (struct hold){.folder = file_identity(arena, listing->root), .at = listing->listed_at};
    pthread_mutex_lock(&holds_lock);
    hold->next = holds;
    holds = hold;
    pthread_mutex_unlock(&holds_lock);
    arena_defer(arena, let_go, hold);
}

double landed_oldest_hold(const char *folder) {
    struct arena *arena = arena_new();
    const char *identity = file_identity(arena, folder);
    double oldest = INFINITY;
    pthread_mutex_lock(&holds_lock);
    for (const struct hold *hold = holds; hold; hold = hold->next)
        oldest = text_equal(hold->folder, identity) ? MIN(oldest, hold->at) : oldest;
    pthread_mutex_unlock(&holds_lock);
    arena_free(arena);
    return oldest;
}

static bool is_unchanged(const struct source_file *file, struct error *err) {
    landed_files run = files_of(file->stream);
    struct stat status;
    EACH (each, run)
        if (each->counted.end > file->extent.start && each->counted.start < file->extent.end &&
            (stat(each->part->path, &status) != 0 || file_mtime_ns(&status) != each->part->mtime_ns))
            return fail(err, ESTALE, "%s changed while it was being read", each->part->name);
    return true;
}

/* All the files of a run have the same columns. NULL on failure. */
static const char *find_format(struct db_call call, const struct table *previous, const struct source_file *file) {
    for (size_t i = 0; previous && i < previous->files.len; i++)
        if (previous->files.at[i]->stream && text_equal(previous->files.at[i]->stream->name, file->stream->name))
            return previous->files.at[i]->format->text;
    struct file_format format = {.reader = &parquet_reader};
    const char *paths = path_list_of(call.arena, file->part->path);
    if (db_describe(call, CONCAT(call.arena, "FROM read_parquet(", paths, ", hive_partitioning = false)"),
                    &format.columns))
        return format_to_text(call.arena, &format);
    is_unchanged(file, call.err); /* the likelier cause */
    return NULL;
}

static bool open_run(struct db_call call, struct table_opening opening, struct table *table, struct source_file *file) {
    landed_files run = files_of(file->stream = file->part->stream);
    file->extent = (struct extent){run.at[0].counted.start, run.at[run.len - 1].counted.end};
    const char *format = find_format(call, opening.previous, file);
    for (const struct source_file *other = table->files.at[0]; format && !file->format && other < file; other++)
        if (other->stream && text_equal(other->format->text, format))
            file->format = other->format;
    if (format && !file->format)
        file->format = format_from_text(call.arena, format);
    return format;
}

static const char *mark(struct arena *arena, const struct stream *stream, int64_t offset) {
    return "";
}

static int64_t count_rows(const struct stream *stream, struct extent extent) {
    return extent.end - extent.start;
}

static int64_t cut(const struct stream *stream, struct extent extent, int64_t rows) {
    return MIN(extent.start + rows, extent.end);
}

struct selector {
    struct arena *arena;
    const struct table *table;
    struct buf sql;
    source_files whole; /* of one format: those that are yet to be added */
};

static void add_whole(struct selector *selector) {
    if (selector->whole.len)
        scan_add_select(&selector->sql, selector->table, selector->whole, false);
    selector->whole = (source_files){0};
}

static void add_range(struct selector *selector, const struct source_file *range) {
    landed_files run = files_of(range->stream);
    if (selector->whole.len && selector->whole.at[0]->format != range->format)
        add_whole(selector);
    EACH (each, run) {
        struct extent wanted = {MAX(each->counted.start, range->extent.start),
                                MIN(each->counted.end, range->extent.end)};
        if (wanted.start >= wanted.end)
            continue;
        const struct source_file *file = arena_copy(
            selector->arena,
            &(struct source_file){.part = each->part, .format = range->format, .path = each->part->path}, sizeof *file);
        if (wanted.start == each->offsets.start && wanted.end == each->offsets.end) {
            PUSH(selector->arena, selector->whole, file);
            continue;
        }
        scan_add_select(&selector->sql, selector->table, (source_files){&file, 1, 1}, false);
        buf_printf(&selector->sql, " WHERE " OFFSET_COLUMN " >= %" PRId64 " AND " OFFSET_COLUMN " < %" PRId64,
                   wanted.start, wanted.end);
    }
}

static void add_select(struct buf *sql, const struct table *table, source_files files, bool naming_files) {
    struct selector selector = {.arena = arena_new(), .table = table};
    selector.sql.arena = selector.arena;
    EACH (file, files) {
        add_range(&selector, *file);
        if (!naming_files && file + 1 < files.at + files.len)
            continue;
        add_whole(&selector);
        buf_separate(sql, " UNION ALL ");
        if (naming_files)
            buf_printf(sql, "SELECT *, %s AS \"" FILE_COLUMN "\" FROM (%s)", sql_text(selector.arena, (*file)->path),
                       selector.sql.bytes);
        else
            buf_add(sql, buf_text(&selector.sql));
        buf_truncate(&selector.sql, 0);
    }
    arena_free(selector.arena);
}

static const struct stream_kind landed_kind = {.open = open_run,
                                               .mark = mark,
                                               .count_rows = count_rows,
                                               .cut = cut,
                                               .add_select = add_select,
                                               .is_unchanged = is_unchanged};
