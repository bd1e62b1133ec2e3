#include "engine/project/instances.h"

#include "engine/duck/quote.h"
#include "engine/measure/sketch_sql.h"
#include "engine/source/text_columns.h"
#include "engine/sql/dialect.h"
#include "engine/sql/functions.h"

#include <stdatomic.h>

enum { BINDER_MEMORY = 256 << 20 };

struct db *instance_open(struct db_options options, struct error *err) {
    struct db_call call = {.db = db_open(options, err), .arena = arena_new(), .err = err};
    bool ok = call.db && dialect_register(call) && functions_learn(call) && sketches_register(call) &&
              text_columns_register(call);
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

static bool declare(struct db_call call, const struct table *table, const char *rows) {
    struct arena *arena = call.arena;
    const char *name = table_sql_name(arena, table), *description = table->def->description;
    return db_run(call, arena_printf(arena, "CREATE SCHEMA IF NOT EXISTS %s; CREATE VIEW %s AS %s",
                                     sql_name(arena, table->def->schema), name, rows)) &&
           (!description ||
            db_run(call, arena_printf(arena, "COMMENT ON VIEW %s IS %s", name, sql_text(arena, description))));
}

static const char *no_rows(void *scan, struct arena *arena, size_t number, struct error *err) {
    return scan;
}

static bool declare_in_both(const struct instances *instances, const struct table *table, size_t number,
                            struct error *err) {
    struct arena *arena = arena_new();
    const char *empty = table_scan(arena, table, (source_files){0}, false);
    struct db *runner =
        db_with_views(arena, instances->runner, (struct db_views){.context = (void *)empty, .rows = no_rows});
    bool ok = declare((struct db_call){.db = instances->binder, .arena = arena, .err = err}, table, empty) &&
              declare((struct db_call){.db = runner, .arena = arena, .err = err}, table, db_view_sql(arena, number));
    arena_free(arena);
    return ok;
}

static void close_both(void *context) {
    struct instances *instances = context;
    db_close(instances->runner);
    db_close(instances->binder);
}

static bool start_both(struct instances *instances, const struct project_def *def, struct db_options limits,
                       struct error *err) {
    static atomic_uint runners; /* each spills to a folder of its own */
    struct arena *arena = instances->arena;
    limits.spill_folder = arena_printf(arena, "%s-%u", limits.spill_folder, runners++);
    arena_defer(arena, close_both, instances);
    if (!(instances->binder =
              instance_open_for(def, (struct db_options){.memory = BINDER_MEMORY, .threads = 1}, err)) ||
        !(instances->runner = instance_open_for(def, limits, err)))
        return false;
    instances->typing = typing_new(arena, instances->binder);
    /* DuckDB trusts this cache by a file's time, so a Parquet file that is overwritten calls for new instances. */
    return db_run((struct db_call){.db = instances->runner, .arena = arena, .err = err},
                  "SET GLOBAL parquet_metadata_cache = true");
}

struct instances *instances_open(struct instance_settings settings, const struct project_def *def,
                                 const struct table *const *tables, const columns *shown, struct error *err) {
    struct arena *arena = arena_new();
    struct instances *instances = NEW(arena, struct instances);
    instances->arena = arena;
    strings readable = {0};
    EACH (folder, settings.store_folders)
        PUSH(arena, readable, *folder);
    bool ok = start_both(instances, def, settings.limits, err);
    for (size_t i = 0; ok && i < def->tables.len; i++) {
        ok = !shown[i].len ||
             declare_in_both(instances, &(struct table){.def = tables[i]->def, .columns = shown[i]}, i, err);
        if (tables[i]->listing->root)
            PUSH(arena, readable, tables[i]->listing->root);
    }
    if (ok && db_confine(instances->binder, (strings){0}, err) && db_confine(instances->runner, readable, err))
        return instances;
    arena_free(arena);
    return NULL;
}
