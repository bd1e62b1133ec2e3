#include "engine/project/edition.h"

#include "base/cache.h"
#include "base/file.h"
#include "base/text.h"
#include "engine/duck/quote.h"
#include "engine/exec/spark/spark.h"
#include "engine/measure/sketch_sql.h"
#include "engine/project/access.h"
#include "engine/source/text_columns.h"
#include "engine/sql/dialect.h"
#include "engine/sql/functions.h"
#include "meta/cuboids.h"

#include <pthread.h>
#include <string.h>

enum { BINDER_MEMORY = 256 << 20, RESTRICTED_SHARE = 4, MOST_RESTRICTED = 16, CACHE_UNIT = 1 << 20 };

struct restricted_editions {
    struct db_options limits;
    const char *store;
    struct edition_folders folders;
    pthread_mutex_t opening; /* guards the count */
    unsigned opened;
    struct cache *by_rights; /* each has two DuckDB instances */
};

static void retain(void *edition) {
    edition_retain(edition);
}

static void release(void *edition) {
    edition_release(edition);
}

struct db *instance_open(struct db_options options, struct error *err) {
    struct db_call call = {.db = db_open(options, err), .arena = arena_new(), .err = err};
    bool ok = call.db && dialect_register(call) && functions_learn(call) && sketches_register(call) &&
              text_columns_register(call);
    arena_free(call.arena);
    if (!ok)
        db_close(call.db);
    return ok ? call.db : NULL;
}

struct db *edition_new_instance(const struct edition *edition, struct db_options limits, struct error *err) {
    limits.time_zone = edition->def->settings.time_zone;
    limits.default_schema = edition->def->settings.default_schema;
    return instance_open(limits, err);
}

static bool declare(struct db_call call, const struct table *table, const char *rows) {
    struct arena *arena = call.arena;
    return db_run(call, arena_printf(arena, "CREATE SCHEMA IF NOT EXISTS %s; CREATE VIEW %s AS %s",
                                     sql_name(arena, table->def->schema), table_sql_name(arena, table), rows));
}

static bool open_table(struct edition *edition, struct db_call call, struct memo_topic project, size_t i) {
    struct table *table = table_open(call, project, edition->restricted->folders.scratch, &edition->def->tables.at[i],
                                     &edition->look->listings[i]);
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

static bool open_instances(struct edition *edition, struct db_options limits, struct error *err) {
    struct db_call call = {.arena = edition->arena, .err = err};
    edition->runner = NULL;
    if (!(edition->binder =
              edition_new_instance(edition, (struct db_options){.memory = BINDER_MEMORY, .threads = 1}, err)) ||
        !(call.db = edition->runner = edition_new_instance(edition, limits, err)))
        return false;
    edition->typing = typing_new(edition->arena, edition->binder);
    /* Each change of a file brings a new edition, and so an empty cache. */
    return db_run(call, "SET GLOBAL parquet_metadata_cache = true");
}

static void close_instances(struct edition *edition) {
    db_close(edition->runner);
    db_close(edition->binder);
}

static void grant_all(struct edition *edition) {
    edition->grants = NEW_ARRAY(edition->arena, const struct grant *, edition->def->tables.len);
    for (size_t i = 0; i < edition->def->tables.len; i++)
        edition->grants[i] =
            arena_copy(edition->arena, &(struct grant){edition->tables[i], edition->tables[i]->columns, NULL},
                       sizeof(struct grant));
}

static bool confine(struct edition *edition, struct error *err) {
    const char *store = edition->restricted->store;
    strings folders = {0};
    PUSH(edition->arena, folders,
         path_join(edition->arena, edition->restricted->folders.builders_store, CUBOIDS_FOLDER));
    PUSH(edition->arena, folders, path_join(edition->arena, edition->restricted->folders.builders_store, SPARK_FOLDER));
    PUSH(edition->arena, folders, path_join(edition->arena, store, COPIES_FOLDER));
    PUSH(edition->arena, folders, path_join(edition->arena, edition->restricted->folders.scratch, COPIES_FOLDER));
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

struct edition *edition_open(struct look *look, struct memo_topic project, struct edition_folders folders,
                             struct db_options limits, const struct cancel *cancel, struct error *err) {
    struct arena *arena = arena_new();
    struct edition *edition = NEW(arena, struct edition);
    *edition = (struct edition){.references = 1,
                                .arena = arena,
                                .look = look_retain(look),
                                .def = look->def,
                                .tables = NEW_ARRAY(arena, const struct table *, look->def->tables.len)};
    edition->rights = "";
    edition->restricted = NEW(arena, struct restricted_editions);
    *edition->restricted = (struct restricted_editions){
        limits,
        catalog_folder(project.catalog),
        folders,
        PTHREAD_MUTEX_INITIALIZER,
        0,
        cache_new((size_t)MOST_RESTRICTED * CACHE_UNIT + CACHE_UNIT / 2, (struct cache_values){retain, release})};
    edition->restricted->limits.spill_folder = arena_text(arena, limits.spill_folder);
    bool ok = open_instances(edition, limits, err);
    struct db_call call = {.db = edition->runner, .arena = arena, .cancel = cancel, .err = err};
    for (size_t i = 0; ok && i < look->def->tables.len; i++)
        ok = open_table(edition, call, project, i);
    ok = ok && confine(edition, err);
    call.db = edition->binder;
    call.cancel = NULL;
    for (size_t i = 0; ok && i < look->models.len; i++)
        PUSH(arena, edition->models, open_model(edition, call, project, &look->models.at[i]));
    if (ok) {
        grant_all(edition);
        access_bind(edition, call, folders.builders_store, project.project);
    }
    if (ok && cancel_allows(cancel, err))
        return edition;
    edition_release(edition);
    return NULL;
}

static bool declare_granted(struct edition *edition, const struct grant *grant, struct error *err) {
    struct db_call call = {.db = edition->binder, .arena = arena_new(), .err = err};
    struct table seen = {.def = grant->table->def, .columns = grant->columns};
    strings names = {0};
    EACH (column, grant->columns)
        PUSH(call.arena, names, sql_name(call.arena, column->name));
    bool ok = declare(call, &seen, table_scan(call.arena, &seen, (source_files){0}, false));
    call.db = edition->runner;
    ok = ok && (grant->table->problem ||
                declare(call, &seen,
                        arena_printf(call.arena, "SELECT %s FROM %s", text_join(call.arena, names, ", "),
                                     access_scan(call.arena, edition, grant->table, grant->table->files))));
    arena_free(call.arena);
    return ok;
}

static struct edition *open_restricted(const struct edition *whole, const char *rights, const struct grant **grants,
                                       struct error *err) {
    struct arena *arena = arena_new();
    struct edition *edition = NEW(arena, struct edition);
    *edition = (struct edition){.references = 1,
                                .arena = arena,
                                .look = whole->look,
                                .def = whole->def,
                                .tables = whole->tables,
                                .models = whole->models,
                                .acl = whole->acl,
                                .grants = arena_copy(arena, grants, whole->def->tables.len * sizeof *grants),
                                .rights = arena_text(arena, rights),
                                .restricted = whole->restricted};
    struct db_options limits = whole->restricted->limits;
    limits.memory /= RESTRICTED_SHARE;
    limits.spill_folder = arena_printf(arena, "%s-%u", limits.spill_folder, whole->restricted->opened++);
    bool ok = open_instances(edition, limits, err);
    for (size_t i = 0; ok && i < whole->def->tables.len; i++)
        ok = !grants[i] || declare_granted(edition, grants[i], err);
    if (ok && confine(edition, err))
        return edition;
    edition_release(edition);
    error_set(err, EIO, "the tables cannot be opened under your rules; an admin can see why with cuboidfs check");
    return NULL;
}

struct edition *edition_restricted(struct edition *edition, const char *rights, const struct grant **grants,
                                   struct error *err) {
    struct restricted_editions *all = edition->restricted;
    pthread_mutex_lock(&all->opening);
    struct edition *restricted = cache_get(all->by_rights, rights);
    if (!restricted && (restricted = open_restricted(edition, rights, grants, err)))
        cache_put(all->by_rights, rights, restricted, CACHE_UNIT);
    pthread_mutex_unlock(&all->opening);
    return restricted;
}

struct edition *edition_retain(struct edition *edition) {
    edition->references++;
    return edition;
}

void edition_release(struct edition *edition) {
    if (!edition || --edition->references)
        return;
    close_instances(edition);
    if (!edition_is_restricted(edition)) {
        cache_free(edition->restricted->by_rights);
        look_release(edition->look);
    }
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
