#include "engine/exec/native/native.h"

#include "base/cache.h"
#include "base/log.h"
#include "base/text.h"
#include "engine/exec/native/scan.h"

#include "engine/exec/native/prefetcher.h"
#include <string.h>

enum {
    UNCOMPRESSED = 4,
    PROGRAMS_SHARE = 16,
    MOST_PROGRAM_BYTES = 32 << 20,
    MOST_ALTERNATIVES = 16,
    BYTES_FOR_A_GROUP = 96,
    MOST_ROWS_TO_WAIT_FOR = 200000,
    MOST_ROWS_TO_PREFETCH = 300000,
    MOST_ROWS_TO_LOAD_AT_ONCE = 50000
};

struct native {
    struct cache *programs, *columns;
    size_t threads;
    pthread_mutex_t loading;
    struct prefetcher *prefetcher; /* or NULL */
};

struct native *native_new(size_t memory, size_t threads) {
    struct native *native = heap_alloc(sizeof *native);
    *native = (struct native){
        .programs = cache_new(MIN(memory / PROGRAMS_SHARE, MOST_PROGRAM_BYTES),
                              (struct cache_values){.retain = program_retain, .release = program_release}),
        .columns = cache_new(memory, (struct cache_values){.retain = column_retain, .release = column_release}),
        .threads = threads,
        .loading = PTHREAD_MUTEX_INITIALIZER};
    return native;
}

void native_start_prefetching(struct native *native) {
    native->prefetcher = prefetcher_start();
}

void native_free(struct native *native) {
    prefetcher_stop(native->prefetcher);
    cache_free(native->programs);
    cache_free(native->columns);
    free(native);
}

static bool fits_budget(const struct native *native, const struct program *program) {
    size_t bytes = 0;
    EACH (spec, program->columns)
        bytes += program->table.rows * (spec->kind == COLUMN_CODES ? sizeof(uint32_t) : sizeof(int128)) +
                 (spec->kind == COLUMN_BLOBS ? UNCOMPRESSED * program->stored_bytes : 0);
    return bytes <= cache_budget(native->columns) / 2;
}

static bool is_of(const struct loaded_column *column, const struct program *program) {
    return column && text_equal(column->content, program->table.content);
}

/* One column is loaded at a time. Queries that come for a large one meanwhile go to DuckDB rather than wait. */
static struct loaded_column *load(const struct native_call *call, const struct program *program,
                                  const struct column_spec *spec) {
    struct native *native = call->native;
    bool waits = program->table.rows <= MOST_ROWS_TO_WAIT_FOR;
    if (!fits_budget(native, program) || (waits ? pthread_mutex_lock : pthread_mutex_trylock)(&native->loading) != 0)
        return NULL;
    struct loaded_column *column = cache_get(native->columns, spec->key);
    if (!is_of(column, program)) {
        struct loaded_column *earlier = column;
        struct error err = {0};
        column = column_load((struct db_call){.db = call->bound->runner, .cancel = call->cancel, .err = &err}, spec,
                             &program->table, earlier);
        column_release(earlier);
        if (column->usable || err.code == EINVAL)
            cache_put(native->columns, spec->key, column, column->bytes);
        if (!column->usable)
            log_line(LOG_DEBUG, "%s: %s cannot be loaded: %s", program->plan.indexes.at[0], spec->sql, err.message);
    }
    pthread_mutex_unlock(&native->loading);
    return column;
}

/* A column from before a build has shown its worth, and is brought up to date even for a query's first sighting. */
static struct loaded_column *find_column(const struct native_call *call, const struct program *program,
                                         const struct column_spec *spec, bool may_load) {
    struct loaded_column *column = cache_get(call->native->columns, spec->key);
    if (is_of(column, program))
        return column;
    may_load |= column && column->usable;
    column_release(column);
    return may_load ? load(call, program, spec) : NULL;
}

static bool pin_columns(const struct native_call *call, struct scan *scan, bool may_load) {
    for (size_t i = 0; i < scan->program->columns.len; i++) {
        scan->columns[i] = find_column(call, scan->program, &scan->program->columns.at[i], may_load);
        if (!scan->columns[i] || !scan->columns[i]->usable)
            return false;
    }
    return true;
}

/* The SQL stays in the program's pieces: it may list a thousand files, and is seldom read. */
static void summarize(const struct native_call *call, const struct program *program, size_t segments_read) {
    struct arena *arena = call->result_arena;
    struct plan_summary *summary = call->summary;
    arena_keep(arena, program->arena);
    *summary = program->plan;
    summary->segments =
        (struct segment_counts){.read = segments_read, .pruned = program->segment_count - segments_read};
    for (size_t i = 0; !program->hides_sql && i < program->sql.len; i++) {
        PUSH(arena, summary->sql, program->sql.at[i]);
        if (i == program->holes.len)
            break;
        const struct token *literal = call->query_template->literals.at[program->holes.at[i]];
        PUSH(arena, summary->sql, arena_slice(arena, literal->start, literal->length));
    }
}

static bool execute(const struct native_call *call, struct program *program, bool may_load) {
    struct scan scan = {.arena = call->arena,
                        .program = program,
                        .query_template = call->query_template,
                        .columns = NEW_ARRAY(call->arena, const struct loaded_column *, program->columns.len),
                        .cancel = call->cancel,
                        .most_groups =
                            cache_budget(call->native->columns) / 16 / BYTES_FOR_A_GROUP / (program->values.len + 1)};
    struct groups groups = {0};
    struct error too_large;
    bool ok = pin_columns(call, &scan, may_load) && scan_bind_filter(&scan);
    if (ok) {
        scan_find_spans(&scan);
        result_set_columns(call->result, call->result_arena, program->result_columns);
    }
    ok = ok && scan_group(&scan, call->native->threads, &groups) && scan_emit(&scan, &groups, call->result) &&
         result_check_size(call->result, &too_large);
    groups_free(program, &groups);
    for (size_t i = 0; i < program->columns.len; i++)
        column_release((void *)scan.columns[i]);
    if (ok)
        summarize(call, program, scan.segments_read);
    else
        result_discard_rows(call->result);
    return ok;
}

static bool constants_fit(const struct native_call *call, const struct test *test) {
    EACH (part, test->parts)
        if (!constants_fit(call, part))
            return false;
    struct bound_constant bound;
    return test->constant.domain != DOMAIN_TIME ||
           constant_bind(call->arena, call->query_template, &test->constant, &bound);
}

static bool fits(const struct native_call *call, const struct program *program) {
    for (size_t i = 0; i < program->fixed.len; i++) {
        const struct token *token = call->query_template->literals.at[i];
        const char *fixed = program->fixed.at[i];
        if (fixed && (strlen(fixed) != token->length || memcmp(fixed, token->start, token->length) != 0))
            return false;
    }
    return constants_fit(call, &program->where) && constants_fit(call, &program->having);
}

static const char *program_key(const struct native_call *call) {
    struct buf key = {.arena = call->arena};
    buf_add(&key, call->context);
    buf_add(&key, call->query_template->key);
    return key.bytes;
}

static struct program *first_that_fits(const struct native_call *call, struct program *program) {
    while (program && !fits(call, program))
        program = program->alternative;
    return program;
}

/* Loading a large index costs as much as several scans of it. */
static bool is_worth_loading(const struct native *native, struct program *program) {
    return !native->prefetcher || program->table.rows <= MOST_ROWS_TO_LOAD_AT_ONCE ||
           atomic_exchange(&program->was_repeated, true);
}

bool native_answer_again(const struct native_call *call) {
    struct program *latest = cache_get(call->native->programs, program_key(call)),
                   *program = first_that_fits(call, latest);
    bool answered = program && execute(call, program, is_worth_loading(call->native, program));
    program_release(latest);
    return answered;
}

bool native_answer_first(const struct native_call *call, const struct compilation *compilation) {
    const char *key = program_key(call);
    struct program *earlier = cache_get(call->native->programs, key);
    struct program *program = first_that_fits(call, earlier) ? NULL : program_compile(call->arena, compilation);
    size_t size = 0, alternatives = 0;
    for (const struct program *each = earlier; each; each = each->alternative, alternatives++)
        size += arena_size(each->arena);
    if (program && earlier && alternatives < MOST_ALTERNATIVES) {
        program->alternative = earlier;
        arena_keep(program->arena, earlier->arena);
    }
    program_release(earlier);
    if (!program)
        return false;
    cache_put(call->native->programs, key, program, arena_size(program->arena) + (program->alternative ? size : 0));
    bool answered = execute(call, program, false);
    program_release(program);
    return answered;
}

struct columns_to_load {
    struct native_call call;
    const struct program *program;
};

static void load_columns(void *context, const struct cancel *cancel) {
    struct columns_to_load *job = context;
    job->call.cancel = cancel;
    EACH (spec, job->program->columns)
        column_release(find_column(&job->call, job->program, spec, true));
}

void native_prefetch(const struct native_call *call, struct arena *bounds_arena) {
    struct native *native = call->native;
    struct program *latest = native->prefetcher ? cache_get(native->programs, program_key(call)) : NULL,
                   *program = first_that_fits(call, latest);
    if (program && program->table.rows <= MOST_ROWS_TO_PREFETCH) {
        struct arena *arena = arena_new();
        struct columns_to_load job = {.call = {.native = native, .bound = call->bound}, .program = program};
        arena_keep(arena, program->arena);
        arena_keep(arena, bounds_arena);
        prefetcher_add(
            native->prefetcher,
            (struct prefetch){.arena = arena, .run = load_columns, .context = arena_copy(arena, &job, sizeof job)});
    }
    program_release(latest);
}
