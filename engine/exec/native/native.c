#include "engine/exec/native/native.h"

#include "base/cache.h"
#include "base/log.h"
#include "base/text.h"
#include "engine/exec/native/scan.h"
#include "engine/query/plan_json.h"

#include <string.h>

enum {
    UNCOMPRESSED = 4,
    PROGRAMS_SHARE = 16,
    MOST_PROGRAM_BYTES = 32 << 20,
    MOST_ALTERNATIVES = 16,
    BYTES_FOR_A_GROUP = 96,
    MOST_ROWS_TO_WAIT_FOR = 200000
};

struct native {
    struct cache *programs, *columns;
    size_t threads;
    pthread_mutex_t loading;
};

struct native *native_new(size_t memory, size_t threads) {
    struct native *native = heap_alloc(sizeof *native);
    *native = (struct native){cache_new(MIN(memory / PROGRAMS_SHARE, MOST_PROGRAM_BYTES),
                                        (struct cache_values){program_retain, program_release}),
                              cache_new(memory, (struct cache_values){column_retain, column_release}), threads,
                              PTHREAD_MUTEX_INITIALIZER};
    return native;
}

void native_free(struct native *native) {
    cache_free(native->programs);
    cache_free(native->columns);
    free(native);
}

static bool fits_budget(const struct native *native, const struct program *program) {
    size_t bytes = 0;
    EACH (spec, program->columns)
        bytes += program->rows * (spec->kind == COLUMN_CODES ? sizeof(uint32_t) : sizeof(int128)) +
                 (spec->kind == COLUMN_BLOBS ? UNCOMPRESSED * program->stored_bytes : 0);
    return bytes <= cache_budget(native->columns) / 2;
}

/* One column is loaded at a time. Queries that come for a large one meanwhile go to DuckDB rather than wait. */
static struct loaded_column *load(const struct native_call *call, const struct program *program,
                                  const struct column_spec *spec) {
    struct native *native = call->native;
    if (!fits_budget(native, program) ||
        (program->rows <= MOST_ROWS_TO_WAIT_FOR ? pthread_mutex_lock(&native->loading)
                                                : pthread_mutex_trylock(&native->loading)) != 0)
        return NULL;
    struct loaded_column *column = cache_get(native->columns, spec->key);
    struct error err = {0};
    if (!column) {
        column = column_load((struct db_call){.db = call->bound->runner, .cancel = call->cancel, .err = &err}, spec,
                             program->from, program->rows);
        if (column->usable || err.code == EINVAL)
            cache_put(native->columns, spec->key, column, column->bytes);
        if (!column->usable)
            log_line(LOG_DEBUG, "%s: %s cannot be loaded: %s", program->plan.indexes.at[0], spec->sql, err.message);
    }
    pthread_mutex_unlock(&native->loading);
    return column;
}

static bool pin_columns(const struct native_call *call, struct scan *scan, bool may_load) {
    for (size_t i = 0; i < scan->program->columns.len; i++) {
        const struct column_spec *spec = &scan->program->columns.at[i];
        scan->columns[i] = cache_get(call->native->columns, spec->key);
        if (!scan->columns[i] && may_load)
            scan->columns[i] = load(call, scan->program, spec);
        if (!scan->columns[i] || !scan->columns[i]->usable)
            return false;
    }
    return true;
}

struct explanation {
    const struct program *program;
    size_t segments_read;
    strings literals; /* for the holes */
};

static void explain(const void *context, struct buf *out) {
    const struct explanation *explanation = context;
    const struct program *program = explanation->program;
    struct plan plan = program->plan;
    plan.segments_read = explanation->segments_read;
    plan.segments_pruned = program->segment_count - plan.segments_read;
    struct buf sql = {0};
    for (size_t i = 0; i < program->sql.len; i++)
        buf_printf(&sql, "%s%s", program->sql.at[i], i < program->holes.len ? explanation->literals.at[i] : "");
    buf_truncate(&sql, sql.len - 1);
    plan_write_json(&plan, program->hides_sql ? "" : sql.bytes, out);
    buf_free(&sql);
}

static void describe(const struct native_call *call, struct program *program, size_t segments_read) {
    struct answer *answer = call->answer;
    struct explanation *explanation = NEW(answer->arena, struct explanation);
    *explanation = (struct explanation){program, segments_read, {0}};
    EACH (hole, program->holes)
        PUSH(answer->arena, explanation->literals,
             arena_slice(answer->arena, call->query_template->literals.at[*hole]->start,
                         call->query_template->literals.at[*hole]->length));
    program_retain(program);
    arena_defer(answer->arena, program_release, program);
    answer->explain = explain;
    answer->explanation = explanation;
    answer->route = program->plan.route;
    answer->indexes = program->plan.indexes.at[0];
    answer->engine = "native";
}

static bool execute(const struct native_call *call, struct program *program, bool may_load) {
    struct answer *answer = call->answer;
    struct scan scan = {call->arena,
                        program,
                        call->query_template,
                        NEW_ARRAY(call->arena, const struct loaded_column *, program->columns.len),
                        call->cancel,
                        .most_groups =
                            cache_budget(call->native->columns) / 16 / BYTES_FOR_A_GROUP / (program->values.len + 1)};
    struct groups groups = {0};
    struct error too_large;
    bool ok = pin_columns(call, &scan, may_load) && scan_bind_filter(&scan);
    if (ok) {
        scan_find_spans(&scan);
        answer_set_columns(answer, program->result_columns);
    }
    ok = ok && scan_group(&scan, call->native->threads, &groups) &&
         scan_emit(&scan, &groups, answer->result.default_limit, &answer->result, &answer->truncated) &&
         result_check_size(&answer->result, &too_large);
    groups_free(program, &groups);
    for (size_t i = 0; i < program->columns.len; i++)
        column_release((void *)scan.columns[i]);
    if (ok)
        describe(call, program, scan.segments_read);
    else
        answer_discard_rows(answer);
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

bool native_answer_again(const struct native_call *call) {
    struct program *latest = cache_get(call->native->programs, program_key(call)),
                   *program = first_that_fits(call, latest);
    bool answered = program && execute(call, program, true);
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
    if (program && alternatives < MOST_ALTERNATIVES)
        program->alternative = earlier;
    else
        program_release(earlier);
    if (!program)
        return false;
    cache_put(call->native->programs, key, program, arena_size(program->arena) + (program->alternative ? size : 0));
    bool answered = execute(call, program, false);
    program_release(program);
    return answered;
}
