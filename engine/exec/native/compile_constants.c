/* Which literals may vary. One may when it was written once in the planner's blocks, is still there once after the
 * rewrite, and is only compared with a value: then no choice of the planner's depended on it, but for whether a time
 * starts a period, which is checked again for each query. */
#include "engine/exec/native/compiler.h"

#include "base/text.h"
#include "engine/sql/print.h"
#include "engine/sql/types.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_VARYING = 2000 }; /* a longer list seldom comes again with as many items */

struct literal_use {
    size_t in_blocks, in_statement;
    struct expr *node; /* in the statement */
};

static const char *offset_key(struct arena *arena, const struct expr *literal) {
    char digits[NUMBER_TEXT_SIZE];
    return arena_slice(arena, digits, number_format(digits, literal->offset, 0));
}

static struct literal_use *use_of(struct compiler *compiler, const struct expr *expr) {
    if (expr->kind != EXPR_LITERAL || expr->offset < 0)
        return NULL;
    const char *key = offset_key(compiler->arena, expr);
    struct literal_use *use = map_get(&compiler->uses, key);
    if (!use)
        map_put(&compiler->uses, key, use = NEW(compiler->arena, struct literal_use));
    return use;
}

static bool count_in_block(void *context, const struct expr *expr) {
    struct compiler *compiler = context;
    struct literal_use *use = use_of(compiler, expr);
    if (use)
        use->in_blocks++;
    /* The planner wants a constant beside date_trunc() to start its period, and we cannot check that for weeks. */
    compiler->truncates_oddly |= expr_is(expr, EXPR_CALL, "date_trunc datetrunc") && !period_use_of(expr).truncates;
    return false;
}

static bool count_in_statement(void *compiler, const struct expr *expr) {
    struct literal_use *use = use_of(compiler, expr);
    if (use) {
        use->in_statement++;
        use->node = (struct expr *)expr;
    }
    return false;
}

static void visit_query(struct compiler *compiler, struct query query, bool (*count)(void *, const struct expr *)) {
    expr_places places = query_expressions(compiler->arena, &query);
    EACH (place, places)
        expr_find(**place, count, compiler);
}

void compile_count_literals(struct compiler *compiler) {
    queries all = query_all(compiler->arena, compiler->source->statement);
    if (!compiler->source->translation || compiler->varying.len > MOST_VARYING)
        return;
    EACH (column, compiler->source->columns) /* a subquery's text, with its constants, may name a column */
        if (strstr(column->name, "SELECT "))
            return;
    EACH (query, all)
        if (query_candidate(*query) && !scan_is_general(query_candidate(*query)))
            return;
    EACH (query, all) {
        const struct candidate *candidate = query_candidate(*query);
        visit_query(compiler, **query, count_in_statement);
        if (candidate)
            visit_query(compiler, block_query(candidate->match->block), count_in_block);
        else
            visit_query(compiler, *((*query)->resolved ? (*query)->resolved : *query), count_in_block);
    }
}

struct expr *comparable_literal(struct expr *constant, const char *type) {
    enum domain domain = type_is_float(type) ? DOMAIN_NUMBER : domain_of(type);
    struct expr *literal = domain == DOMAIN_TIME ? (struct expr *)time_literal(constant) : constant;
    int128 rank;
    if (!domain || !literal || literal->kind != EXPR_LITERAL || !literal->value)
        return NULL;
    if (domain == DOMAIN_TEXT)
        return type_is(literal->type, KIND_VARCHAR) ? literal : NULL;
    /* Text that becomes a DATE loses its time. */
    bool as_date = type_is(constant->kind == EXPR_CAST ? constant->type : type, KIND_DATE);
    return (domain == DOMAIN_TIME ? !as_date || period_started_by(literal->value) >= GRAIN_DAY
                                  : type_is_exact_number(literal->type)) &&
                   rank_read(domain, (struct cell){literal->value, strlen(literal->value)}, &rank)
               ? literal
               : NULL;
}

static int compare_start(const void *start, const void *token) {
    const char *other = (*(const struct token *const *)token)->start;
    return ((const char *)start > other) - ((const char *)start < other);
}

struct constant constant_from(struct compiler *compiler, const struct expr *literal, const char *type) {
    const struct compilation *source = compiler->source;
    enum domain domain = type_is_float(type) ? DOMAIN_NUMBER : domain_of(type);
    struct constant constant = {.value = arena_text(compiler->program->arena, literal->value),
                                .literal = -1,
                                .domain = domain,
                                .starts = domain == DOMAIN_TIME ? period_started_by(literal->value) : GRAIN_NONE};
    const struct literal_use *use =
        compiler->uses.len ? map_get(&compiler->uses, offset_key(compiler->arena, literal)) : NULL;
    if (!use || use->in_blocks != 1 || use->in_statement != 1 || (domain == DOMAIN_TIME && compiler->truncates_oddly) ||
        !compiler->varying.len)
        return constant;
    const char *start =
        source->tokens->text + translation_original_offset(source->translation, (size_t)literal->offset);
    const struct token **token = bsearch(start, source->query_template->literals.at,
                                         source->query_template->literals.len, sizeof(void *), compare_start);
    if (token && text_equal(token_value(compiler->arena, *token), literal->value)) {
        constant.literal = token - source->query_template->literals.at;
        compiler->varying.at[constant.literal] = use->node;
    }
    return constant;
}

/* Prints the query with a mark that valid UTF-8 cannot hold in place of each varying literal, and cuts it there. */
void compile_keep_sql(struct compiler *compiler) {
    struct program *program = compiler->program;
    strings written = {0};
    for (size_t i = 0; i < compiler->varying.len; i++) {
        const struct token *token = compiler->source->query_template->literals.at[i];
        struct expr *literal = compiler->varying.at[i];
        PUSH(program->arena, program->fixed, literal ? NULL : arena_slice(program->arena, token->start, token->length));
        PUSH(compiler->arena, written, literal ? literal->text : NULL);
        if (literal)
            literal->text = arena_printf(compiler->arena, "\xFF%zu\xFF", i);
    }
    strings parts = text_split(
        program->arena, arena_printf(compiler->arena, "%s ", print_query(compiler->arena, compiler->source->statement)),
        "\xFF");
    const char **last = &parts.at[parts.len - 1]; /* the space made sure that there is one after the last literal */
    *last = arena_slice(program->arena, *last, strlen(*last) - 1);
    for (size_t i = 0; i < parts.len; i++) {
        if (i % 2)
            PUSH(program->arena, program->holes, (size_t)cell_integer(parts.at[i]));
        else
            PUSH(program->arena, program->sql, parts.at[i]);
    }
    for (size_t i = 0; i < compiler->varying.len; i++)
        if (compiler->varying.at[i])
            compiler->varying.at[i]->text = written.at[i];
}
