/* The SQL that reads a table's files. */
#include "engine/source/reader.h"

#include "base/text.h"
#include "engine/duck/quote.h"
#include "engine/source/hive.h"
#include "engine/source/text_columns.h"
#include "engine/sql/types.h"

enum { MOST_ORDERED_RUNS = 64 };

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

static void add_select(struct buf *sql, const struct table *table, source_files files, bool naming_files) {
    struct arena *arena = sql->arena;
    const struct file_format *format = files.len ? files.at[0]->format : NULL;
    buf_separate(sql, " UNION ALL ");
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

const char *table_scan(struct arena *arena, const struct table *table, source_files files, bool naming_files) {
    /* Rows keep the order of their files, unless formats alternate too often for that to be cheap. */
    VEC(source_files) runs = {0};
    EACH (file, files) {
        if (!(*file)->format->columns.len) /* an empty file */
            continue;
        size_t run = runs.len <= MOST_ORDERED_RUNS && runs.len ? runs.len - 1 : 0;
        while (run < runs.len && runs.at[run].at[0]->format != (*file)->format)
            run++;
        if (run == runs.len)
            PUSH(arena, runs, (source_files){0});
        PUSH(arena, runs.at[run], *file);
    }
    if (!runs.len)
        PUSH(arena, runs, (source_files){0});
    struct buf sql = {.arena = arena};
    EACH (run, runs)
        add_select(&sql, table, *run, naming_files);
    return arena_printf(arena, "(%s)", sql.bytes);
}
