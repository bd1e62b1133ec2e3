#include "engine/source/mirror.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/map.h"
#include "base/text.h"
#include "engine/duck/quote.h"
#include "engine/source/own_files.h"
#include "engine/source/text_rows.h"

#include <inttypes.h>
#include <math.h>
#include <time.h>
#include <unistd.h>

#define NO_RANGE "null" /* of rows whose position is NULL */
enum { MOST_RANGES = 128, WIDTH_FACTOR = 8, NARROWEST = 4096, WRITER_MEMORY = 512 << 20, LONGEST_NAME = 64 };

struct range {
    const char *id;
    int64_t rows;
    uint64_t hashes;        /* their sum */
    struct text_rows *text; /* while it is being read */
    const char *path;
};

struct update {
    struct mirror *mirror;
    struct arena *arena;
    const char *folder;
    const char *recipe;       /* all but its rows that decides a file's content */
    const char *range, *hash; /* SQL for a row's */
    double least, most;
    const char *marks;
    VEC(struct range *) ranges;
    struct map unread; /* by id */
    struct db *writer;
};

static void be_patient(const struct update *update) {
    update->mirror->patience->deadline = clock_seconds() + update->mirror->attachment->timeout_seconds;
}

static bool ask(struct update *update, const char *sql,
                bool (*take)(void *update, const char *const *cells, size_t count)) {
    be_patient(update);
    return update->mirror->driver->query(update->mirror->session, sql,
                                         (struct row_taker){.context = update, .take = take});
}

static const char *as_text(struct arena *arena, const char *sql) {
    return CONCAT(arena, "CAST(", sql, " AS varchar)");
}

static const char *all_columns(const struct update *update) {
    strings items = {0};
    EACH (column, update->mirror->table.columns)
        PUSH(update->arena, items, column->text);
    return text_join(update->arena, items, ", ");
}

static const char *path_for(const struct update *update, const char *content) {
    return CONCAT(update->arena, update->folder, "/",
                  digest_of(update->arena, CONCAT(update->arena, update->recipe, content)), ".parquet");
}

static const char *path_of_range(const struct update *update, const struct range *range) {
    return path_for(update, arena_printf(update->arena, "%s %s %s %" PRId64 " %" PRIu64, update->range, update->hash,
                                         range->id, range->rows, range->hashes));
}

static bool write_parquet(struct update *update, const struct text_rows *text, const char *path) {
    const struct mirror *mirror = update->mirror;
    struct db_call call = {.arena = update->arena, .cancel = mirror->attachment->stop, .err = mirror->call.err};
    if (!update->writer &&
        !(update->writer =
              db_open((struct db_options){.memory = WRITER_MEMORY, .threads = 1, .time_zone = "UTC"}, call.err)))
        return false;
    call.db = update->writer;
    const char *draft = CONCAT(call.arena, text->path, ".parquet"),
               *select = text_rows_select(call.arena, text, mirror->table.columns.at, mirror->table.columns.len);
    bool ok =
        db_run(call, CONCAT(call.arena, "COPY (", select, ") TO ", sql_text(call.arena, draft), " (FORMAT parquet)")) &&
        file_sync(draft, call.err) && (rename(draft, path) == 0 || fail_errno(call.err, "cannot write %s", path));
    if (!ok && call.err->cause == CAUSE_CONVERSION)
        error_hint(
            call.err,
            "NaN in a numeric, or an array of several dimensions, has no type here; a view there can convert it");
    unlink(draft);
    unlink(text->path);
    return ok;
}

static struct range *add_range(struct update *update, const char *id) {
    struct range *range = NEW(update->arena, struct range);
    range->id = id ? arena_text(update->arena, id) : NO_RANGE;
    PUSH(update->arena, update->ranges, range);
    return range;
}

static bool begin_reading(struct update *update, struct range *range) {
    map_put(&update->unread, range->id, range);
    range->rows = 0;
    range->hashes = 0;
    return (range->text = text_rows_new(update->arena, update->folder, update->mirror->call.err));
}

static bool take_row(void *context, const char *const *cells, size_t count) {
    enum { RANGE, HASH, COLUMNS };
    const struct update *update = context;
    struct error *err = update->mirror->call.err;
    struct range *range = count > COLUMNS ? map_get(&update->unread, cells[RANGE] ? cells[RANGE] : NO_RANGE) : NULL;
    if (!range)
        return fail(err, EIO, "the server sent a row that was not asked for");
    range->rows++;
    range->hashes += (uint64_t)cell_integer(cells[HASH]);
    be_patient(update);
    return text_rows_add(range->text, cells + COLUMNS, count - COLUMNS, err);
}

static bool read_rows(struct update *update, const char *condition) {
    struct arena *arena = update->arena;
    return ask(update,
               CONCAT(arena, "SELECT ", as_text(arena, update->range), ", ", as_text(arena, update->hash), ", ",
                      all_columns(update), " FROM ", update->mirror->table.from, " WHERE ", condition),
               take_row);
}

/* The file is named by its content, and a note beside it says which is the latest and since when. */
static bool update_whole(struct update *update, const char *condition, double kept_seconds) {
    struct error *err = update->mirror->call.err, ignored;
    const char *note = CONCAT(update->arena, update->mirror->attachment->own_folder, "/latest-",
                              digest_of(update->arena, CONCAT(update->arena, update->recipe, condition)));
    struct range *all = add_range(update, "0");
    struct buf latest = {.arena = update->arena};
    struct stat status;
    if (stat(note, &status) == 0 &&
        fabs((double)clock_unix_ms() / 1e3 - (double)file_mtime_ns(&status) / 1e9) < kept_seconds &&
        file_read(note, LONGEST_NAME, &latest, &ignored) &&
        access(all->path = path_for(update, buf_text(&latest)), R_OK) == 0)
        return true;
    update->range = update->hash = "0";
    const char *content = begin_reading(update, all) && read_rows(update, condition) && text_rows_end(all->text, err)
                              ? file_digest(update->arena, all->text->path, err)
                              : NULL;
    return content &&
           (access(all->path = path_for(update, content), R_OK) == 0 || write_parquet(update, all->text, all->path)) &&
           file_replace(note, content, strlen(content), err);
}

static bool take_span(void *context, const char *const *cells, size_t count) {
    struct update *update = context;
    update->least = count == 2 && cells[0] ? strtod(cells[0], NULL) : 0;
    update->most = count == 2 && cells[1] ? strtod(cells[1], NULL) : 0;
    return true;
}

/* By the key if there is one, since an update leaves a row in its range then. The width moves in large steps, since
 * each one has the whole table read again. */
static bool choose_ranges(struct update *update, const struct remote_column *changes) {
    struct arena *arena = update->arena;
    const struct remote_table *table = &update->mirror->table;
    const struct remote_column *by = table->key ? table->key : changes;
    const char *position = CONCAT(arena, "CAST(", by->position, " AS double precision)");
    if (!ask(update,
             CONCAT(arena, "SELECT ", as_text(arena, CONCAT(arena, "min(", by->position, ")")), ", ",
                    as_text(arena, CONCAT(arena, "max(", by->position, ")")), " FROM ", table->from),
             take_span))
        return false;
    if (!isfinite(update->most - update->least))
        return fail(update->mirror->call.err, EINVAL, "the column %s, which \"changes\" names, has an infinite value",
                    by->name);
    double width = NARROWEST;
    while ((update->most - update->least) / width > MOST_RANGES)
        width *= WIDTH_FACTOR;
    update->range = arena_printf(arena, "CAST(floor(%s / %.0f) AS bigint)", position, width);
    update->hash = update->mirror->driver->hash(arena, all_columns(update));
    return true;
}

static bool take_summary(void *context, const char *const *cells, size_t count) {
    enum { RANGE, ROWS, HASHES, CELLS };
    struct update *update = context;
    if (count != CELLS || (cells[RANGE] && cells[RANGE][strspn(cells[RANGE], "-0123456789")]) ||
        update->ranges.len > (size_t)2 * MOST_RANGES)
        return fail(update->mirror->call.err, ESTALE, "it changed while it was being read");
    struct range *range = add_range(update, cells[RANGE]);
    range->rows = cell_integer(cells[ROWS]);
    range->hashes = (uint64_t)cell_integer(cells[HASHES]);
    range->path = path_of_range(update, range);
    return access(range->path, R_OK) == 0 || begin_reading(update, range);
}

static const char *unread_condition(const struct update *update) {
    strings ids = {0};
    EACH (range, update->ranges)
        if ((*range)->text && !text_equal((*range)->id, NO_RANGE))
            PUSH(update->arena, ids, (*range)->id);
    return CONCAT(update->arena,
                  ids.len ? CONCAT(update->arena, update->range, " IN (", text_join(update->arena, ids, ", "), ")")
                          : "false",
                  map_get(&update->unread, NO_RANGE) ? CONCAT(update->arena, " OR ", update->range, " IS NULL") : "");
}

/* A count and a sum of the rows' hashes stand for each range. A file is named by the rows that
 * came, which from Trino may be later ones than were counted. */
static bool update_ranges(struct update *update, const struct remote_column *changes) {
    struct arena *arena = update->arena;
    if (!choose_ranges(update, changes) ||
        !ask(update,
             CONCAT(arena, "SELECT ", as_text(arena, "part"), ", ", as_text(arena, "count(*)"), ", ",
                    as_text(arena, "sum(hash)"), " FROM (SELECT ", update->range, " AS part, ", update->hash,
                    " AS hash FROM ", update->mirror->table.from, ") AS marks GROUP BY part"),
             take_summary) ||
        (update->unread.len && !read_rows(update, unread_condition(update))))
        return false;
    EACH (each, update->ranges) {
        struct range *range = *each;
        range->path = path_of_range(update, range);
        if (range->text &&
            !(text_rows_end(range->text, update->mirror->call.err) && write_parquet(update, range->text, range->path)))
            return false;
    }
    return update->ranges.len || update_whole(update, "false", INFINITY);
}

static const struct remote_column *find_changes(const struct mirror *mirror) {
    const char *name = mirror->attachment->def->changes;
    strings known = {0};
    EACH (column, mirror->table.columns) {
        if (column->position && name_equal(column->name, name))
            return column;
        if (column->position)
            PUSH(mirror->call.arena, known, column->name);
    }
    error_set(mirror->call.err, EINVAL, "changes: it has no column \"%s\" of numbers or times", name);
    error_suggest(mirror->call.err, name, known.at, known.len);
    return NULL;
}

static const char *recipe_of(struct arena *arena, const struct mirror *mirror) {
    struct buf recipe = {.arena = arena};
    const struct connection_def *connection = mirror->attachment->def->connection;
    buf_printf(&recipe, "%s\n%s\n%s\n", connection->url, connection->user ? connection->user : "", mirror->table.from);
    EACH (column, mirror->table.columns)
        buf_printf(&recipe, "%s %s\n", column->text, column->type);
    return digest_of(arena, recipe.bytes);
}

static bool list_parts(const struct update *update, struct arena *lasting, part_list *parts) {
    strings paths = {0};
    EACH (range, update->ranges) {
        const char *path = arena_text(lasting, (*range)->path);
        struct stat status;
        if (stat(path, &status) != 0)
            return fail_errno(update->mirror->call.err, "cannot read %s", path);
        PUSH(update->arena, paths, path);
        PUSH(
            lasting, *parts,
            (struct part){.name = CONCAT(lasting, update->mirror->attachment->def->path, "/", (*range)->id, ".parquet"),
                          .version = path_name(path),
                          .size = status.st_size,
                          .path = path});
    }
    parts_sort(*parts);
    own_files_sweep(update->folder, paths);
    return true;
}

static bool take_marks(void *context, const char *const *cells, size_t count) {
    struct update *update = context;
    for (size_t i = 0; i < count; i++)
        update->marks = CONCAT(update->arena, update->marks, " ", cells[i] ? cells[i] : "");
    return true;
}

/* Cheaper than comparing whole rows. Unlike the greatest value of "changes", it shows deleted rows and late commits. */
static bool read_marks(struct update *update, const struct remote_column *changes) {
    struct arena *arena = update->arena;
    const struct remote_table *table = &update->mirror->table;
    const char *hash = update->mirror->driver->hash(
        arena, table->key ? CONCAT(arena, table->key->text, ", ", changes->text) : changes->text);
    update->marks = update->recipe;
    return ask(update,
               CONCAT(arena, "SELECT ", as_text(arena, "count(*)"), ", ",
                      as_text(arena, CONCAT(arena, "sum(", hash, ")")), " FROM ", table->from),
               take_marks);
}

static bool still_holds(const struct update *update) {
    const struct mirror_memory *memory = update->mirror->memory;
    EACH (part, memory->parts)
        if (access(part->path, R_OK) != 0)
            return false;
    return text_equal(memory->marks, update->marks) &&
           clock_seconds() < memory->compared_at + update->mirror->attachment->def->refresh_seconds;
}

static bool update_by_changes(struct update *update, bool afresh, struct arena *lasting, part_list *parts) {
    struct mirror_memory *memory = update->mirror->memory;
    const struct remote_column *changes = find_changes(update->mirror);
    if (!changes || !read_marks(update, changes))
        return false;
    if (afresh || !still_holds(update)) {
        arena_free(memory->arena);
        *memory = (struct mirror_memory){.arena = arena_new(), .compared_at = clock_seconds()};
        if (!update_ranges(update, changes) || !list_parts(update, memory->arena, &memory->parts))
            return false;
        memory->marks = arena_text(memory->arena, update->marks);
    }
    arena_keep(lasting, memory->arena);
    *parts = memory->parts;
    return true;
}

bool mirror_update(struct mirror *mirror, bool afresh, struct arena *lasting, part_list *parts) {
    struct arena *arena = mirror->call.arena;
    const struct table_def *def = mirror->attachment->def;
    struct update update = {.mirror = mirror,
                            .arena = arena,
                            .folder = path_join(arena, mirror->attachment->own_folder, "ranges"),
                            .recipe = recipe_of(arena, mirror),
                            .unread.arena = arena};
    bool ok = folder_make(update.folder, 0700, mirror->call.err) &&
              (def->changes ? update_by_changes(&update, afresh, lasting, parts)
                            : update_whole(&update, "true", afresh ? 0 : def->refresh_seconds) &&
                                  list_parts(&update, lasting, parts));
    db_close(update.writer);
    return ok;
}
