/* From the planner's cuboid scan to columns, tests and merges. */
#include "engine/exec/native/compiler.h"

#include "base/text.h"
#include "engine/duck/quote.h"
#include "engine/sql/print.h"
#include "engine/sql/types.h"

#include <string.h>

enum { FEWEST_BYTES_TO_RECODE = 1 << 20 };

const char *compiler_type(const struct compiler *compiler, struct expr *expr) {
    return typing_of(compiler->cuboid_scan->candidate->match->block->bound->typing, compiler->arena, expr);
}

static bool is_of_a_lookup(void *unused, const struct expr *expr) {
    return expr->kind == EXPR_COLUMN && expr->relation != CUBE;
}

static bool is_another_column(void *first, const struct expr *expr) {
    return expr->kind == EXPR_COLUMN && !text_equal(expr->text, ((const struct expr *)first)->text);
}

bool type_has_codes(const char *type) {
    return type_equality_is_identity(type) || type_is(type, KIND_DOUBLE);
}

/* A reader's expression must never meet a hidden row. */
static struct expr *on_visible_rows(const struct compiler *compiler, struct expr *expr) {
    struct expr *rules = compiler->cuboid_scan->candidate->rules;
    return rules && expr->kind != EXPR_COLUMN ? FORM(compiler->arena, "CASE WHEN $ THEN $ END", rules, expr) : expr;
}

ptrdiff_t compile_column(struct compiler *compiler, struct expr *expr, enum column_kind kind) {
    struct arena *lasting = compiler->program->arena;
    struct scan_program *scan = compiler->scan;
    const char *type = compiler_type(compiler, expr),
               *sql = print_expr(compiler->arena, on_visible_rows(compiler, expr));
    if (kind == COLUMN_EXACT && type_is(type, KIND_DOUBLE))
        kind = COLUMN_REAL;
    if (!type || (kind == COLUMN_CODES && !type_has_codes(type)) ||
        (kind == COLUMN_EXACT && value_type_of(type).family != FAMILY_EXACT)) {
        compiler->refusal = CONCAT(compiler->arena, "it keeps no columns of the type ", type ? type : "NULL");
        return -1;
    }
    EACH (column, scan->columns)
        if (column->kind == kind && text_equal(column->sql, sql))
            return column - scan->columns.at;
    struct column_spec spec = {.sql = arena_text(lasting, sql),
                               .type = arena_text(lasting, type),
                               .kind = kind,
                               .is_stored = expr->kind == EXPR_COLUMN && expr->relation == CUBE,
                               .is_joined = expr_find(expr, is_of_a_lookup, NULL),
                               .basis = -1};
    struct expr *first = expr_find_kind(expr, EXPR_COLUMN);
    if (kind == COLUMN_CODES && first && first != expr && !spec.is_joined && !scan->hides_rows &&
        type_has_codes(first->type) && !expr_find(expr, is_another_column, first))
        spec.basis = compile_column(compiler, first, COLUMN_CODES);
    spec.key = CONCAT(lasting, compiler->table_key, spec.is_joined ? compiler->lookups_key : "",
                      (char[]){(char)('0' + kind), '\0'}, digest_of(compiler->arena, sql));
    PUSH(lasting, scan->columns, spec);
    return (ptrdiff_t)scan->columns.len - 1;
}

bool scan_is_general(const struct candidate *candidate) {
    return !candidate->residual.len && !candidate_coverage(candidate)->missing.len &&
           !candidate_reads_source(candidate) && !candidate->match->coverage->model->filter;
}

static struct stretch *add_stretch(struct compiler *compiler, const struct cuboid *cuboid) {
    struct arena *lasting = compiler->program->arena;
    struct cuboid_table *table = &compiler->scan->table;
    struct buf content = {.arena = lasting};
    struct stretch stretch = {.start = table->rows, .end = table->rows + (size_t)cuboid->record->rows};
    EACH (file, cuboid->record->files)
        buf_add(&content, file->digest);
    EACH (path, cuboid->paths)
        PUSH(lasting, stretch.paths, arena_text(lasting, *path));
    stretch.content = buf_text(&content);
    table->rows = stretch.end;
    PUSH(lasting, table->stretches, stretch);
    return &table->stretches.at[table->stretches.len - 1];
}

/* The table is all the index's cuboids, so that queries on any range share it. */
static void compile_table(struct compiler *compiler) {
    const struct candidate *candidate = compiler->cuboid_scan->candidate;
    struct arena *arena = compiler->arena, *lasting = compiler->program->arena;
    struct scan_program *scan = compiler->scan;
    struct map segments = {.arena = arena}, chosen = segments;
    struct buf identity = {.arena = arena};
    bool is_general = scan_is_general(candidate);
    for (size_t i = 0; !is_general && i < candidate->whole.len; i++)
        map_put(&chosen, candidate->whole.at[i]->paths.at[0], candidate);
    EACH (each, compiler->cuboid_scan->cuboids) {
        const struct cuboid *cuboid = *each;
        size_t *segment = map_get(&segments, cuboid->batch->record->segment);
        if (!segment)
            map_put(&segments, cuboid->batch->record->segment,
                    segment = arena_copy(arena, &segments.len, sizeof *segment));
        struct stretch *stretch = add_stretch(compiler, cuboid);
        stretch->segment = *segment;
        stretch->read = is_general || map_get(&chosen, cuboid->paths.at[0]);
        buf_add(&identity, stretch->content);
    }
    scan->index = arena_text(lasting, candidate->rewriter.index->full_name);
    scan->stored_bytes = (size_t)candidate_coverage(candidate)->bytes;
    scan->segment_count = segments.len;
    scan->hides_rows = candidate->rules;
    scan->table.select = arena_text(lasting, candidate_all_columns(candidate));
    scan->table.content = digest_of(lasting, buf_text(&identity));
    compiler->table_key = digest_of(arena, CONCAT(arena, candidate->match->block->bound->manifest->identity, " ",
                                                  scan->index, " ", candidate->match->coverage->model->time_zone));
}

static void compile_lookups(struct compiler *compiler) {
    struct arena *arena = compiler->arena;
    inputs lookups = compiler->cuboid_scan->lookups;
    struct buf joins = {.arena = compiler->program->arena}, versions = {.arena = arena};
    for (size_t i = 0; i < lookups.len; i++) {
        const struct table *table = lookups.at[i].table;
        if (!lookups.at[i].from)
            continue;
        buf_printf(&joins, " LEFT JOIN (SELECT *, true AS \"" MATCHED_COLUMN "\" FROM %s) AS %s ON %s",
                   table_scan(arena, table, table->files, false), print_relation(arena, FIRST_INPUT + i),
                   print_expr(arena, expr_and_all(arena, lookups.at[i].on)));
        EACH (relation, compiler->cuboid_scan->candidate->match->coverage->model->relations)
            buf_add(&versions, relation->def && relation->table == table ? relation->version : "");
    }
    compiler->scan->table.joins = buf_text(&joins);
    compiler->lookups_key = joins.len ? digest_of(arena, CONCAT(arena, joins.bytes, buf_text(&versions))) : "";
    for (size_t i = 0; i < lookups.len; i++) /* loading it finds a repeated row, even if nothing else is used */
        if (lookups.at[i].from && lookups.at[i].left)
            compile_column(compiler, expr_column(arena, FIRST_INPUT + i, MATCHED_COLUMN, "BOOLEAN"), COLUMN_CODES);
}

static struct expr *column_of(struct arena *arena, const struct field *field) {
    return expr_column(arena, CUBE, field->stored, field->type);
}

static bool tests_column(const struct scan_program *scan, const struct test *test, const char *sql) {
    EACH (part, test->parts)
        if (tests_column(scan, part, sql))
            return true;
    return test->kind == TEST_LEAF && text_equal(scan->columns.at[test->operand].sql, sql);
}

/* The sort keys up to the last that is tested. One that is not tested is stepped through, value by value. */
static void compile_sort_prefix(struct compiler *compiler) {
    const struct index *index = compiler->cuboid_scan->candidate->rewriter.index;
    struct scan_program *scan = compiler->scan;
    size_t count = index->sort_key_count;
    while (count && !tests_column(scan, &scan->where,
                                  print_expr(compiler->arena, column_of(compiler->arena, index->keys.at[count - 1]))))
        count--;
    for (size_t i = 0; i < count && type_equality_is_identity(index->keys.at[i]->type); i++)
        PUSH(compiler->program->arena, scan->sorted_by,
             (size_t)compile_column(compiler, column_of(compiler->arena, index->keys.at[i]), COLUMN_CODES));
}

static bool compile_merge(struct compiler *compiler, const struct expr *call) {
    struct merge merge = {.kind = name_listed(call->text, "min bool_and") ? MERGE_MIN : MERGE_MAX};
    enum column_kind kind = COLUMN_CODES;
    for (const struct sketch_kind *const *sketch = sketch_kinds; *sketch && text_ends(call->text, "_merge"); sketch++)
        if (text_equal(call->text, CONCAT(compiler->arena, "cuboidfs_", (*sketch)->name, "_merge")))
            merge.sketch = *sketch;
    if (merge.sketch) {
        merge.kind = MERGE_SKETCH;
        bool has_many_values =
            merge.sketch == &value_set_sketch && compiler->scan->stored_bytes >= FEWEST_BYTES_TO_RECODE;
        kind = has_many_values ? COLUMN_BITMAPS : COLUMN_BLOBS;
        compiler->scan->has_bitmaps |= has_many_values;
    } else if (text_equal(call->text, "sum")) {
        merge.kind = MERGE_SUM;
        kind = COLUMN_EXACT;
    } else if (!name_listed(call->text, "min max bool_and bool_or")) {
        compiler->refusal = CONCAT(compiler->arena, "it has no ", call->text, "()");
        return false;
    }
    ptrdiff_t column = compile_column(compiler, call->args.at[0], kind);
    merge.column = (size_t)column;
    PUSH(compiler->program->arena, compiler->scan->merges, merge);
    return column >= 0;
}

/* Whoever asks one thing of an index will ask others. */
static void add_the_rest(struct compiler *compiler) {
    const struct index *index = compiler->cuboid_scan->candidate->rewriter.index;
    EACH (key, index->keys)
        compile_column(compiler, column_of(compiler->arena, *key), COLUMN_CODES);
    EACH (state, index->states)
        if (text_equal((*state)->kind->merge, "sum"))
            compile_column(compiler, column_of(compiler->arena, *state), COLUMN_EXACT);
}

bool compile_scan(struct compiler *compiler, const struct cuboid_scan *cuboid_scan) {
    struct arena *lasting = compiler->program->arena;
    struct scan_program scan = {.where.kind = TEST_ALL};
    compiler->cuboid_scan = cuboid_scan;
    compiler->scan = &scan;
    compile_table(compiler);
    compile_lookups(compiler);
    bool ok = !cuboid_scan->filter || compile_test(compiler, cuboid_scan->filter, false, &scan.where);
    for (size_t i = 0; ok && i < cuboid_scan->keys.len; i++) {
        ptrdiff_t column = compile_column(compiler, cuboid_scan->keys.at[i], COLUMN_CODES);
        PUSH(lasting, scan.keys, (size_t)column);
        ok = column >= 0;
    }
    EACH (merge, cuboid_scan->merges)
        ok = ok && compile_merge(compiler, *merge);
    ok = ok && compile_fresh_rows(compiler);
    if (ok) {
        EACH (helper, cuboid_scan->helpers)
            PUSH(lasting, scan.helpers, scan.keys.at[*helper]);
        compile_sort_prefix(compiler);
        scan.needed = scan.columns.len;
        if (scan.table.rows <= MOST_ROWS_TO_LOAD_AHEAD)
            add_the_rest(compiler);
        PUSH(lasting, compiler->program->scans, scan);
    }
    compiler->scan = NULL;
    return ok;
}
