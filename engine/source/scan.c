/* The SQL that reads a table's files. */
#include "engine/source/reader.h"

#include "base/text.h"
#include "engine/duck/quote.h"
#include "engine/source/hive.h"
#include "engine/source/lake_scan.h"
#include "engine/source/stream.h"
#include "engine/source/text_columns.h"
#include "engine/sql/types.h"

enum { MOST_HELD = 128 }; /* objects, each of which takes a descriptor */
enum { MOST_ORDERED_RUNS = 64, MOST_IN_A_PIECE = 16, PIECE_BYTES = 32 << 20, PIECES_IN_THE_CACHE = 16 };

static const char *value_in_file(struct arena *arena, const struct table *table, const struct file_format *format,
                                 const struct column *column) {
    const struct column *own = columns_find(table->hive_columns, column->name);
    if (own && names_contain(table->marked_columns, own->name))
        return arena_printf(arena, "nullif(%s, '" HIVE_NULL "')", sql_name(arena, own->name));
    if (!own && scan_respells(format, column))
        return text_column_respelled(arena, table->def, format_reading(format, column->name));
    const char *as_written = !own && format->copied && type_is(column->type, KIND_VARCHAR)
                                 ? arena_printf(arena, AS_WRITTEN "%s", column->name)
                                 : NULL;
    if (as_written && columns_find(format->columns, as_written))
        return arena_printf(arena, "substr(%s, 2)", sql_name(arena, as_written));
    own = own ? own : columns_find(format->columns, column->name);
    return own ? sql_name(arena, own->name) : "NULL";
}

void scan_add_select(struct buf *sql, const struct table *table, source_files files, bool naming_files) {
    struct arena *arena = sql->arena;
    const struct file_format *format = files.len ? files.at[0]->format : NULL;
    buf_separate(sql, " UNION ALL ");
    if (format && table->listing->lake) {
        lake_scan_add_select(sql, table, files, naming_files);
        return;
    }
    EACH (column, table->columns) {
        buf_printf(sql, "%sCAST(%s AS %s) AS %s", column == table->columns.at ? "SELECT " : ", ",
                   format ? value_in_file(arena, table, format, column) : "NULL", column->type,
                   sql_name(arena, column->name));
    }
    if (naming_files)
        buf_add(sql, format ? ", \"" FILE_COLUMN "\"" : ", '' AS \"" FILE_COLUMN "\"");
    if (!format) {
        buf_add(sql, " WHERE false");
        return;
    }
    buf_printf(sql, " FROM %s, hive_partitioning = %s",
               format->reader->open_call(arena, table, format, files_path_list(arena, files)),
               table->hive_columns.len ? "true" : "false");
    EACH (column, table->hive_columns)
        buf_printf(sql, "%s%s: %s", column == table->hive_columns.at ? ", hive_types = {" : ", ",
                   sql_text(arena, column->name),
                   sql_text(arena, names_contain(table->marked_columns, column->name) ? "VARCHAR" : column->type));
    buf_add(sql, table->hive_columns.len ? "}" : "");
    buf_add(sql, naming_files ? ", filename = '" FILE_COLUMN "')" : ")");
}

static bool has_deletes(const struct source_file *file) {
    return file->part->lake && file->part->lake->deletes.len;
}

static bool is_read_in_pieces(const struct source_file *file) {
    return (file->part->object && !file->format->copied && !file->is_fetched) || has_deletes(file);
}

bool files_fetch(struct db_call call, const struct table *table, source_files *files) {
    s3_objects objects = {0};
    source_files fetched = {0};
    int64_t bytes = 0;
    if (!table->listing->cache || files->len > MOST_HELD)
        return true;
    EACH (file, *files) {
        struct source_file *own = arena_copy(call.arena, *file, sizeof *own);
        if ((own->is_fetched = own->part->object && !own->format->copied)) {
            PUSH(call.arena, objects, *own->part->object);
            bytes += own->part->size;
        }
        PUSH(call.arena, fetched, own);
    }
    if (bytes > table->listing->cache->limit / 2)
        return true;
    *files = fetched;
    return objects_fetch((struct remote_call){.arena = call.arena, .cancel = call.cancel, .err = call.err},
                         table->listing->cache, objects, false);
}

/* Small files share a piece, since each takes a query. */
static size_t count_in_piece(const struct table *table, source_files files, size_t first) {
    if (has_deletes(files.at[first]))
        return 1;
    int64_t room = MIN(PIECE_BYTES, table->listing->cache->limit / PIECES_IN_THE_CACHE) - files.at[first]->part->size;
    size_t end = first + 1;
    while (end < MIN(files.len, first + MOST_IN_A_PIECE) && files.at[end]->format == files.at[first]->format &&
           !has_deletes(files.at[end]) && (room -= files.at[end]->part->size) >= 0)
        end++;
    return end - first;
}

static void add_objects(struct arena *arena, const struct part *part, s3_objects *objects) {
    if (part->object)
        PUSH(arena, *objects, *part->object);
    for (size_t i = 0; part->lake && i < part->lake->deletes.len; i++)
        if (part->lake->deletes.at[i]->object.object)
            PUSH(arena, *objects, *part->lake->deletes.at[i]->object.object);
}

void scan_add_pieces(struct buf *sql, const struct table *table, pieces all, bool naming_files) {
    struct arena *arena = arena_new();
    columns selected = columns_copy(arena, table->columns);
    if (naming_files)
        PUSH(arena, selected, (struct column){FILE_COLUMN, "VARCHAR"});
    buf_separate(sql, " UNION ALL ");
    buf_printf(sql, "SELECT * FROM %s", pieces_sql(arena, selected, table->listing->cache, all));
    arena_free(arena);
}

static void add_pieces(struct buf *sql, const struct table *table, source_files files, bool naming_files) {
    struct arena *arena = arena_new();
    pieces all = {0};
    for (size_t first = 0; first < files.len;) {
        source_files own = {.at = files.at + first, .len = count_in_piece(table, files, first)};
        struct buf select = {.arena = arena};
        scan_add_select(&select, table, own, naming_files);
        struct piece piece = {.select = select.bytes, .rows = files_rows(own)};
        EACH (file, own)
            add_objects(arena, (*file)->part, &piece.objects);
        PUSH(arena, all, piece);
        first += own.len;
    }
    scan_add_pieces(sql, table, all, naming_files);
    arena_free(arena);
}

const char *table_scan(struct arena *arena, const struct table *table, source_files files, bool naming_files) {
    /* Rows keep the order of their files, unless formats alternate too often for that to be cheap. */
    VEC(source_files) runs = {0};
    source_files in_pieces = {0}, streams = {0};
    EACH (file, files) {
        if (!(*file)->format->columns.len) /* an empty file */
            continue;
        if ((*file)->stream || is_read_in_pieces(*file)) {
            PUSH(arena, *((*file)->stream ? &streams : &in_pieces), *file);
            continue;
        }
        size_t run = runs.len <= MOST_ORDERED_RUNS && runs.len ? runs.len - 1 : 0;
        while (run < runs.len && runs.at[run].at[0]->format != (*file)->format)
            run++;
        if (run == runs.len)
            PUSH(arena, runs, (source_files){0});
        PUSH(arena, runs.at[run], *file);
    }
    if (!runs.len && !in_pieces.len && !streams.len)
        PUSH(arena, runs, (source_files){0});
    struct buf sql = {.arena = arena};
    EACH (run, runs)
        scan_add_select(&sql, table, *run, naming_files);
    if (in_pieces.len)
        add_pieces(&sql, table, in_pieces, naming_files);
    if (streams.len)
        streams.at[0]->stream->kind->add_select(&sql, table, streams, naming_files);
    return CONCAT(arena, "(", sql.bytes, ")");
}
