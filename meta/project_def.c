#include "meta/project_def.h"

#include "base/document.h"
#include "base/text.h"

#include <string.h>

static const char *home_if_default(const char *schema) {
    return !schema || name_equal(schema, "default") ? "main" : schema;
}

static const struct table_def *table_in(const struct project_def *project, const char *schema, const char *name) {
    EACH (table, project->tables)
        if (name_equal(table->schema, schema) && name_equal(table->name, name))
            return table;
    EACH (view, project->views)
        if (name_equal(view->schema, schema) && name_equal(view->name, name))
            return view;
    return NULL;
}

const struct table_def *project_def_find(const struct project_def *project, const char *schema, const char *name) {
    const struct table_def *table = schema ? NULL : table_in(project, project->settings.default_schema, name);
    return table ? table : table_in(project, home_if_default(schema), name);
}

const struct table_def *project_def_find_key(struct arena *arena, const struct project_def *project, const char *key) {
    const char *dot = strchr(key, '.');
    return dot ? project_def_find(project, arena_slice(arena, key, (size_t)(dot - key)), dot + 1)
               : project_def_find(project, NULL, key);
}

static const struct table_def *unless_a_view(const struct table_def *table) {
    return table && !table->is_view ? table : NULL;
}

const struct table_def *project_def_table(const struct project_def *project, const char *schema, const char *name) {
    return unless_a_view(project_def_find(project, schema, name));
}

const struct table_def *project_def_table_by_key(struct arena *arena, const struct project_def *project,
                                                 const char *key) {
    return unless_a_view(project_def_find_key(arena, project, key));
}

static const char *read_character(struct place place) {
    const char *text = place_text(place, NULL);
    if (text && (strlen(text) != 1 || strchr("\"\r\n", *text)))
        place_fail(place, "expected one character, such as \";\" or \"\\t\"");
    return text;
}

static struct csv_options read_csv_options(struct place place) {
    static const char *const separators[] = {".", ","};
    place_object(
        place, "delimiter decimal_separator date_format timestamp_format encoding skip header footer escape null pad");
    struct place header = place_key(place, "header"), decimal = place_key(place, "decimal_separator"),
                 footer = place_key(place, "footer");
    return (struct csv_options){
        .delimiter = read_character(place_key(place, "delimiter")),
        .escape = read_character(place_key(place, "escape")),
        .nulls = place_texts(place_key(place, "null")),
        .pad = place_bool(place_key(place, "pad"), false),
        .decimal_separator = decimal.json ? separators[place_choice(decimal, ". ,", 0)] : NULL,
        .date_format = place_text(place_key(place, "date_format"), NULL),
        .timestamp_format = place_text(place_key(place, "timestamp_format"), NULL),
        .encoding = place_text(place_key(place, "encoding"), NULL),
        .skip = place_integer(place_key(place, "skip"), 0, INT32_MAX, -1),
        .drops_totals = json_is_string(footer.json) && place_choice(footer, "total", 0) == 0,
        .footer = json_is_string(footer.json) ? 0 : place_integer(footer, 0, 1000, -1),
        .header = header.json ? place_bool(header, true) : -1,
    };
}

/* A log has no last row, and is cut at the byte that ends a line. */
static void check_log_options(struct place place, struct csv_options *options) {
    if (options->footer > 0 || options->drops_totals)
        place_fail(place_key(place, "footer"), "a file that grows has no footer; remove this, or \"append\"");
    if (options->encoding && (strcasestr(options->encoding, "utf-16") || strcasestr(options->encoding, "utf16") ||
                              strcasestr(options->encoding, "utf-32") || strcasestr(options->encoding, "ucs")))
        place_fail(place_key(place, "encoding"), "\"append\" needs an encoding in which a line ends in one byte");
    options->footer = 0;
}

static const char *read_file_format(struct place place) {
    place_choice(place, "parquet csv json sqlite xlsx delta iceberg", 0);
    return place_text(place, NULL);
}

static const struct connection_def *find_connection(struct place table, connection_defs connections) {
    static const struct connection_def from_environment = {.name = "s3", .type = CONNECTION_S3};
    struct place place = place_key(table, "connection");
    const char *name = place_text(place, NULL);
    strings known = {0};
    if (!name)
        return text_starts(place_text(place_key(table, "path"), ""), S3_SCHEME) ? &from_environment : NULL;
    EACH (connection, connections) {
        if (text_equal(connection->name, name))
            return connection;
        PUSH(table.document->arena, known, connection->name);
    }
    place_fail_unknown(place, "connection", name, known);
    return NULL;
}

static const char *read_landing_folder(struct place place) {
    struct place folder = place_required(place, "path"), topic = place_required(place, "topic");
    const char *path = place_text(folder, "."), *name = place_text(topic, "");
    place_object(place, "connection topic path columns csv description");
    place_object(place_key(place, "csv"), "decimal_separator date_format timestamp_format null");
    if (strpbrk(path, "*?[") || text_starts(path, S3_SCHEME) || !path[strspn(path, "./")])
        place_fail(folder, "expected a folder of the table's own on this machine, for its messages to land in");
    if (!*name || strlen(name) > LONGEST_TOPIC ||
        name[strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-")])
        place_fail(topic, "expected a topic's name: up to %d letters, digits, dots, dashes and underscores",
                   LONGEST_TOPIC);
    strings names = place_object(place_required(place, "columns"), NULL);
    if (!names.len)
        place_fail(place_key(place, "columns"), "expected the keys to take from each message, with their types");
    if (names_contain(names, OFFSET_COLUMN))
        place_fail(place_key(place_key(place, "columns"), OFFSET_COLUMN), "the files keep each message's offset there");
    return path;
}

/* Checks too that the table has only the keys that fit where it is. */
static const char *read_path(struct place place, const char *key, const struct connection_def *connection) {
    if (connection && connection->type == CONNECTION_KAFKA)
        return read_landing_folder(place);
    if (connection && connection->type != CONNECTION_S3) {
        place_object(place, "connection table changes refresh_seconds columns description");
        return CONCAT(place.document->arena, connection->name, ":", place_text(place_key(place, "table"), key));
    }
    const char *path = place_text(place_required(place, "path"), "");
    place_object(place, connection ? "path connection format table sheet columns csv description"
                                   : "path format table sheet columns csv append description");
    if (connection && !text_starts(path, S3_SCHEME))
        place_fail(place_key(place, "path"), "expected " S3_SCHEME "BUCKET/PREFIX, since the connection is to S3");
    else if (connection && memchr(path, '@', strlen(S3_SCHEME) + strcspn(path + strlen(S3_SCHEME), "/")))
        place_fail(place_key(place, "path"), "a definition may hold no secret; put it in ~/.aws/credentials");
    return path;
}

static struct table_def read_table(struct place place, const char *key, connection_defs connections) {
    struct arena *arena = place.document->arena;
    place_object(place,
                 "path sql connection topic format table sheet changes refresh_seconds columns csv append description");
    const char *dot = strchr(key, '.'), *sql = place_text(place_key(place, "sql"), NULL);
    const struct connection_def *connection = find_connection(place, connections);
    struct table_def table = {
        .key = key,
        .schema = home_if_default(dot ? arena_slice(arena, key, (size_t)(dot - key)) : NULL),
        .name = dot ? dot + 1 : key,
        .path = sql ? NULL : read_path(place, key, connection),
        .connection = connection,
        .changes = place_text(place_key(place, "changes"), NULL),
        .refresh_seconds = place_positive(place_key(place, "refresh_seconds"), 3600),
        .sql = sql,
        .description = place_text(place_key(place, "description"), NULL),
        .format = read_file_format(place_key(place, "format")),
        .inner_table = place_text(place_key(place, "table"), NULL),
        .sheet = place_text(place_key(place, "sheet"), NULL),
        .append = place_bool(place_key(place, "append"), false),
        .csv = read_csv_options(place_key(place, "csv")),
    };
    if (connection && connection->type == CONNECTION_KAFKA) {
        table.topic = place_text(place_key(place, "topic"), "");
        table.kafka = connection;
        table.connection = NULL;
        table.format = "parquet";
    }
    if (table.append)
        check_log_options(place_key(place, "csv"), &table.csv);
    table.is_view = sql || (name_ends(table.path, ".sql") && !table.format && !connection);
    if (table.is_view)
        place_object(place, sql ? "sql description" : "path description");
    if (!table.schema[0] || !table.name[0] || strchr(table.name, '.'))
        place_fail(place, "a table is called NAME or SCHEMA.NAME");
    if (name_listed(table.schema, "information_schema pg_catalog system temp memory"))
        place_fail(place, "the schema name \"%s\" is reserved", table.schema);

    struct place columns = place_key(place, "columns");
    strings names = place_object(columns, NULL);
    EACH (name, names)
        PUSH(arena, table.column_types,
             (struct named_text){.name = *name, .text = place_text(place_required(columns, *name), "")});

    struct buf reading = {.arena = arena};
    json_t *options = json_in_arena(arena, json_copy(place.json));
    json_object_del(options, "path");
    json_object_del(options, "description");
    json_object_del(options, "refresh_seconds");
    json_append(&reading, options, JSON_COMPACT | JSON_SORT_KEYS);
    table.reading = buf_text(&reading);
    return table;
}

static strings read_formats(struct place place) {
    static const char formats[] = "csv json tsv jsonl md xlsx parquet excel.csv";
    struct arena *arena = place.document->arena;
    strings known = text_split(arena, formats, " "), listed = {0};
    if (!place.json)
        return text_split(arena, "csv json", " ");
    for (size_t i = 0; i < place_array(place); i++)
        PUSH(arena, listed, known.at[place_choice(place_item(place, i), formats, 0)]);
    return listed;
}

static struct spark_settings read_spark(struct place place) {
    enum { LEAST_MB = 1024 };
    if (!place.json || json_is_string(place.json))
        return (struct spark_settings){
            .master = place_text(place, NULL), .options = {0}, .least_mb = LEAST_MB, .pushdown = true};
    place_object(place, "master options least_mb pushdown");
    return (struct spark_settings){.master = place_text(place_required(place, "master"), NULL),
                                   .options = place_texts(place_key(place, "options")),
                                   .least_mb =
                                       (double)place_integer(place_key(place, "least_mb"), 0, INT32_MAX, LEAST_MB),
                                   .pushdown = place_bool(place_key(place, "pushdown"), true)};
}

static struct settings read_settings(struct place place) {
    place_object(place,
                 "time_zone default_schema pushdown default_limit timeout_seconds max_result_mb "
                 "guard_formulas listed_formats advice_budget_mb tune_budget_mb auto_tune spark poll_seconds cache_mb");
    return (struct settings){
        .time_zone = place_text(place_key(place, "time_zone"), "UTC"),
        .default_schema = home_if_default(place_text(place_key(place, "default_schema"), NULL)),
        .pushdown = place_bool(place_key(place, "pushdown"), true),
        .guard_formulas = place_bool(place_key(place, "guard_formulas"), true),
        .default_limit = place_integer(place_key(place, "default_limit"), 0, INT64_C(1) << 53, 0),
        .timeout_seconds = place_positive(place_key(place, "timeout_seconds"), 300),
        .max_result_mb = place_positive(place_key(place, "max_result_mb"), 1024),
        .advice_budget_mb = place_positive(place_key(place, "advice_budget_mb"), 0),
        .tune_budget_mb = place_positive(place_key(place, "tune_budget_mb"), 0),
        .poll_seconds = place_positive(place_key(place, "poll_seconds"), 10),
        .cache_mb = place_positive(place_key(place, "cache_mb"), 10240),
        .auto_tune = place_bool(place_key(place, "auto_tune"), false),
        .spark = read_spark(place_key(place, "spark")),
        .listed_formats = read_formats(place_key(place, "listed_formats")),
    };
}

static const char *with_one_spelling(struct arena *arena, const char *folder) {
    struct buf plain = {.arena = arena};
    strings components = text_split(arena, folder, "/");
    buf_add(&plain, *folder == '/' ? "/" : "./");
    EACH (component, components)
        if (**component && !text_equal(*component, "."))
            buf_printf(&plain, "%s/", *component);
    return plain.bytes;
}

static bool folders_overlap(struct arena *arena, const char *one, const char *other) {
    one = with_one_spelling(arena, one);
    other = with_one_spelling(arena, other);
    return text_starts(one, other) || text_starts(other, one);
}

struct project_def *project_def_parse(struct arena *arena, const char *file, const char *text, size_t size,
                                      struct error *err) {
    struct document document = {.arena = arena, .file = file, .err = err};
    struct place root = document_parse(&document, text, size), format = place_key(root, "format");
    int64_t project_format = place_integer(format, 1, INT32_MAX, 1);
    if (project_format > PROJECT_FORMAT)
        place_fail(format, "this release reads formats up to %d; upgrade cuboidfs", PROJECT_FORMAT);
    place_object(root, "$schema format connections tables settings");

    struct project_def *project = NEW(arena, struct project_def);
    struct place tables = place_required(root, "tables"), settings = place_key(root, "settings");
    strings keys = place_object(tables, NULL), schemas = text_split(arena, "main", " ");
    connection_defs connections = connection_defs_read(place_key(root, "connections"));
    EACH (key, keys) {
        struct table_def table = read_table(place_required(tables, *key), *key, connections);
        table.project_format = (int)project_format;
        project->has_remote_tables |= table.connection != NULL;
        project->has_streams |= table_def_grows(&table);
        EACH (other, project->tables)
            if (table.topic && other->topic && folders_overlap(arena, table.path, other->path))
                place_fail(place_key(place_key(tables, *key), "path"), "the messages of \"%s\" land there", other->key);
        const struct table_def *twin = table_in(project, table.schema, table.name);
        if (twin)
            place_fail(place_key(tables, *key), "SQL cannot tell this table from \"%s\"", twin->key);
        if (table.is_view)
            PUSH(arena, project->views, table);
        else
            PUSH(arena, project->tables, table);
        PUSH(arena, schemas, table.schema);
    }
    project->settings = read_settings(settings);
    if (!names_contain(schemas, project->settings.default_schema))
        place_fail_unknown(place_key(settings, "default_schema"), "schema", project->settings.default_schema, schemas);
    return document.failed ? NULL : project;
}
