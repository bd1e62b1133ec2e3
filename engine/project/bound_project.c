#include "engine/project/bound_project.h"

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

static void retain(void *bound) {
    bound_project_retain(bound);
}

static void release(void *bound) {
    bound_project_release(bound);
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

struct db *bound_new_instance(const struct bound_project *bound, struct db_options limits, struct error *err) {
    limits.time_zone = bound->def->settings.time_zone;
    limits.default_schema = bound->def->settings.default_schema;
    return instance_open(limits, err);
}

static bool declare(struct db_call call, const struct table *table, const char *rows) {
    struct arena *arena = call.arena;
    return db_run(call, arena_printf(arena, "CREATE SCHEMA IF NOT EXISTS %s; CREATE VIEW %s AS %s",
                                     sql_name(arena, table->def->schema), table_sql_name(arena, table), rows));
}

static bool open_table(struct bound_project *bound, struct db_call call, struct memo_topic project, size_t i) {
    struct table *table = table_open(call, project, bound->restricted->folders.scratch, &bound->def->tables.at[i],
                                     &bound->manifest->listings[i]);
    if (!(bound->tables[i] = table) || !table->columns.len)
        return table != NULL;
    call.arena = arena_new();
    if (!table->problem && !declare(call, table, table_scan(call.arena, table, table->files, false)))
        table->problem = arena_copy(bound->arena, call.err, sizeof *call.err);
    call.db = bound->binder;
    bool ok = declare(call, table, table_scan(call.arena, table, (source_files){0}, false));
    arena_free(call.arena);
    return ok;
}

static bool open_instances(struct bound_project *bound, struct db_options limits, struct error *err) {
    struct db_call call = {.arena = bound->arena, .err = err};
    bound->runner = NULL;
    if (!(bound->binder = bound_new_instance(bound, (struct db_options){.memory = BINDER_MEMORY, .threads = 1}, err)) ||
        !(call.db = bound->runner = bound_new_instance(bound, limits, err)))
        return false;
    bound->typing = typing_new(bound->arena, bound->binder);
    /* Each change of a file brings a new bound project, and so an empty cache. */
    return db_run(call, "SET GLOBAL parquet_metadata_cache = true");
}

static void close_instances(struct bound_project *bound) {
    db_close(bound->runner);
    db_close(bound->binder);
}

static void grant_all(struct bound_project *bound) {
    bound->grants = NEW_ARRAY(bound->arena, const struct grant *, bound->def->tables.len);
    for (size_t i = 0; i < bound->def->tables.len; i++)
        bound->grants[i] = arena_copy(bound->arena, &(struct grant){bound->tables[i], bound->tables[i]->columns, NULL},
                                      sizeof(struct grant));
}

static bool confine(struct bound_project *bound, struct error *err) {
    const char *store = bound->restricted->store;
    strings folders = {0};
    PUSH(bound->arena, folders, path_join(bound->arena, bound->restricted->folders.builders_store, CUBOIDS_FOLDER));
    PUSH(bound->arena, folders, path_join(bound->arena, bound->restricted->folders.builders_store, SPARK_FOLDER));
    PUSH(bound->arena, folders, path_join(bound->arena, store, COPIES_FOLDER));
    PUSH(bound->arena, folders, path_join(bound->arena, bound->restricted->folders.scratch, COPIES_FOLDER));
    for (size_t i = 0; i < bound->def->tables.len; i++)
        if (bound->manifest->listings[i].root)
            PUSH(bound->arena, folders, bound->manifest->listings[i].root);
    return db_confine(bound->binder, (strings){0}, err) && db_confine(bound->runner, folders, err);
}

static struct model *bind_model(struct bound_project *bound, struct db_call call, const char *name,
                                const struct definition *text) {
    if (text->problem)
        *call.err = *text->problem;
    const struct model_def *def =
        text->text ? model_def_parse(call.arena, text->file, text->text, text->size, call.err) : NULL;
    return def ? model_bind(call, (struct model_sources){bound->def, bound->tables}, name, def) : NULL;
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
static struct model_entry open_model(struct bound_project *bound, struct db_call call, struct memo_topic project,
                                     const struct model_files *files) {
    struct model_entry entry = {.name = files->name};
    struct model *model = bind_model(bound, call, files->name, &files->model);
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
    model = bind_model(bound, call, files->name, &good_model);
    if (model && bind_indexes(call, model, &good_indexes))
        entry.model = model;
    return entry;
}

struct bound_project *bound_project_open(struct manifest *manifest, struct memo_topic project,
                                         struct edition_folders folders, struct db_options limits,
                                         const struct cancel *cancel, struct error *err) {
    struct arena *arena = arena_new();
    struct bound_project *bound = NEW(arena, struct bound_project);
    *bound = (struct bound_project){.references = 1,
                                    .arena = arena,
                                    .manifest = manifest_retain(manifest),
                                    .def = manifest->def,
                                    .tables = NEW_ARRAY(arena, const struct table *, manifest->def->tables.len)};
    bound->rights = "";
    bound->restricted = NEW(arena, struct restricted_editions);
    *bound->restricted = (struct restricted_editions){
        limits,
        catalog_folder(project.catalog),
        folders,
        PTHREAD_MUTEX_INITIALIZER,
        0,
        cache_new((size_t)MOST_RESTRICTED * CACHE_UNIT + CACHE_UNIT / 2, (struct cache_values){retain, release})};
    bound->restricted->limits.spill_folder = arena_text(arena, limits.spill_folder);
    bool ok = open_instances(bound, limits, err);
    struct db_call call = {.db = bound->runner, .arena = arena, .cancel = cancel, .err = err};
    for (size_t i = 0; ok && i < manifest->def->tables.len; i++)
        ok = open_table(bound, call, project, i);
    ok = ok && confine(bound, err);
    call.db = bound->binder;
    call.cancel = NULL;
    for (size_t i = 0; ok && i < manifest->models.len; i++)
        PUSH(arena, bound->models, open_model(bound, call, project, &manifest->models.at[i]));
    if (ok) {
        grant_all(bound);
        access_bind(bound, call, folders.builders_store, project.project);
    }
    if (ok && cancel_allows(cancel, err))
        return bound;
    bound_project_release(bound);
    return NULL;
}

static bool declare_granted(struct bound_project *bound, const struct grant *grant, struct error *err) {
    struct db_call call = {.db = bound->binder, .arena = arena_new(), .err = err};
    struct table seen = {.def = grant->table->def, .columns = grant->columns};
    strings names = {0};
    EACH (column, grant->columns)
        PUSH(call.arena, names, sql_name(call.arena, column->name));
    bool ok = declare(call, &seen, table_scan(call.arena, &seen, (source_files){0}, false));
    call.db = bound->runner;
    ok = ok && (grant->table->problem ||
                declare(call, &seen,
                        arena_printf(call.arena, "SELECT %s FROM %s", text_join(call.arena, names, ", "),
                                     access_scan(call.arena, bound, grant->table, grant->table->files))));
    arena_free(call.arena);
    return ok;
}

static struct bound_project *open_restricted(const struct bound_project *whole, const char *rights,
                                             const struct grant **grants, struct error *err) {
    struct arena *arena = arena_new();
    struct bound_project *bound = NEW(arena, struct bound_project);
    *bound = (struct bound_project){.references = 1,
                                    .arena = arena,
                                    .manifest = whole->manifest,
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
    bool ok = open_instances(bound, limits, err);
    for (size_t i = 0; ok && i < whole->def->tables.len; i++)
        ok = !grants[i] || declare_granted(bound, grants[i], err);
    if (ok && confine(bound, err))
        return bound;
    bound_project_release(bound);
    error_set(err, EIO, "the tables cannot be opened under your rules; an admin can see why with cuboidfs check");
    return NULL;
}

struct bound_project *bound_restricted(struct bound_project *bound, const char *rights, const struct grant **grants,
                                       struct error *err) {
    struct restricted_editions *all = bound->restricted;
    pthread_mutex_lock(&all->opening);
    struct bound_project *restricted = cache_get(all->by_rights, rights);
    if (!restricted && (restricted = open_restricted(bound, rights, grants, err)))
        cache_put(all->by_rights, rights, restricted, CACHE_UNIT);
    pthread_mutex_unlock(&all->opening);
    return restricted;
}

struct bound_project *bound_project_retain(struct bound_project *bound) {
    bound->references++;
    return bound;
}

void bound_project_release(struct bound_project *bound) {
    if (!bound || --bound->references)
        return;
    close_instances(bound);
    if (!bound_is_restricted(bound)) {
        cache_free(bound->restricted->by_rights);
        manifest_release(bound->manifest);
    }
    arena_free(bound->arena);
}

const struct table *bound_table(const struct bound_project *bound, const char *schema, const char *name) {
    const struct table_def *def = project_def_table(bound->def, schema, name);
    return def ? bound->tables[def - bound->def->tables.at] : NULL;
}

const struct model_entry *bound_model(const struct bound_project *bound, const char *name) {
    EACH (entry, bound->models)
        if (text_equal(entry->name, name))
            return entry;
    return NULL;
}
