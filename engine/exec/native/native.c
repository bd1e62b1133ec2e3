#include "engine/exec/native/native.h"

#include "base/cache.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "engine/exec/native/deltas.h"
#include "engine/exec/native/prefetcher.h"
#include "engine/exec/native/scan.h"
#include "engine/exec/native/shelf.h"
#include "engine/sql/print.h"

#include <string.h>

enum {
    PROGRAMS_SHARE = 16,
    DELTAS_SHARE = 4,
    MOST_PROGRAM_BYTES = 32 << 20,
    MOST_ALTERNATIVES = 16,
    WORKING_SHARE = 16, /* of the memory, for one query's groups */
    MOST_FINENESS = 256,
    FEWEST_ROWS_TO_WEIGH_HELPERS = 10000,
    MOST_ROWS_TO_HAND_OVER = 50000, /* they go as text; more are read sooner from the files */
};

struct native {
    struct cache *programs;
    struct shelf *shelf;
    struct deltas *deltas;
    size_t threads, most_datums;
    struct prefetcher *prefetcher; /* or NULL */
};

struct native *native_new(size_t memory, size_t threads) {
    struct native *native = heap_alloc(sizeof *native);
    *native = (struct native){
        .programs = cache_new(MIN(memory / PROGRAMS_SHARE, MOST_PROGRAM_BYTES),
                              (struct cache_values){.retain = program_retain, .release = program_release}),
        .shelf = shelf_new(memory),
        .deltas = deltas_new(memory / DELTAS_SHARE),
        .threads = threads,
        .most_datums = memory / WORKING_SHARE / sizeof(struct datum)};
    return native;
}

void native_start_prefetching(struct native *native) {
    native->prefetcher = prefetcher_start();
}

void native_free(struct native *native) {
    prefetcher_stop(native->prefetcher);
    cache_free(native->programs);
    shelf_free(native->shelf);
    deltas_free(native->deltas);
    free(native);
}

/* Columns are shared by all readers, and one's own expressions are guarded by one's rules. */
static struct shelf_visit visit_for(const struct native_call *call, struct arena *arena, enum patience patience) {
    return (struct shelf_visit){.shelf = call->native->shelf,
                                .arena = arena,
                                .runner = (call->bound->whole ? call->bound->whole : call->bound)->runner,
                                .cancel = call->cancel,
                                .patience = patience};
}

static enum patience first_patience(const struct native_call *call) {
    return call->is_rehearsal && shelf_has_room(call->native->shelf) ? LOADS_AHEAD : LOADS_LITTLE;
}

static void note_unloaded(struct native_call *call, struct program *program) {
    arena_keep(call->arena, program->arena);
    PUSH(call->arena, call->unloaded, program);
}

/* A delta is in no order, and all of it counts. */
static const char *scan_delta(struct delta_call call, const struct scan *of_cuboids, struct delta *delta, frame *rows) {
    struct scan_program *program = arena_copy(of_cuboids->arena, of_cuboids->program, sizeof *program);
    struct stretch whole = {.end = delta->rows, .read = true};
    program->table.stretches = (stretches){&whole, 1, 1};
    program->sorted_by.len = 0;
    program->segment_count = 1;
    struct scan scan = {.arena = of_cuboids->arena,
                        .program = program,
                        .query_template = of_cuboids->query_template,
                        .columns = delta_columns(call, delta),
                        .cancel = of_cuboids->cancel,
                        .threads = of_cuboids->threads,
                        .most_groups = of_cuboids->most_groups - MIN(rows->len, of_cuboids->most_groups)};
    frame own = {0};
    const char *refusal = scan.columns ? scan_run(&scan, &own) : "a column could not be computed for the new rows";
    EACH (row, own)
        PUSH(scan.arena, *rows, *row);
    return refusal;
}

static const char *add_fresh_rows(struct native_call *call, const struct shelf_visit *visit, const struct scan *scan,
                                  frame *rows) {
    struct error err = {0};
    const struct bound_project *whole = call->bound->whole ? call->bound->whole : call->bound;
    struct delta_call own = {.load.call = {.db = whole->sprinter,
                                           .arena = visit->arena,
                                           .cancel = call->cancel,
                                           .err = &err,
                                           .is_brief = true},
                             .bound = whole,
                             .scan = scan->program};
    delta_list deltas;
    size_t of_cuboids = rows->cap = rows->len;
    if (!deltas_take(call->native->deltas, &own, call->is_rehearsal, &deltas)) {
        log_line(LOG_DEBUG, "%s: new rows cannot be grouped: %s", scan->program->index, err.message);
        return "the new rows could not be grouped in memory";
    }
    const char *refusal = NULL;
    for (size_t i = 0; !refusal && i < deltas.len; i++)
        refusal = deltas.at[i]->rows ? scan_delta(own, scan, deltas.at[i], rows) : NULL;
    return refusal || rows->len == of_cuboids ? refusal : scan_unite(own.load.call, scan->program, rows);
}

/* The visit's arena holds the rows. */
static bool run_scan(struct native_call *call, struct shelf_visit *visit, const struct scan_program *program,
                     size_t most_groups, frame *rows, struct segment_counts *segments) {
    struct scan scan = {
        .arena = visit->arena,
        .program = program,
        .query_template = call->query_template,
        .cancel = call->cancel,
        .threads = call->native->threads,
        .most_groups = MIN(most_groups, call->native->most_datums / (program->keys.len + 2 * program->merges.len + 1))};
    call->profile->last_ended = clock_seconds();
    const char *refusal = shelf_take(visit, program, &scan.columns);
    profile_note(call->profile, "load columns", refusal ? 0 : program->table.rows);
    if (!refusal && !(refusal = scan_run(&scan, rows)))
        profile_note(call->profile, "scan cuboids", rows->len);
    if (!refusal && program->fresh.portions.len && !(refusal = add_fresh_rows(call, visit, &scan, rows)))
        profile_note(call->profile, "merge new rows", rows->len);
    if (refusal)
        call->refusal = refusal;
    segments->read += scan.segments_read;
    segments->pruned += program->segment_count - scan.segments_read;
    return !refusal;
}

/* The SQL stays in the program's pieces: it may list a thousand files, and is seldom read. */
static void summarize(const struct native_call *call, const struct program *program, struct segment_counts segments) {
    struct arena *arena = call->result_arena;
    struct plan_summary *summary = call->summary;
    arena_keep(arena, program->arena);
    call->result->header.columns = program->result_columns;
    *summary = program->plan;
    summary->segments = segments;
    summary->segments.from_source = program->plan.segments.from_source;
    for (size_t i = 0; !program->hides_sql && i < program->sql.len; i++) {
        PUSH(arena, summary->sql, program->sql.at[i]);
        if (i == program->holes.len)
            break;
        const struct token *literal = call->query_template->literals.at[program->holes.at[i]];
        PUSH(arena, summary->sql, arena_slice(arena, literal->start, literal->length));
    }
}

static bool finish(struct native_call *call, struct arena *arena, const struct program *program, const frame *scanned) {
    struct comparand *comparands = NEW_ARRAY(arena, struct comparand, program->constants.len);
    struct stage_run run = {.evaluation = {.arena = arena, .comparands = comparands},
                            .scanned = scanned,
                            .profile = call->profile,
                            .cancel = call->cancel,
                            .most_datums = 2 * call->native->most_datums};
    for (size_t i = 0; i < program->constants.len; i++)
        run.evaluation.failed |= !constant_bind(arena, call->query_template, &program->constants.at[i], &comparands[i]);
    call->result->header.columns = program->result_columns;
    call->profile->last_ended = clock_seconds();
    if (stages_run(&run, program->stages, call->result))
        return true;
    call->refusal = "a value is unusual, or there are too many";
    call->result->header.columns = (columns){0};
    result_discard_rows(call->result);
    return false;
}

static bool execute(struct native_call *call, struct program *program, enum patience patience) {
    struct shelf_visit visit = visit_for(call, arena_new(), patience);
    frame *scanned = NEW_ARRAY(visit.arena, frame, program->scans.len);
    struct segment_counts segments = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < program->scans.len; i++)
        ok = run_scan(call, &visit, &program->scans.at[i], SIZE_MAX, &scanned[i], &segments);
    ok = ok && finish(call, visit.arena, program, scanned);
    if (ok)
        summarize(call, program, segments);
    if (visit.left_some)
        note_unloaded(call, program);
    arena_free(visit.arena);
    return ok;
}

static bool constant_fits(const struct native_call *call, const struct constant *constant) {
    struct comparand bound;
    return constant->domain != DOMAIN_TIME || constant_bind(call->arena, call->query_template, constant, &bound);
}

static bool constants_fit(const struct native_call *call, const struct test *test) {
    EACH (part, test->parts)
        if (!constants_fit(call, part))
            return false;
    return constant_fits(call, &test->constant);
}

static bool fits(const struct native_call *call, const struct program *program) {
    for (size_t i = 0; i < program->fixed.len; i++) {
        const struct token *token = call->query_template->literals.at[i];
        const char *fixed = program->fixed.at[i];
        if (fixed && (strlen(fixed) != token->length || memcmp(fixed, token->start, token->length) != 0))
            return false;
    }
    EACH (scan, program->scans)
        if (!constants_fit(call, &scan->where))
            return false;
    EACH (constant, program->constants)
        if (!constant_fits(call, constant))
            return false;
    return true;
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

bool native_answer_again(struct native_call *call) {
    struct program *latest = cache_get_version(call->native->programs, program_key(call), call->streams_version),
                   *program = first_that_fits(call, latest);
    bool answered = program && execute(call, program, LOADS_NEEDED);
    call->summary->is_reused = answered;
    program_release(latest);
    return answered;
}

/* Grouping by the keys that aggregates test saves loading a column for each of those, if the groups stay few. */
static bool has_few_groups(const struct native *native, const struct program *program) {
    EACH (scan, program->scans)
        if (!scan->has_bitmaps && /* those of two columns are numbered apart, and cannot be intersected */
            scan->table.rows >= FEWEST_ROWS_TO_WEIGH_HELPERS && shelf_fineness(native->shelf, scan) > MOST_FINENESS)
            return false;
    return true;
}

static struct program *compile(struct native_call *call, const struct compilation *compilation) {
    struct program *program = program_compile(call->arena, compilation, SCAN_STORED, &call->refusal);
    if (program && has_few_groups(call->native, program))
        return program;
    struct program *computing = program_compile(call->arena, compilation, SCAN_DERIVED, &call->refusal);
    if (!computing)
        return program;
    program_release(program);
    return computing;
}

static void keep_program(const struct native_call *call, const char *key, struct program *program,
                         struct program *earlier) {
    size_t size = 0, alternatives = 0;
    for (const struct program *each = earlier; each; each = each->alternative, alternatives++)
        size += arena_size(each->arena);
    if (earlier && alternatives < MOST_ALTERNATIVES) {
        program->alternative = earlier;
        arena_keep(program->arena, earlier->arena);
    }
    cache_put_version(call->native->programs, key, call->streams_version, program,
                      arena_size(program->arena) + (program->alternative ? size : 0));
}

bool native_answer_first(struct native_call *call, const struct compilation *compilation, bool keeps) {
    const char *key = program_key(call);
    struct program *earlier = cache_get_version(call->native->programs, key, call->streams_version);
    bool has_failed = call->refusal && first_that_fits(call, earlier);
    struct program *program = has_failed ? NULL : compile(call, compilation);
    if (program && keeps)
        keep_program(call, key, program, earlier);
    program_release(earlier);
    bool answered = program && execute(call, program, first_patience(call));
    for (size_t i = 0; answered && call->native->prefetcher && i < program->scans.len && !call->unloaded.len; i++)
        if (!shelf_has_all(call->native->shelf, &program->scans.at[i]))
            note_unloaded(call, program);
    program_release(program);
    return answered;
}

static struct cell cell_for(struct arena *arena, const struct datum *datum, const struct value_type *type) {
    char room[NUMBER_TEXT_SIZE];
    struct buf stored = {.arena = arena};
    if (datum->kind == DATUM_SKETCH)
        sketch_store(datum->sketch_kind, datum->sketch, &stored);
    struct cell cell = stored.len ? (struct cell){stored.bytes, stored.len} : datum_spell(datum, type, room);
    if (cell.text && !stored.len)
        cell.text = arena_slice(arena, cell.text, cell.length);
    return cell;
}

/* It gives the scan's relation its form. The last column is there for a scan that has no other. */
static struct given_rows as_given(struct arena *arena, const struct cuboid_scan *scan,
                                  const struct scan_program *program, frame rows, size_t number) {
    size_t width = scan->columns.len + 1;
    struct cell *cells = NEW_ARRAY(arena, struct cell, (rows.len * width));
    bool *are_blobs = NEW_ARRAY(arena, bool, width);
    struct buf sql = {.arena = arena};
    buf_add(&sql, "(SELECT true AS \"#row\"");
    for (size_t i = 0; i < scan->columns.len; i++) {
        struct value_type type = value_type_of(scan->columns.at[i].type);
        are_blobs[i] = i >= program->keys.len && program->merges.at[i - program->keys.len].sketch;
        for (size_t row = 0; row < rows.len; row++)
            cells[row * width + i] = cell_for(arena, &rows.at[row][i], &type);
        buf_printf(&sql, ", CAST(c%zu AS %s) AS \"%s\"", i, type.name, scan->columns.at[i].name);
    }
    scan->rows->form = expr_sql(arena, CONCAT(arena, sql.bytes, " FROM ", given_rows_sql(arena, number), ")"));
    return (struct given_rows){.width = width, .count = rows.len, .cells = cells, .are_blobs = are_blobs};
}

static struct program *scan_for(struct native_call *call, const struct query *query, struct cuboid_scan *scan) {
    for (enum scan_style style = SCAN_STORED;; style = SCAN_COMPUTED) {
        const char *refusal = cuboid_scan_make(query, style, scan);
        struct program *program = refusal ? NULL : program_of_scan(call->arena, scan, &refusal);
        if (!program)
            call->refusal = refusal;
        if (!program || style == SCAN_COMPUTED || has_few_groups(call->native, program))
            return program;
        program_release(program);
    }
}

size_t native_hand_over(struct native_call *call, struct query *statement, const struct given_rows **given) {
    VEC(struct given_rows) tables = {0};
    queries all = query_all(call->arena, statement);
    EACH (query, all) {
        struct cuboid_scan scan;
        struct program *program = query_candidate(*query) ? scan_for(call, *query, &scan) : NULL;
        if (!program || program->scans.at->has_bitmaps) { /* DuckDB might merge them with other sets */
            program_release(program);
            continue;
        }
        struct shelf_visit visit = visit_for(call, arena_new(), first_patience(call));
        frame rows = {0};
        if (run_scan(call, &visit, program->scans.at, MOST_ROWS_TO_HAND_OVER, &rows, &(struct segment_counts){0})) {
            PUSH(call->arena, tables, as_given(call->arena, &scan, program->scans.at, rows, tables.len));
            **query = scan.rest;
        }
        if (visit.left_some)
            note_unloaded(call, program);
        arena_free(visit.arena);
        program_release(program);
    }
    *given = tables.at;
    return tables.len;
}

struct columns_to_load {
    struct shelf_visit visit;
    const struct program *program;
};

static void load_columns(void *context, const struct cancel *cancel) {
    struct columns_to_load *job = context;
    const struct loaded_column **loaded;
    job->visit.cancel = cancel;
    EACH (scan, job->program->scans)
        shelf_take(&job->visit, scan, &loaded);
}

void native_prefetch(const struct native_call *call, struct arena *projects_arena) {
    for (size_t i = 0; call->native->prefetcher && i < call->unloaded.len; i++) {
        struct arena *arena = arena_new();
        struct columns_to_load job = {.visit = visit_for(call, arena, LOADS_AHEAD), .program = call->unloaded.at[i]};
        arena_keep(arena, job.program->arena);
        arena_keep(arena, projects_arena);
        prefetcher_add(
            call->native->prefetcher,
            (struct prefetch){.arena = arena, .run = load_columns, .context = arena_copy(arena, &job, sizeof job)});
    }
}
