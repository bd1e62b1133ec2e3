#include "engine/duck/db.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "engine/duck/db_error.h"
#include "engine/duck/prepare.h"
#include "engine/duck/profiling.h"
#include "engine/duck/quote.h"
#include "engine/duck/text_function.h"
#include "engine/duck/watchdog.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/statvfs.h>

#define SPILL_CHECK_SECONDS 0.5
enum { MOST_IDLE = 16 };

static _Atomic size_t busy_sharers;

struct instance {
    struct arena *arena;
    duckdb_database database;
    const char *greeting; /* the settings that belong to a connection */
    pthread_mutex_t lock;
    duckdb_connection idle[MOST_IDLE]; /* under lock */
    size_t idle_count;
    const char *spill_disk; /* a folder on it, or NULL */
    _Atomic double spill_checked_at;
    _Atomic uint64_t spill_limit;
    size_t memory, shared_memory;
    _Atomic size_t calls, memory_limit; /* if it shares */
};

struct db {
    struct instance *instance;
    struct db_views views;
};

static enum text_outcome spell_view(char **arguments, struct buf *out, struct error *err) {
    struct arena *arena = arena_new();
    const struct db_views *views = surroundings_enter().views;
    const char *rows = NULL;
    if (views && views->rows)
        rows = views->rows(views->context, arena, (size_t)cell_integer(arguments[0]), err);
    else
        error_set(err, ECANCELED, "the statement's tables are gone");
    if (rows)
        buf_printf(out, "FROM (%s)", rows);
    surroundings_leave();
    arena_free(arena);
    return rows ? TEXT_VALUE : TEXT_FAILED;
}

static const struct text_function view_function = {.name = "cuboidfs_view", .argument_count = 1, .compute = spell_view};

const char *db_view_sql(struct arena *arena, size_t number) {
    return arena_printf(arena, "FROM query(%s('%zu'))", view_function.name, number);
}

struct db *db_with_views(struct arena *arena, struct db *db, struct db_views views) {
    struct db *handle = NEW(arena, struct db);
    *handle = (struct db){.instance = db->instance, .views = views};
    return handle;
}

static duckdb_config configure(struct arena *arena, struct db_options options) {
    duckdb_config config;
    duckdb_create_config(&config);
    duckdb_set_config(config, "autoinstall_known_extensions", "false");
    duckdb_set_config(config, "autoload_known_extensions", "false");
    duckdb_set_config(config, "allow_persistent_secrets", "false");
    duckdb_set_config(config, "enable_external_file_cache", "false"); /* the kernel's cache does this, uncounted */
    duckdb_set_config(config, "temp_directory", options.spill_folder ? options.spill_folder : "");
    if (options.memory)
        duckdb_set_config(config, "memory_limit", arena_printf(arena, "%zuB", options.memory));
    if (options.threads)
        duckdb_set_config(config, "threads", arena_printf(arena, "%zu", options.threads));
    return config;
}

static bool run_on(duckdb_connection connection, const char *statements, ptrdiff_t *offset, struct error *err) {
    duckdb_result result;
    bool ok = duckdb_query(connection, statements, &result) == DuckDBSuccess;
    if (!ok)
        *offset = db_error_read(duckdb_result_error(&result), statements, err);
    duckdb_destroy_result(&result);
    return ok;
}

/* Sets what belongs to the instance, on a connection that needs no greeting. */
static bool prepare_instance(struct instance *instance, const char *statements, struct error *err) {
    duckdb_connection connection;
    ptrdiff_t offset;
    if (duckdb_connect(instance->database, &connection) != DuckDBSuccess)
        return fail(err, EIO, "cannot connect to DuckDB");
    bool ok = run_on(connection, statements, &offset, err);
    duckdb_disconnect(&connection);
    return ok;
}

/* One at a time: the first fills tables of time zones that the whole process shares. */
static bool start(struct instance *instance, struct db_options options, const char *setup, struct error *err) {
    static pthread_mutex_t starting = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&starting);
    duckdb_config config = configure(instance->arena, options);
    char *problem = NULL;
    bool ok = duckdb_open_ext(NULL, &instance->database, config, &problem) == DuckDBSuccess ||
              fail(err, EIO, "cannot start DuckDB: %s", problem);
    duckdb_free(problem);
    duckdb_destroy_config(&config);
    ok = ok && prepare_instance(instance, setup, err);
    pthread_mutex_unlock(&starting);
    return ok;
}

struct db *db_open(struct db_options options, struct error *err) {
    struct arena *arena = arena_new();
    struct db *db = NEW(arena, struct db);
    struct instance *instance = db->instance = NEW(arena, struct instance);
    *instance =
        (struct instance){.arena = arena, .lock = PTHREAD_MUTEX_INITIALIZER, .greeting = "SET errors_as_json = true"};
    instance->memory_limit = instance->memory = options.memory;
    instance->shared_memory = options.shared_memory;
    instance->spill_disk = options.spill_folder ? path_folder(arena, options.spill_folder) : NULL;
    const char *setup = arena_printf(arena, "SET GLOBAL TimeZone = %s; SET GLOBAL Calendar = 'gregorian'",
                                     sql_text(arena, options.time_zone ? options.time_zone : "UTC"));
    /* From a column's least and greatest values, DuckDB 1.4 casts a date to an instant as if the zone were UTC. */
    if (options.time_zone && !text_equal(options.time_zone, "UTC"))
        setup = arena_printf(arena, "%s; SET GLOBAL disabled_optimizers = 'statistics_propagation'", setup);
    if (options.default_schema && !name_equal(options.default_schema, "main")) {
        const char *schema = sql_name(arena, options.default_schema);
        setup = arena_printf(arena, "%s; CREATE SCHEMA %s", setup, schema);
        instance->greeting = arena_printf(arena, "%s; SET search_path = %s", instance->greeting,
                                          sql_text(arena, arena_printf(arena, "%s,main", schema)));
    }

    if (start(instance, options, setup, err) && given_rows_register(db, err) &&
        text_function_register((struct db_call){.db = db, .err = err}, &view_function))
        return db;
    db_close(db);
    return NULL;
}

void db_close(struct db *db) {
    if (!db)
        return;
    struct instance *instance = db->instance;
    while (instance->idle_count)
        duckdb_disconnect(&instance->idle[--instance->idle_count]);
    duckdb_close(&instance->database);
    arena_free(instance->arena);
}

bool db_confine(struct db *db, strings folders, struct error *err) {
    struct instance *instance = db->instance;
    strings allowed = {0};
    EACH (folder, folders) { /* DuckDB checks a path before it expands it, and after */
        PUSH(instance->arena, allowed, *folder);
        PUSH(instance->arena, allowed, path_without_patterns(instance->arena, *folder));
    }
    /* The configuration stays unlocked, since each new connection sets its own; only queries get through to here. */
    const char *statements =
        arena_printf(instance->arena, "SET allowed_directories = %s; SET enable_external_access = false",
                     sql_text_list(instance->arena, allowed));
    return prepare_instance(instance, statements, err);
}

duckdb_connection db_borrow(struct db *db, struct error *err) {
    struct instance *instance = db->instance;
    pthread_mutex_lock(&instance->lock);
    duckdb_connection connection = instance->idle_count ? instance->idle[--instance->idle_count] : NULL;
    pthread_mutex_unlock(&instance->lock);
    if (connection)
        return connection;
    ptrdiff_t offset;
    if (duckdb_connect(instance->database, &connection) != DuckDBSuccess)
        error_set(err, EIO, "cannot connect to DuckDB");
    else if (!run_on(connection, instance->greeting, &offset, err))
        duckdb_disconnect(&connection);
    return connection;
}

void db_return(struct db *db, duckdb_connection connection) {
    struct instance *instance = db->instance;
    pthread_mutex_lock(&instance->lock);
    bool kept = instance->idle_count < MOST_IDLE;
    if (kept)
        instance->idle[instance->idle_count++] = connection;
    pthread_mutex_unlock(&instance->lock);
    if (!kept)
        duckdb_disconnect(&connection);
}

struct visit {
    struct db_call call;
    struct watched watched;
    struct surroundings outer; /* of the call that this one is made in */
    struct error fault;        /* of a table function */
    ptrdiff_t offset;
    bool soiled; /* the connection holds something temporary */
};

/* DuckDB looks at the free space once, when it first spills. */
static void update_spill_limit(struct instance *instance, duckdb_connection connection) {
    struct statvfs disk;
    if (!instance->spill_disk || clock_seconds() < instance->spill_checked_at + SPILL_CHECK_SECONDS ||
        statvfs(instance->spill_disk, &disk) != 0)
        return;
    instance->spill_checked_at = clock_seconds();
    uint64_t limit = disk.f_bavail * disk.f_frsize / 10 * 9 + 1, before = instance->spill_limit;
    char statement[80];
    snprintf(statement, sizeof statement, "SET max_temp_directory_size = '%" PRIu64 "B'", limit);
    /* It refuses a limit below what it holds now. */
    if ((limit > before + before / 20 || limit < before - before / 20) &&
        run_on(connection, statement, &(ptrdiff_t){0}, &(struct error){0}))
        instance->spill_limit = limit;
}

/* A limit is lowered only while nothing runs under it. */
static void take_share(struct instance *instance, duckdb_connection connection) {
    bool is_first = instance->calls++ == 0;
    size_t busy = is_first ? ++busy_sharers : busy_sharers;
    size_t limit = MIN(instance->memory, MAX(instance->shared_memory / MAX(busy, 1), LEAST_SHARE));
    if (limit == instance->memory_limit || (limit < instance->memory_limit && !is_first))
        return;
    char statement[80];
    snprintf(statement, sizeof statement, "SET memory_limit = '%zuB'", limit);
    if (run_on(connection, statement, &(ptrdiff_t){0}, &(struct error){0}))
        instance->memory_limit = limit;
}

static bool enter(struct visit *visit, struct db_call call) {
    *visit = (struct visit){.call = call, .watched = {.cancel = call.cancel}, .offset = -1};
    if (call.error_offset)
        *call.error_offset = -1;
    if (!cancel_allows(call.cancel, call.err) || !(visit->watched.connection = db_borrow(call.db, call.err)))
        return false;
    update_spill_limit(call.db->instance, visit->watched.connection);
    if (call.db->instance->shared_memory)
        take_share(call.db->instance, visit->watched.connection);
    if (call.cancel)
        watchdog_add(&visit->watched);
    visit->outer = surroundings_swap((struct surroundings){
        .views = &call.db->views, .given = call.given, .caller = {.cancel = call.cancel, .fault = &visit->fault}});
    return true;
}

static bool leave(struct visit *visit, bool ok) {
    struct db_call call = visit->call;
    surroundings_swap(visit->outer);
    if (call.db->instance->shared_memory && --call.db->instance->calls == 0)
        busy_sharers--;
    if (call.cancel && visit->watched.connection)
        watchdog_remove(&visit->watched);
    if (ok && !visit->soiled)
        db_return(call.db, visit->watched.connection);
    else
        duckdb_disconnect(&visit->watched.connection);
    if (!ok)
        call.db->instance->spill_checked_at = 0;
    if (!ok && cancel_allows(call.cancel, call.err) && call.error_offset)
        *call.error_offset = visit->offset;
    if (!ok && visit->fault.code)
        *call.err = visit->fault;
    return ok;
}

struct db_caller db_caller_of_binding(void) {
    struct db_caller caller = surroundings_enter().caller;
    surroundings_leave();
    return caller;
}

void db_caller_fail(struct db_caller caller, const struct error *err) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    if (caller.fault && !caller.fault->code)
        *caller.fault = *err;
    pthread_mutex_unlock(&lock);
}

bool db_run(struct db_call call, const char *statements) {
    struct visit visit;
    return enter(&visit, call) && leave(&visit, run_on(visit.watched.connection, statements, &visit.offset, call.err));
}

static bool report(struct visit *visit, const char *problem, const char *query) {
    visit->offset = db_error_read(problem ? problem : "DuckDB failed without a message", query, visit->call.err);
    return false;
}

static bool take_chunks(struct visit *visit, duckdb_result *result, const char *query,
                        bool (*take)(void *, duckdb_data_chunk), void *context) {
    bool ok = true;
    for (duckdb_data_chunk chunk; ok && take && (chunk = duckdb_fetch_chunk(*result));) {
        ok = take(context, chunk) && cancel_allows(visit->call.cancel, visit->call.err);
        duckdb_destroy_data_chunk(&chunk);
    }
    return ok && (!duckdb_result_error(result) || report(visit, duckdb_result_error(result), query));
}

static bool stream_briefly(struct visit *visit, const char *query, bool (*take)(void *, duckdb_data_chunk),
                           void *context) {
    duckdb_result result;
    bool ok = duckdb_query(visit->watched.connection, query, &result) == DuckDBSuccess
                  ? take_chunks(visit, &result, query, take, context)
                  : report(visit, duckdb_result_error(&result), query);
    duckdb_destroy_result(&result);
    return ok;
}

/* It destroys the statement. */
static bool stream_statement(struct visit *visit, duckdb_prepared_statement prepared, const char *query,
                             bool (*take)(void *, duckdb_data_chunk), void *context) {
    duckdb_result result = {0};
    bool ok = (prepared && !duckdb_prepare_error(prepared)) || report(visit, duckdb_prepare_error(prepared), query);
    ok = ok && cancel_allows(visit->call.cancel, visit->call.err);
    if (ok && duckdb_execute_prepared_streaming(prepared, &result) != DuckDBSuccess)
        ok = report(visit, duckdb_result_error(&result), query);
    ok = ok && take_chunks(visit, &result, query, take, context);
    duckdb_destroy_result(&result);
    duckdb_destroy_prepare(&prepared);
    return ok;
}

bool db_stream(struct db_call call, const char *query, bool (*take)(void *, duckdb_data_chunk), void *context) {
    struct visit visit;
    if (!enter(&visit, call))
        return false;
    if (call.is_brief)
        return leave(&visit, stream_briefly(&visit, query, take, context));
    struct preparation parts = {.connection = visit.watched.connection, .sql = query};
    if ((call.profile && !run_on(parts.connection, PROFILING_ON, &visit.offset, call.err)) ||
        !prepare_first(&parts, &visit.watched))
        return leave(&visit, false);
    bool ok = parts.count || report(&visit, duckdb_extract_statements_error(parts.statements), query);
    visit.soiled = parts.count > 1; /* a PIVOT first makes a temporary type of its column values */
    for (idx_t i = 0; ok && i < parts.count; i++) {
        duckdb_prepared_statement prepared = i ? NULL : parts.first;
        if (i)
            duckdb_prepare_extracted_statement(parts.connection, parts.statements, i, &prepared);
        ok = stream_statement(&visit, prepared, query, i + 1 == parts.count ? take : NULL, context);
    }
    duckdb_destroy_extracted(&parts.statements);
    if (ok && call.profile) {
        profiling_read(parts.connection, call.profile);
        visit.soiled |= !run_on(parts.connection, PROFILING_OFF, &(ptrdiff_t){0}, &(struct error){0});
    }
    return leave(&visit, ok);
}

struct collector {
    struct arena *arena;
    grid *rows;
};

static bool collect_texts(void *context, duckdb_data_chunk chunk) {
    struct collector *collector = context;
    idx_t width = duckdb_data_chunk_get_column_count(chunk), height = duckdb_data_chunk_get_size(chunk);
    const char **cells = NEW_ARRAY(collector->arena, const char *, (width * height));
    for (idx_t column = 0; column < width; column++) {
        duckdb_vector vector = duckdb_data_chunk_get_vector(chunk, column);
        const uint64_t *validity = duckdb_vector_get_validity(vector);
        void *data = duckdb_vector_get_data(vector);
        for (idx_t row = 0; row < height; row++) {
            size_t length;
            if (!vector_has_value(validity, row))
                continue;
            const char *text = vector_text(data, row, &length);
            cells[row * width + column] = arena_slice(collector->arena, text, length);
        }
    }
    for (idx_t row = 0; row < height; row++)
        PUSH(collector->arena, *collector->rows, cells + row * width);
    return true;
}

bool db_texts(struct db_call call, const char *query, grid *rows) {
    *rows = (grid){0};
    return db_stream(call, query, collect_texts, &(struct collector){.arena = call.arena, .rows = rows});
}

static bool texts_of_wrapped(struct db_call call, const char *opening, const char *query, grid *rows) {
    if (db_texts(call, arena_printf(call.arena, "%s%s\n)", opening, query), rows))
        return true;
    if (call.error_offset && *call.error_offset >= 0)
        *call.error_offset = MAX(*call.error_offset - (ptrdiff_t)strlen(opening), (ptrdiff_t)-1);
    return false;
}

bool db_query(struct db_call call, const char *query, grid *rows) {
    return texts_of_wrapped(call, "SELECT COLUMNS(*)::VARCHAR FROM (", query, rows);
}

bool db_describe(struct db_call call, const char *query, columns *result) {
    grid rows;
    *result = (columns){0};
    if (!texts_of_wrapped(call, "DESCRIBE (", query, &rows))
        return false;
    EACH (row, rows)
        PUSH(call.arena, *result, (struct column){(*row)[0], (*row)[1]});
    return true;
}

static const char *name_of_type(struct arena *arena, duckdb_logical_type type) {
    static const char *const names[] = {[DUCKDB_TYPE_BOOLEAN] = "BOOLEAN",
                                        [DUCKDB_TYPE_TINYINT] = "TINYINT",
                                        [DUCKDB_TYPE_SMALLINT] = "SMALLINT",
                                        [DUCKDB_TYPE_INTEGER] = "INTEGER",
                                        [DUCKDB_TYPE_BIGINT] = "BIGINT",
                                        [DUCKDB_TYPE_UTINYINT] = "UTINYINT",
                                        [DUCKDB_TYPE_USMALLINT] = "USMALLINT",
                                        [DUCKDB_TYPE_UINTEGER] = "UINTEGER",
                                        [DUCKDB_TYPE_UBIGINT] = "UBIGINT",
                                        [DUCKDB_TYPE_HUGEINT] = "HUGEINT",
                                        [DUCKDB_TYPE_UHUGEINT] = "UHUGEINT",
                                        [DUCKDB_TYPE_DECIMAL] = "DECIMAL",
                                        [DUCKDB_TYPE_FLOAT] = "FLOAT",
                                        [DUCKDB_TYPE_DOUBLE] = "DOUBLE",
                                        [DUCKDB_TYPE_VARCHAR] = "VARCHAR",
                                        [DUCKDB_TYPE_BLOB] = "BLOB",
                                        [DUCKDB_TYPE_UUID] = "UUID",
                                        [DUCKDB_TYPE_DATE] = "DATE",
                                        [DUCKDB_TYPE_TIME] = "TIME",
                                        [DUCKDB_TYPE_INTERVAL] = "INTERVAL",
                                        [DUCKDB_TYPE_TIMESTAMP] = "TIMESTAMP",
                                        [DUCKDB_TYPE_TIMESTAMP_S] = "TIMESTAMP_S",
                                        [DUCKDB_TYPE_TIMESTAMP_MS] = "TIMESTAMP_MS",
                                        [DUCKDB_TYPE_TIMESTAMP_NS] = "TIMESTAMP_NS",
                                        [DUCKDB_TYPE_TIME_TZ] = "TIME WITH TIME ZONE",
                                        [DUCKDB_TYPE_TIMESTAMP_TZ] = "TIMESTAMP WITH TIME ZONE"};
    duckdb_type kind = duckdb_get_type_id(type);
    if (kind != DUCKDB_TYPE_LIST)
        return kind < COUNT_OF(names) ? names[kind] : NULL;
    duckdb_logical_type element = duckdb_list_type_child_type(type);
    const char *name = name_of_type(arena, element);
    duckdb_destroy_logical_type(&element);
    return name ? CONCAT(arena, name, "[]") : NULL;
}

bool db_parameter_types(struct db_call call, const char *query, columns *types) {
    struct visit visit;
    duckdb_prepared_statement prepared = NULL;
    *types = (columns){0};
    if (!enter(&visit, call))
        return false;
    bool ok = duckdb_prepare(visit.watched.connection, query, &prepared) == DuckDBSuccess ||
              report(&visit, duckdb_prepare_error(prepared), query);
    for (idx_t i = 1; ok && i <= duckdb_nparams(prepared); i++) {
        duckdb_logical_type type = duckdb_param_logical_type(prepared, i);
        const char *name = duckdb_parameter_name(prepared, i),
                   *type_name = type ? name_of_type(call.arena, type) : NULL;
        if (type_name)
            PUSH(call.arena, *types, (struct column){.name = arena_text(call.arena, name), .type = type_name});
        duckdb_free((void *)name);
        duckdb_destroy_logical_type(&type);
    }
    duckdb_destroy_prepare(&prepared);
    return leave(&visit, ok);
}
