#include "engine/source/table.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "engine/duck/quote.h"
#include "engine/source/agreement.h"
#include "engine/source/file_names.h"
#include "engine/source/format_text.h"
#include "engine/source/formats.h"
#include "engine/source/hive.h"
#include "engine/source/lake_scan.h"
#include "engine/source/reader.h"
#include "engine/source/restless.h"
#include "engine/source/stream.h"
#include "engine/source/transcode.h"
#include "engine/sql/types.h"

#include <string.h>

/* A table of one file this small is known by its content, so that a checkout or a touch outdates nothing. */
enum { DIGESTED_SIZE_LIMIT = 16 << 20 };

static const char *describe_version(struct arena *arena, const struct table_def *def, const struct part *file,
                                    const char *content) {
    return CONCAT(arena, file->name, "\n", content, "\n", def->reading, "\n");
}

/* The table's version counts its empty files, as it does in every store. */
static bool set_versions(struct db_call call, struct table *table, const struct listing *listing,
                         struct source_file *files) {
    struct arena *passing = arena_new();
    strings all = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < listing->parts.len; i++) {
        const struct part *part = &listing->parts.at[i];
        bool digested = listing->parts.len + listing->empty_parts.len == 1 && part->size <= DIGESTED_SIZE_LIMIT &&
                        !strchr(table->def->path, '*') && !listing->is_folder && !part->has_log &&
                        !listing->connector->is_remote && !part->grows;
        const char *content = digested ? file_digest(passing, part->path, call.err) : part->version;
        if (!(ok = content && (!digested || listing->connector->is_unchanged(part, call.err))))
            break;
        PUSH(passing, all, describe_version(passing, table->def, part, content));
        files[i] = (struct source_file){.part = part,
                                        .connector = listing->connector,
                                        .version = digest_of(call.arena, all.at[i]),
                                        .path = part->path,
                                        .is_digested = digested};
        files[i].listed_version = files[i].version;
        PUSH(call.arena, table->files, &files[i]);
    }
    EACH (empty, listing->empty_parts)
        PUSH(passing, all, describe_version(passing, table->def, empty, empty->version));
    texts_sort(all);
    table->version = digest_of(call.arena, text_join(passing, all, ""));
    arena_free(passing);
    return ok;
}

/* Columns by name, each of the widest type that any file gives it. */
static bool unite_formats(struct db_call call, struct table *table, const struct table *previous_table) {
    struct buf selects = {.arena = call.arena};
    struct map seen = {.arena = call.arena};
    const struct file_format *previous = NULL;
    EACH (file, table->files) {
        if ((*file)->format == previous)
            continue;
        previous = (*file)->format;
        struct buf items = {.arena = call.arena};
        EACH (column, previous->columns) {
            if (text_starts(column->name, AS_WRITTEN))
                continue;
            buf_separate(&items, ", ");
            if (text_equal(column->type, TYPE_UNSEEN))
                buf_printf(&items, "NULL AS %s", sql_name(call.arena, column->name));
            else
                buf_printf(&items, "CAST(NULL AS %s) AS %s", column->type, sql_name(call.arena, column->name));
        }
        if (!items.len || map_get(&seen, items.bytes))
            continue;
        map_put(&seen, items.bytes, previous);
        buf_separate(&selects, " UNION ALL BY NAME ");
        buf_printf(&selects, "SELECT %s", items.bytes);
    }
    if (!selects.len)
        return fail(call.err, EINVAL, table->def->append ? "%s has no whole line yet" : "%s is empty",
                    table->def->path);
    table->union_sql = selects.bytes;
    if (previous_table && text_equal(previous_table->union_sql, table->union_sql))
        table->united = columns_copy(call.arena, previous_table->united);
    else if (!db_describe(call, selects.bytes, &table->united))
        return false;
    table->columns = columns_copy(call.arena, table->united);
    EACH (column, table->columns) {
        bool typed = false;
        size_t cursor = 0;
        for (const struct file_format *format; !typed && (format = map_next(&seen, &cursor));) {
            const struct column *own = columns_find(format->columns, column->name);
            typed = own && !text_equal(own->type, TYPE_UNSEEN);
        }
        column->type = typed ? column->type : "VARCHAR";
    }
    return true;
}

static const char *spell_type(struct db_call call, const char *written) {
    columns spelled;
    return db_describe(call, arena_printf(call.arena, "SELECT CAST(NULL AS %s)", written), &spelled)
               ? spelled.at[0].type
               : NULL;
}

static bool spell_requested(struct db_call call, struct table *table, const struct table *previous) {
    if (previous) {
        table->requested = columns_copy(call.arena, previous->requested);
        return true;
    }
    EACH (wanted, table->def->column_types) {
        PUSH(call.arena, table->requested, (struct column){wanted->name, spell_type(call, wanted->text)});
        if (!table->requested.at[table->requested.len - 1].type)
            return false;
    }
    return true;
}

static bool override_types(struct db_call call, struct table *table) {
    EACH (wanted, table->requested) {
        struct column *column = (struct column *)columns_find(table->columns, wanted->name);
        struct column *from_folders = (struct column *)columns_find(table->hive_columns, wanted->name);
        if (!column) {
            strings names = column_names(call.arena, table->columns);
            error_set(call.err, EINVAL, "columns.%s: the files have no column \"%s\"", wanted->name, wanted->name);
            error_suggest(call.err, wanted->name, names.at, names.len);
            return false;
        }
        column->type = wanted->type;
        if (from_folders)
            from_folders->type = column->type;
    }
    return true;
}

/* A key that only some lines have may be in none for a while, as after a rotation. */
static void add_awaited_keys(struct arena *arena, struct table *table) {
    bool may_gain_keys = false;
    EACH (file, table->files)
        may_gain_keys |= (*file)->stream && (*file)->format->reader == &json_reader;
    EACH (wanted, table->requested) {
        if (!may_gain_keys || columns_find(table->columns, wanted->name))
            continue;
        PUSH(arena, table->columns, *wanted);
        PUSH(arena, table->notes,
             arena_printf(arena, "no line of %s has the key %s yet, so it is NULL", table->def->path, wanted->name));
    }
}

static void recall_schema(struct arena *arena, struct table *table, struct memo_topic project) {
    struct map schemas = {.arena = arena};
    struct error ignored;
    project.topic = MEMO_SCHEMA;
    const char *text = memo_load(project, &schemas, &ignored) ? map_get(&schemas, table->def->key) : NULL;
    table->columns = text ? format_from_text(arena, text)->columns : (columns){0};
}

/* A log that has just been rotated has nothing to tell its columns by, so it keeps those that it had. */
static bool keep_columns(struct arena *arena, struct table *table, struct table_opening opening) {
    if (!table->def->append || files_rows(table->files))
        return false;
    if (opening.previous && opening.previous->columns.len)
        table->columns = columns_copy(arena, opening.previous->columns);
    else
        recall_schema(arena, table, opening.project);
    if (!table->columns.len)
        table->columns = table->requested;
    table->files.len = table->columns.len ? 0 : table->files.len;
    return table->columns.len;
}

static bool find_columns(struct db_call call, struct table *table, struct source_file *files,
                         struct table_opening opening) {
    if (table->listing->lake)
        return lake_scan_bind(call, table, files) && override_types(call, table);
    if (table->def->topic) {
        table->columns = table->requested;
        return true;
    }
    if (!unite_formats(call, table, opening.previous) || !hive_add_columns(call, table, opening.previous))
        return false;
    add_awaited_keys(call.arena, table);
    return override_types(call, table) && agreement_check(call.arena, table, call.err);
}

/* Such as a folder's value that "columns" cannot convert. Binding many files is slow, so it is done for new columns
 * only. */
static bool check_scan(struct db_call call, const struct table *table, const struct table *previous) {
    if (previous && columns_equal(previous->columns, table->columns))
        return true;
    call.arena = arena_new();
    bool ok = db_describe(call, table_scan(call.arena, table, table->files, false), &(columns){0});
    arena_free(call.arena);
    return ok;
}

static bool fill_table(struct db_call call, struct table_opening opening, struct table *table) {
    const struct listing *listing = table->listing;
    struct source_file *files = NEW_ARRAY(call.arena, struct source_file, listing->parts.len);
    struct table_opening sound = opening; /* after a problem, only the logs are taken over */
    if (opening.previous && opening.previous->problem)
        sound.previous = NULL;
    if (listing->problem)
        *call.err = *listing->problem;
    return !listing->problem && set_versions(call, table, listing, files) &&
           spell_requested(call, table, sound.previous) && streams_open(call, opening, table, files) &&
           formats_learn(call, sound, table, files) &&
           (keep_columns(call.arena, table, opening) || find_columns(call, table, files, sound)) &&
           check_scan(call, table, sound.previous);
}

/* A line that is still being written makes a file look broken. */
static void hint_at_append(const struct table *table, struct error *problem) {
    enum { RECENT_MS = 15000 };
    EACH (part, table->listing->parts)
        if (!part->grows && (problem->code == ESTALE || !problem->hint[0]) && strstr(problem->message, part->name) &&
            clock_unix_ms() - part->mtime_ns / 1000000 < RECENT_MS &&
            name_is_plain_text(part->name, table->def->format))
            error_hint(problem, "if the file is still being written, and only grows, give the table \"append\": true");
}

struct table *table_open(struct db_call call, struct table_opening opening) {
    const struct table_def *def = opening.def;
    struct table *table = NEW(call.arena, struct table);
    struct error problem = {0}, *err = call.err;
    call.err = &problem;
    for (int attempt = 0; !attempt || (attempt == 1 && problem.code == ESTALE); attempt++) {
        *table =
            (struct table){.def = def, .listing = restless_freeze(call, opening, attempt), .logs.arena = call.arena};
        if (fill_table(call, opening, table))
            return table;
    }
    if (!cancel_allows(call.cancel, err))
        return NULL;
    for (size_t i = 0; i < table->listing->parts.len; i++)
        if (table->listing->parts.at[i].is_frozen)
            error_rename(&problem, table->listing->parts.at[i].path, opening.listing->parts.at[i].path);
    hint_at_append(table, &problem);
    if (!problem.file[0]) {
        error_prefix(&problem, "tables.%s", def->key);
        error_in_file(&problem, "project.json");
    }
    *table = (struct table){.def = def,
                            .listing = table->listing,
                            .version = "",
                            .logs = table->logs,
                            .problem = arena_copy(call.arena, &problem, sizeof problem)};
    if (def->append && opening.previous) /* a rotation may leave no file for a moment */
        table->columns = columns_copy(call.arena, opening.previous->columns);
    else
        recall_schema(call.arena, table, opening.project);
    return table;
}

/* A field's name is followed by a space, unlike its type. */
static bool nests_what_parquet_bends(struct arena *arena, const char *type) {
    for (size_t length; *type; type += length) {
        length = MAX(strcspn(type, " ,()[]"), 1);
        if (type[length] != ' ' && name_listed(arena_slice(arena, type, length), "HUGEINT UHUGEINT INTERVAL"))
            return true;
    }
    return false;
}

bool table_check_def(struct db_call call, const struct table_def *def) {
    bool ok = !def->csv.encoding || transcode_knows(def->csv.encoding, call.err);
    EACH (wanted, def->column_types)
        if (ok && !(ok = spell_type(call, wanted->text)))
            error_prefix(call.err, "columns.%s", wanted->name);
    for (size_t i = 0; ok && def->topic && i < def->column_types.len; i++) {
        const struct named_text *wanted = &def->column_types.at[i];
        const char *type = spell_type(call, wanted->text);
        ok =
            !type_is_nested(type) || !nests_what_parquet_bends(call.arena, type) ||
            fail(call.err, EINVAL, "columns.%s: a Parquet file cannot keep a %s unchanged", wanted->name, wanted->text);
    }
    if (!ok)
        error_prefix(call.err, "tables.%s", def->key);
    return ok;
}

bool table_remember(const struct table *table, struct memo_topic project, struct error *err) {
    struct arena *arena = arena_new();
    project.topic = MEMO_SCHEMA;
    bool ok = memo_put(project, table->def->key,
                       format_to_text(arena, &(struct file_format){.columns = table->columns}), err);
    arena_free(arena);
    return ok;
}

int64_t table_bytes(const struct table *table) {
    int64_t bytes = 0;
    EACH (file, table->files)
        bytes += (*file)->part->size;
    return bytes;
}

static bool has_waited_long(const struct table *table, const struct source_file *file) {
    enum { PATIENCE_MS = 5000 };
    return table->def->append && file->stream && file->part->size > file->extent.end &&
           (file->stream->waiting_lines > 1 || clock_unix_ms() - file->part->mtime_ns / 1000000 > PATIENCE_MS);
}

strings table_notes(struct arena *arena, const struct table *table) {
    strings notes = {0};
    EACH (note, table->notes)
        PUSH(arena, notes, *note);
    EACH (note, table->listing->notes)
        PUSH(arena, notes, *note);
    EACH (file, table->files)
        EACH (note, (*file)->format->notes)
            PUSH(arena, notes, *note);
    EACH (file, table->files)
        if (has_waited_long(table, *file))
            PUSH(arena, notes,
                 CONCAT(arena, (*file)->part->name,
                        " lacks a last line end or a closing quote, so its last record is no row yet"));
    return notes;
}

bool table_readable(const struct table *table, struct error *err) {
    if (table->problem)
        *err = *table->problem;
    return !table->problem;
}

const char *table_sql_name(struct arena *arena, const struct table *table) {
    return arena_printf(arena, "%s.%s", sql_name(arena, table->def->schema), sql_name(arena, table->def->name));
}

int64_t files_rows(source_files files) {
    int64_t rows = 0;
    EACH (file, files)
        rows += (*file)->rows;
    return rows;
}

bool reading_was_wrong(const struct column_reading *reading, const char *type) {
    return reading && (reading->was_misread || (reading->was_misread_if_zoned && type_is(type, KIND_TIMESTAMPTZ)));
}

bool file_was_misread(const struct table *table, const struct source_file *file, const char *column) {
    const struct column *united = columns_find(table->columns, column);
    return (united && reading_was_wrong(format_reading(file->format, column), united->type)) ||
           hive_marks_null(file, column);
}

bool files_unchanged(source_files files, struct error *err) {
    EACH (file, files)
        if ((*file)->stream ? !(*file)->stream->kind->is_unchanged(*file, err)
                            : !(*file)->connector->is_unchanged((*file)->part, err))
            return false;
    return true;
}
