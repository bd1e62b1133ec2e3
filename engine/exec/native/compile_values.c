/* Columns, and what is computed for each group. */
#include "engine/exec/native/compiler.h"

#include "base/text.h"
#include "engine/sql/functions.h"
#include "engine/sql/print.h"
#include "engine/sql/types.h"

#include <string.h>

const char *compiler_type(const struct compiler *compiler, struct expr *expr) {
    return typing_of(compiler->candidate->match->block->bound->typing, compiler->arena, expr);
}

static bool is_unloadable(void *unused, const struct expr *expr) {
    return expr->query || (expr->kind == EXPR_FORM && strstr(expr->text, "COLLATE")) ||
           (call_traits(expr) & (FUNCTION_AGGREGATE | FUNCTION_CLOCK | FUNCTION_VOLATILE | FUNCTION_UNNESTS)) ||
           expr->kind == EXPR_WINDOW;
}

ptrdiff_t compile_column(struct compiler *compiler, struct expr *expr, enum column_kind kind) {
    struct program *program = compiler->program;
    const char *type = expr_find(expr, is_unloadable, NULL) ? NULL : compiler_type(compiler, expr);
    if (kind == COLUMN_EXACT && type_is(type, KIND_DOUBLE))
        kind = COLUMN_REAL;
    if (!type || (kind == COLUMN_CODES && !type_equality_is_identity(type) && !type_is(type, KIND_DOUBLE)) ||
        (kind == COLUMN_EXACT && !type_is_exact_number(type)))
        return -1;
    const char *sql = print_expr(compiler->arena, expr);
    const char *key =
        digest_of(compiler->arena, arena_printf(compiler->arena, "%s %d %s", compiler->table_key, (int)kind, sql));
    EACH (column, program->columns)
        if (text_equal(column->key, key))
            return column - program->columns.at;
    PUSH(program->arena, program->columns,
         (struct column_spec){.key = arena_text(program->arena, key),
                              .sql = arena_text(program->arena, sql),
                              .type = arena_text(program->arena, type),
                              .kind = kind});
    return (ptrdiff_t)program->columns.len - 1;
}

static const struct sketch_kind *sketch_merged_by(struct arena *arena, const char *function) {
    for (const struct sketch_kind *const *kind = sketch_kinds; *kind; kind++)
        if (text_equal(function, arena_printf(arena, "cuboidfs_%s_merge", (*kind)->name)))
            return *kind;
    return NULL;
}

static bool compile_merge(struct compiler *compiler, const struct expr *call, size_t *position) {
    struct program *program = compiler->program;
    struct merge merge = {.sketch = sketch_merged_by(compiler->arena, call->text)};
    if (call->args.len != 1 || call->order ||
        (!merge.sketch && !name_listed(call->text, "sum min max bool_and bool_or")))
        return false;
    enum column_kind kind = COLUMN_CODES;
    if (merge.sketch) {
        merge.kind = MERGE_SKETCH;
        kind = COLUMN_BLOBS;
    } else if (text_equal(call->text, "sum")) {
        merge.kind = MERGE_SUM;
        kind = COLUMN_EXACT;
    } else {
        merge.kind = name_listed(call->text, "min bool_and") ? MERGE_MIN : MERGE_MAX;
    }
    struct expr *state = call->filter ? FORM(compiler->arena, "CASE WHEN $ THEN $ END", call->filter, call->args.at[0])
                                      : call->args.at[0];
    ptrdiff_t column = compile_column(compiler, state, kind);
    merge.column = (size_t)column;
    for (*position = 0; *position < program->merges.len; ++*position)
        if (program->merges.at[*position].kind == merge.kind && program->merges.at[*position].column == merge.column)
            return true;
    PUSH(program->arena, program->merges, merge);
    return column >= 0;
}

static const struct column_spec *column_of_merge(const struct program *program, size_t merge) {
    return &program->columns.at[program->merges.at[merge].column];
}

static bool keeps_spelling(const struct column_spec *column, const char *type) {
    if (column->kind != COLUMN_EXACT)
        return text_equal(column->type, type);
    return type_is(type, KIND_DOUBLE) || (type_is_exact_number(type) && type_scale(type) == type_scale(column->type) &&
                                          (type_integer_bits(type) == 128 || type_precision(type) == 38));
}

static bool compile_reading(struct compiler *compiler, const char *finish, struct value *value) {
    const struct sketch_kind *sketch = compiler->program->merges.at[value->of].sketch;
    for (const struct sketch_reading *reading = sketch->readings; reading->name; reading++)
        if (!reading->takes_rank && strstr(finish, arena_printf(compiler->arena, "_%s($)", reading->name)))
            value->reading = reading;
    value->kind = VALUE_READING;
    value->root = text_starts(finish, "sqrt(");
    return value->reading;
}

static bool compile_measure(struct compiler *compiler, const struct rewritten_measure *measure, struct value *value) {
    const struct program *program = compiler->program;
    if (!compile_merge(compiler, measure->merges.at[0], &value->of))
        return false;
    if (measure->merges.len == 2) {
        value->kind = VALUE_AVERAGE;
        return compile_merge(compiler, measure->merges.at[1], &value->by) &&
               column_of_merge(program, value->by)->kind == COLUMN_EXACT;
    }
    if (program->merges.at[value->of].sketch)
        return compile_reading(compiler, measure->kind->finish, value);
    bool counts = measure->kind->states[0] == &state_rows || measure->kind->states[0] == &state_count;
    value->kind = counts ? VALUE_COUNT : VALUE_MERGED;
    return counts ? type_is_integer(column_of_merge(program, value->of)->type)
                  : keeps_spelling(column_of_merge(program, value->of), value->type);
}

static bool compile_quotient(struct compiler *compiler, struct expr *expr, struct value *value) {
    ptrdiff_t of = compile_value(compiler, expr->args.at[0]), by = compile_value(compiler, expr->args.at[1]);
    *value = (struct value){.kind = VALUE_QUOTIENT, .of = (size_t)of, .by = (size_t)by, .type = value->type};
    return of >= 0 && by >= 0 && type_is(value->type, KIND_DOUBLE) &&
           type_is_number(compiler->program->values.at[of].type) &&
           type_is_number(compiler->program->values.at[by].type);
}

static bool compile_kind(struct compiler *compiler, struct expr *expr, struct value *value) {
    const char *key = expr_key(compiler->arena, expr, NULL);
    for (value->of = 0; value->of < compiler->groups.len; value->of++)
        if (text_equal(expr_key(compiler->arena, compiler->groups.at[value->of], NULL), key))
            return true;
    if (expr->kind == EXPR_CAST && expr->args.at[0]->measure)
        return compile_measure(compiler, expr->args.at[0]->measure, value);
    if (expr_is(expr, EXPR_OPERATOR, "/"))
        return compile_quotient(compiler, expr, value);
    value->kind = VALUE_MERGED; /* an extreme of keys */
    return expr_is(expr, EXPR_CALL, "min max bool_and bool_or") && compile_merge(compiler, expr, &value->of) &&
           keeps_spelling(column_of_merge(compiler->program, value->of), value->type);
}

ptrdiff_t compile_value(struct compiler *compiler, struct expr *expr) {
    struct program *program = compiler->program;
    const char *type =
        expr->kind == EXPR_CAST && expr->args.at[0]->measure ? expr->type : compiler_type(compiler, expr);
    struct value value = {.kind = VALUE_KEY, .type = arena_text(program->arena, type)};
    if (!type || !compile_kind(compiler, expr, &value))
        return -1;
    PUSH(program->arena, program->values, value);
    return (ptrdiff_t)program->values.len - 1;
}
