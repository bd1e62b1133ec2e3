#include "engine/project/bindings.h"

#include "base/text.h"
#include "engine/project/rules.h"

#include <string.h>

enum { RESTRICTED_SHARE = 4, MOST_RESTRICTED = 16, CACHE_UNIT = 1 << 20 };

static struct model *bind_model(struct model_sources sources, struct db_call call, const char *name,
                                const struct definition *text) {
    if (text->problem)
        *call.err = *text->problem;
    const struct model_def *def =
        text->text ? model_def_parse(call.arena, text->file, text->text, text->size, call.err) : NULL;
    return def ? model_bind(call, sources, name, def) : NULL;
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
static struct model_entry open_model(struct model_sources sources, struct db_call call, struct memo_topic project,
                                     const struct model_files *files) {
    struct model_entry entry = {.name = files->name};
    struct model *model = bind_model(sources, call, files->name, &files->model);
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
    model = bind_model(sources, call, files->name, &good_model);
    if (model && bind_indexes(call, model, &good_indexes))
        entry.model = model;
    return entry;
}

static void retain_instances(void *instances) {
    arena_retain(((struct instances *)instances)->arena);
}

static void release_instances(void *instances) {
    arena_free(((struct instances *)instances)->arena);
}

static void free_cache(void *cache) {
    cache_free(cache);
}

static bool take_instances(struct bindings *bindings, struct binding_inputs inputs, const struct bindings *previous,
                           struct error *err) {
    const struct project_def *def = inputs.manifest->def;
    if (previous && text_equal(previous->schema_key, inputs.schema_key)) {
        retain_instances(bindings->instances = previous->instances);
    } else {
        columns *shown = NEW_ARRAY(bindings->arena, columns, def->tables.len);
        for (size_t i = 0; i < def->tables.len; i++)
            shown[i] = inputs.tables[i]->columns;
        if (!(bindings->instances = instances_open(
                  inputs.settings,
                  (struct declarations){.manifest = inputs.manifest, .tables = inputs.tables, .shown = shown}, err)))
            return false;
    }
    arena_defer(bindings->arena, release_instances, bindings->instances);
    return true;
}

struct bindings *bindings_make(struct binding_inputs inputs, const struct bindings *previous, struct error *err) {
    static _Atomic uint64_t serial;
    struct arena *arena = arena_new();
    struct bindings *bindings = NEW(arena, struct bindings);
    *bindings = (struct bindings){.arena = arena,
                                  .serial = ++serial,
                                  .manifest = inputs.manifest,
                                  .schema_key = arena_text(arena, inputs.schema_key),
                                  .settings = inputs.settings,
                                  .restricting = PTHREAD_MUTEX_INITIALIZER};
    arena_keep(arena, inputs.manifest->arena);
    arena_keep(arena, inputs.tables_arena);
    if (!take_instances(bindings, inputs, previous, err)) {
        arena_free(arena);
        return NULL;
    }
    bindings->restricted = cache_new((size_t)MOST_RESTRICTED * CACHE_UNIT + CACHE_UNIT / 2,
                                     (struct cache_values){.retain = retain_instances, .release = release_instances});
    arena_defer(arena, free_cache, bindings->restricted);
    struct db_call call = {.db = bindings->instances->binder, .arena = arena, .err = err};
    struct model_sources sources = {.project = inputs.manifest->def, .tables = inputs.tables};
    EACH (files, inputs.manifest->models)
        PUSH(arena, bindings->models,
             bits_meet(files->tables, inputs.unread) ? (struct model_entry){.name = files->name}
                                                     : open_model(sources, call, inputs.project, files));
    bindings->rules =
        rules_bind(call, inputs.manifest, (struct ruled){.sources = sources, .views = bindings->instances->views},
                   inputs.builders_store, inputs.project.project);
    return bindings;
}

static struct instances *open_restricted(const struct bindings *bindings, const struct bound_project *seen,
                                         struct arena *arena, struct error *err) {
    struct instance_settings settings = bindings->settings;
    settings.limits.memory = MAX(settings.limits.memory / RESTRICTED_SHARE, MIN(settings.limits.memory, LEAST_SHARE));
    columns *shown = NEW_ARRAY(arena, columns, seen->def->tables.len);
    for (size_t i = 0; i < seen->def->tables.len; i++)
        shown[i] = seen->grants[i] ? seen->grants[i]->columns : (columns){0};
    struct declarations declared = {
        .manifest = seen->manifest, .tables = seen->tables, .shown = shown, .view_grants = seen->view_grants};
    struct instances *instances = instances_open(settings, declared, err);
    if (!instances)
        error_set(err, EIO, "the tables cannot be opened under your rules; an admin can see why with cuboidfs check");
    return instances;
}

const struct instances *bindings_restrict(struct bindings *bindings, const struct bound_project *seen,
                                          struct arena *arena, struct error *err) {
    struct instances *instances = cache_get(bindings->restricted, seen->rights);
    if (!instances) {
        pthread_mutex_lock(&bindings->restricting);
        instances = cache_get(bindings->restricted, seen->rights);
        if (!instances && (instances = open_restricted(bindings, seen, arena, err)))
            cache_put(bindings->restricted, seen->rights, instances, CACHE_UNIT);
        pthread_mutex_unlock(&bindings->restricting);
    }
    if (instances)
        arena_defer(arena, release_instances, instances);
    return instances;
}
