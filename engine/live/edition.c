#include "engine/live/edition.h"

#include "base/file.h"
#include "base/text.h"
#include "engine/measure/sketch_sql.h"
#include "engine/sql/dialect.h"
#include "engine/sql/functions.h"
#include "engine/sql/quote.h"
#include "meta/cuboids.h"

#include <string.h>

enum { BINDER_MEMORY = 256 << 20 };

struct db *edition_new_instance(const struct edition *edition, struct db_options limits, struct error *err) {
    limits.time_zone = edition->def->settings.time_zone;
    limits.default_schema = edition->def->settings.default_schema;
    struct db_call call = {.db = db_open(limits, err), .arena = arena_new(), .err = err};
    bool ok = call.db && db_run(call, dialect_macros) && functions_learn(call) && sketches_register(call);
    arena_free(call.arena);
    if (!ok)
        db_close(call.db);
    return ok ? call.db : NULL;
}

/* Kylin's DEFAULT schema is another name for main. */
static bool declare(struct db_call call, const struct table *table, const char *rows) {
    struct arena *arena = call.arena;
    const char *name = table_sql_name(arena, table);
    const char *sql = arena_printf(arena, "CREATE SCHEMA IF NOT EXISTS %s; CREATE VIEW %s AS %s",
                                   sql_name(arena, table->def->schema), name, rows);
    if (name_equal(table->def->schema, "main"))
        sql = arena_printf(arena, "%s; CREATE SCHEMA IF NOT EXISTS \"default\"; CREATE VIEW \"default\".%s AS FROM %s",
                           sql, sql_name(arena, table->def->name), name);
    return db_run(call, sql);
}

static bool open_table(struct edition *edition, struct db_call call, struct memo_topic project, size_t i) {
    struct table *table = table_open(call, project, &edition->def->tables.at[i], &edition->look->listings[i]);
    if (!(edition->tables[i] = table) || !table->columns.len)
        return table != NULL;
    call.arena = arena_new();
    if (!table->problem && !declare(call, table, table_scan(call.arena, table, table->files, false)))
        table->problem = arena_copy(edition->arena, call.err, sizeof *call.err);
    call.db = edition->binder;
    bool ok = declare(call, table, table_scan(call.arena, table, (source_files){0}, false));
    arena_free(call.arena);
    return ok;
}

static bool confine(struct edition *edition, const char *store, struct error *err) {
    strings folders = {0};
    PUSH(edition->arena, folders, path_join(edition->arena, store, CUBOIDS_FOLDER));
    PUSH(edition->arena, folders, path_join(edition->arena, store, COPIES_FOLDER));
    for (size_t i = 0; i < edition->def->tables.len; i++)
        if (edition->look->listings[i].root)
            PUSH(edition->arena, folders, edition->look->listings[i].root);
    return db_confine(edition->binder, (strings){0}, err) && db_confine(edition->runner, folders, err);
}

static struct model *bind_model(struct edition *edition, struct db_call call, const char *name,
                                const struct definition *text) {
    if (text->problem)
        *call.err = *text->problem;
    const struct model_def *def =
        text->text ? model_def_parse(call.arena, text->file, text->text, text->size, call.err) : NULL;
    return def ? model_bind(call, (struct model_sources){edition->def, edition->tables}, name, def) : NULL;
}

static bool bind_indexes(struct db_call call, struct model *model, const struct definition *text) {
    if (text->problem)
        *call.err = *text->problem;
    if (!text->text)
        return !text->problem;
    const struct indexes_def *def = indexes_def_parse(call.arena, text->file, text->text, text->size, call.err);
    return def && model_bind_indexes(call, model, def);
}

static struct definition last_good(struct arena *arena, struct memo_topic project, const char *file) {
    const char *text = definition_recall(arena, project, file);
    return (struct definition){.file = file, .text = text, .size = text ? strlen(text) : 0};
}

/* The two files are good as a pair: indexes that do not fit an edited model leave the earlier model serving. */
static struct model_entry open_model(struct edition *edition, struct db_call call, struct memo_topic project,
                                     const struct model_look *files) {
    struct model_entry entry = {.name = files->name};
    struct model *model = bind_model(edition, call, files->name, &files->model);
    if (model && bind_indexes(call, model, &files->indexes)) {
        definition_remember(project, &files->model);
        definition_remember(project, &files->indexes);
        entry.model = model;
        return entry;
    }
    *(model ? &entry.indexes_problem : &entry.model_problem) = arena_copy(call.arena, call.err, sizeof *call.err);
    if (!model && files->indexes.text &&
        !indexes_def_parse(call.arena, files->indexes.file, files->indexes.text, files->indexes.size, call.err))
        entry.indexes_problem = arena_copy(call.arena, call.err, sizeof *call.err);

    struct definition good_model = last_good(call.arena, project, files->model.file);
    struct definition good_indexes = last_good(call.arena, project, files->indexes.file);
    entry.model = model;
    if (model && bind_indexes(call, model, &good_indexes))
        return entry;
    model = bind_model(edition, call, files->name, &good_model);
    if (model && bind_indexes(call, model, &good_indexes))
        entry.model = model;
    return entry;
}

struct edition *edition_open(struct look *look, struct memo_topic project, struct db_options limits,
                             const struct cancel *cancel, struct error *err) {
    struct arena *arena = arena_new();
    struct edition *edition = NEW(arena, struct edition);
    *edition = (struct edition){.references = 1,
                                .arena = arena,
                                .look = look_retain(look),
                                .def = look->def,
                                .tables = NEW_ARRAY(arena, const struct table *, look->def->tables.len)};
    bool ok = (edition->binder =
                   edition_new_instance(edition, (struct db_options){.memory = BINDER_MEMORY, .threads = 1}, err)) &&
              (edition->runner = edition_new_instance(edition, limits, err));
    struct db_call call = {.db = edition->runner, .arena = arena, .cancel = cancel, .err = err};
    /* Each change of a file brings a new edition, and so an empty cache. */
    ok = ok && db_run(call, "SET GLOBAL parquet_metadata_cache = true");
    for (size_t i = 0; ok && i < look->def->tables.len; i++)
        ok = open_table(edition, call, project, i);
    ok = ok && confine(edition, catalog_folder(project.catalog), err);
    call.db = edition->binder;
    call.cancel = NULL;
    for (size_t i = 0; ok && i < look->models.len; i++)
        PUSH(arena, edition->models, open_model(edition, call, project, &look->models.at[i]));
    edition->typing = typing_new(arena, edition->binder);
    if (ok && cancel_allows(cancel, err))
        return edition;
    edition_release(edition);
    return NULL;
}

struct edition *edition_retain(struct edition *edition) {
    edition->references++;
    return edition;
}

void edition_release(struct edition *edition) {
    if (!edition || --edition->references)
        return;
    db_close(edition->runner);
    db_close(edition->binder);
    look_release(edition->look);
    arena_free(edition->arena);
}

const struct table *edition_table(const struct edition *edition, const char *schema, const char *name) {
    const struct table_def *def = project_def_table(edition->def, schema, name);
    return def ? edition->tables[def - edition->def->tables.at] : NULL;
}

const struct model_entry *edition_model(const struct edition *edition, const char *name) {
    EACH (entry, edition->models)
        if (text_equal(entry->name, name))
            return entry;
    return NULL;
}
