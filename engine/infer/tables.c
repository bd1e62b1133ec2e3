#include "engine/infer/tables.h"

#include "base/document.h"
#include "base/file.h"
#include "base/text.h"
#include "base/tidy.h"
#include "engine/infer/database_tables.h"
#include "engine/source/file_listing.h"
#include "engine/source/file_names.h"
#include "engine/source/reader.h"
#include "engine/source/workbook.h"

#include <ctype.h>
#include <glob.h>
#include <string.h>
#include <zlib.h>

/* A path from the project's folder, so that the two can move together. */
static const char *relative_to(struct arena *arena, const char *folder, const char *path) {
    struct buf up = {.arena = arena};
    for (; !path_below(path, folder); folder = path_folder(arena, folder))
        buf_add(&up, "../");
    if (text_equal(path, folder))
        return up.len ? arena_slice(arena, up.bytes, up.len - 1) : ".";
    return text_equal(folder, "/") ? path : arena_printf(arena, "%s%s", buf_text(&up), path_below(path, folder));
}

static const char *table_name(struct arena *arena, const char *written) {
    char *name = text_lower(arena, arena_slice(arena, written, strcspn(written, ".")));
    for (char *c = name; *c; c++)
        *c = (char)(isalnum((unsigned char)*c) || (unsigned char)*c > 127 ? *c : ' ');
    const char *words = text_join(arena, text_split(arena, name, " "), "_");
    if (!*words)
        return "data";
    return isdigit((unsigned char)*words) ? arena_printf(arena, "data_%s", words) : words;
}

/* Gives the name that it gets. */
static const char *add_table(struct arena *arena, json_t *tables, const char *name, json_t *table) {
    const char *unique = name;
    for (int number = 2; json_object_get(tables, unique); number++)
        unique = arena_printf(arena, "%s_%d", name, number);
    json_object_set_new(tables, unique, table);
    return unique;
}

static bool matches_only(const char *pattern, strings all, size_t *count) {
    glob_t found = {0};
    bool exact = glob(pattern, 0, NULL, &found) == 0;
    for (size_t i = 0; exact && i < found.gl_pathc; i++)
        exact = texts_contain(all, found.gl_pathv[i]);
    *count = found.gl_pathc;
    globfree(&found);
    return exact;
}

/* sales-2023.csv and sales-2024.csv.gz are one table, which next year's file will join. NULL if the file stands alone.
 */
static const char *series_pattern(struct arena *arena, const char *path, strings all) {
    const char *name = path_name(path), *digits = strpbrk(name, "0123456789"),
               *rest = digits ? digits + strspn(digits, "0123456789-_") : NULL;
    if (!digits)
        return NULL;
    int plain_length = (int)(name_compression(rest) ? (size_t)(name_compression(rest) - rest) : strlen(rest));
    const char *pattern = arena_printf(arena, "%.*s[0-9]*%s", (int)(digits - path), path, rest),
               *wider = arena_printf(arena, "%.*s[0-9]*%.*s*", (int)(digits - path), path, plain_length, rest);
    size_t count, wider_count;
    bool exact = matches_only(pattern, all, &count);
    if (matches_only(wider, all, &wider_count) && wider_count > count)
        return wider;
    return exact && count > 1 ? pattern : NULL;
}

/* Hive leaves out the suffix. NULL if the file is not there. */
static const char *format_by_content(const char *path) {
    char start[16] = "";
    gzFile file = gzopen(path, "rbe");
    if (!file)
        return NULL;
    gzread(file, start, sizeof start - 1);
    gzclose(file);
    const char *text = start + utf8_bom_length(start, strlen(start));
    if (text_starts(start, "PAR1"))
        return "parquet";
    return *text == '{' || text_starts(text, "[{") ? "json" : "csv";
}

/* The format that a folder's files need, if none has a suffix that tells; and the first, if it is a database. */
static bool examine_folder(struct arena *arena, const char *folder, const char **format, const char **database,
                           struct error *err) {
    struct source_context context = {.project_folder = path_folder(arena, folder)};
    struct table_def def = {.path = path_name(folder)};
    struct listing by_suffix = file_listing_make(arena, &def, &context, NULL);
    def.format = "csv";
    struct listing all = file_listing_make(arena, &def, &context, NULL);
    bool has_databases = by_suffix.parts.len && text_equal(name_format(by_suffix.parts.at[0].name), "sqlite");
    *database = has_databases ? by_suffix.parts.at[0].path : NULL;
    *format = NULL;
    EACH (file, all.parts) {
        if (strchr(path_name(file->name), '.') != name_compression(file->name) || *format)
            continue;
        *format = format_by_content(file->path);
        EACH (other, by_suffix.parts)
            if (!text_equal(name_format(other->name), *format))
                *format = NULL;
    }
    if (by_suffix.problem)
        *err = *by_suffix.problem;
    return !by_suffix.problem || (*format && err->code == ENOENT);
}

static strings sheet_names(struct arena *arena, const char *path) {
    const struct workbook *book = workbook_open(arena, path, path, NULL, NEW(arena, struct error));
    return book ? workbook_filled_sheets(book) : (strings){0};
}

/* The table is named after the last component that starts with no wildcard. */
static void add_objects(struct arena *arena, json_t *tables, const char *url) {
    strings components = text_split(arena, url + strlen(S3_SCHEME), "/");
    const char *name = "";
    EACH (component, components)
        name = strchr("*?[", **component) ? name : *component;
    add_table(arena, tables, table_name(arena, name), json_pack("{ss}", "path", url));
}

static bool add_source(struct arena *arena, json_t *tables, const char *folder, const char *path, strings all,
                       strings *patterns, struct error *err) {
    struct stat status;
    const char *format = NULL, *database = NULL, *name = path_name(path);
    bool is_folder = stat(path, &status) == 0 && S_ISDIR(status.st_mode);
    const struct reader *reader = is_folder ? NULL : reader_for_file(name, NULL, err);
    if (is_folder ? !examine_folder(arena, path, &format, &database, err) : !reader)
        return false;
    const char *series = reader && reader != &sqlite_reader ? series_pattern(arena, path, all) : NULL,
               *pattern = series ? series : path;
    if (texts_contain(*patterns, pattern))
        return true;
    PUSH(arena, *patterns, pattern);
    database = reader == &sqlite_reader ? path : database;
    strings inner = database ? sqlite_table_names(arena, database) : (strings){0};
    EACH (table, inner)
        add_table(arena, tables, table_name(arena, *table),
                  json_pack("{ssss}", "path", relative_to(arena, folder, pattern), "table", *table));
    if (series)
        name = isdigit((unsigned char)*name) ? path_name(path_folder(arena, path))
                                             : arena_slice(arena, name, strcspn(name, "0123456789"));
    strings sheets = reader == &xlsx_reader ? sheet_names(arena, path) : (strings){0};
    EACH (sheet, sheets)
        add_table(arena, tables, table_name(arena, sheets.len > 1 ? *sheet : name),
                  json_pack("{ssss*}", "path", relative_to(arena, folder, pattern), "sheet",
                            series && sheets.len == 1 ? NULL : *sheet)); /* each file may name it otherwise */
    if (!inner.len && !sheets.len)
        add_table(arena, tables, table_name(arena, name),
                  json_pack("{ssss*}", "path", relative_to(arena, folder, pattern), "format", format));
    return true;
}

static bool add_remote(struct arena *arena, json_t *project, const char *url, struct error *err) {
    struct database_tables found;
    if (url_has_password(arena, url))
        return fail(err, EINVAL,
                    "a definition may hold no secret; leave it out of the URL, and put it in PGPASSWORD, "
                    "TRINO_PASSWORD or AWS_SECRET_ACCESS_KEY");
    if (text_starts(url, S3_SCHEME)) {
        add_objects(arena, json_object_get(project, "tables"), url);
        return true;
    }
    if (!database_tables_find(arena, url, &found, err))
        return false;
    if (!json_object_get(project, "connections"))
        json_object_set_new(project, "connections", json_object());
    const char *connection =
        add_table(arena, json_object_get(project, "connections"), found.type, json_incref(found.connection));
    EACH (table, found.tables)
        add_table(arena, json_object_get(project, "tables"), table_name(arena, strrchr(*table, '.') + 1),
                  json_pack("{ssss}", "connection", connection, "table", *table));
    return true;
}

bool infer_project(struct arena *arena, const char *folder, strings sources, struct error *err) {
    strings files = {0}, patterns = {0};
    json_t *project = json_in_arena(arena, json_pack("{sis{}}", "format", PROJECT_FORMAT, "tables"));
    EACH (source, sources) {
        if (**source != '/') {
            if (!add_remote(arena, project, *source, err))
                return false;
            continue;
        }
        const char *path = path_resolve(arena, *source, NULL, NULL, err);
        struct stat status;
        if (!path ||
            (stat(path, &status) == 0 && S_ISREG(status.st_mode) && !reader_for_file(path_name(path), NULL, err)))
            return false;
        PUSH(arena, files, path);
    }
    const char *real = folder_make(folder, 0777, err) ? path_resolve(arena, folder, NULL, NULL, err) : NULL;
    if (!real)
        return false;
    EACH (file, files)
        if (!add_source(arena, json_object_get(project, "tables"), real, *file, files, &patterns, err))
            return false;
    return tidy_save(path_join(arena, folder, "project.json"), project, err);
}
