#include "engine/project/instances.h"

#include "engine/measure/sketch_sql.h"
#include "engine/source/pieces.h"
#include "engine/source/text_columns.h"
#include "engine/sql/dialect.h"
#include "engine/sql/functions.h"

#include <stdatomic.h>

enum { BINDER_MEMORY = 256 << 20 };

struct db *instance_open(struct db_options options, struct error *err) {
    struct db_call call = {.db = db_open(options, err), .arena = arena_new(), .err = err};
    bool ok = call.db && dialect_register(call) && sketches_register(call) && functions_learn(call) &&
              text_columns_register(call) && pieces_register(call.db, err);
    arena_free(call.arena);
    if (!ok)
        db_close(call.db);
    return ok ? call.db : NULL;
}

struct db *instance_open_for(const struct project_def *def, struct db_options limits, struct error *err) {
    limits.time_zone = def->settings.time_zone;
    limits.default_schema = def->settings.default_schema;
    return instance_open(limits, err);
}

static const char *no_rows(void *scans, struct arena *arena, size_t number, struct error *err) {
    return ((const char **)scans)[number];
}

static void close_all(void *context) {
    struct instances *instances = context;
    db_close(instances->sprinter);
    db_close(instances->runner);
    db_close(instances->binder);
}

static bool start_both(struct instances *instances, const struct project_def *def, struct db_options limits,
                       struct error *err) {
    static atomic_uint runners; /* each spills to a folder of its own */
    struct arena *arena = instances->arena;
    limits.spill_folder = arena_printf(arena, "%s-%u", limits.spill_folder, runners++);
    arena_defer(arena, close_all, instances);
    if (!(instances->binder =
              instance_open_for(def, (struct db_options){.memory = BINDER_MEMORY, .threads = 1}, err)) ||
        !(instances->runner = instance_open_for(def, limits, err)))
        return false;
    instances->typing = typing_new(arena, instances->binder);
    /* DuckDB trusts this cache by a file's time, so a Parquet file that is overwritten calls for new instances. */
    return db_run((struct db_call){.db = instances->runner, .arena = arena, .err = err},
                  "SET GLOBAL parquet_metadata_cache = true");
}

struct instances *instances_open(struct instance_settings settings, struct declarations declared, struct error *err) {
    const struct project_def *def = declared.manifest->def;
    struct arena *arena = arena_new(), *passing = arena_new();
    struct instances *instances = NEW(arena, struct instances);
    instances->arena = arena;
    strings readable = {0};
    EACH (folder, settings.store_folders)
        PUSH(arena, readable, *folder);
    bool ok = start_both(instances, def, settings.limits, err);
    const char **empty = NEW_ARRAY(passing, const char *, def->tables.len);
    struct db_call binder = {.db = instances->binder, .arena = passing, .err = err}, runner = binder;
    runner.db =
        ok ? db_with_views(passing, instances->runner, (struct db_views){.context = empty, .rows = no_rows}) : NULL;
    for (size_t i = 0; ok && i < def->tables.len; i++) {
        const struct table *table = declared.tables[i];
        if (table->listing->root)
            PUSH(arena, readable, table->listing->root);
        if (!declared.shown[i].len)
            continue;
        empty[i] = table_scan(passing, &(struct table){.def = table->def, .columns = declared.shown[i]},
                              (source_files){0}, false);
        ok = view_declare(binder, table->def, empty[i]) && view_declare(runner, table->def, db_view_sql(passing, i));
    }
    ok = ok && db_confine(instances->binder, (strings){0}, err) && db_confine(instances->runner, readable, err);
    if (ok && def->has_streams && !declared.view_grants)
        ok = (instances->sprinter =
                  instance_open_for(def, (struct db_options){.memory = BINDER_MEMORY, .threads = 1}, err)) &&
             db_confine(instances->sprinter, readable, err);
    if (ok)
        instances->views = views_bind(arena, (struct view_inputs){.manifest = declared.manifest,
                                                                  .grants = declared.view_grants,
                                                                  .binder = binder.db,
                                                                  .runner = runner.db});
    arena_free(passing);
    if (!ok)
        arena_free(arena);
    return ok ? instances : NULL;
}
