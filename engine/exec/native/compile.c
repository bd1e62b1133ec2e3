/* From a rewritten query to a program. */
#include "engine/exec/native/compiler.h"

#include "base/text.h"
#include "engine/sql/print.h"
#include "engine/sql/types.h"

#include <string.h>

/* The native scan takes a rewritten query when:
 *  (1) it joins nothing at run time;
 *  (2) its reader has no row rule, since columns are computed over all rows;
 *  (3) it reads whole cuboids of an aggregate index, and nothing else;
 *  (4) it is one grouping, with no clause past HAVING, ORDER BY and LIMIT. */
static bool is_simple(const struct candidate *candidate) {
    const struct query *query = &candidate->query;
    EACH (input, candidate->match->outside)
        if (input->from) /* (1) */
            return false;
    if (candidate->rules) /* (2) */
        return false;
    if (candidate->rewriter.index->def->detail || candidate_reads_source(candidate) ||
        candidate->by_period.len) /* (3) */
        return false;
    return query->sets.len <= 1 && !query->qualify && !query->distinct_on.len && !query->limit_is_percent &&
           !(query->distinct && candidate->match->block->aggregates); /* (4) */
}

static struct stretch *add_stretch(struct program *program, const struct cuboid *cuboid) {
    struct cuboid_table *table = &program->table;
    struct buf content = {.arena = program->arena};
    struct stretch stretch = {.start = table->rows, .end = table->rows + (size_t)cuboid->record->rows};
    EACH (file, cuboid->record->files)
        buf_add(&content, file->digest);
    EACH (path, cuboid->paths)
        PUSH(program->arena, stretch.paths, arena_text(program->arena, *path));
    stretch.content = buf_text(&content);
    table->rows = stretch.end;
    PUSH(program->arena, table->stretches, stretch);
    return &table->stretches.at[table->stretches.len - 1];
}

/* The table is all the index's cuboids, so that queries on any range share it. */
static bool compile_table(struct compiler *compiler, relation_set *unmatched) {
    const struct candidate *candidate = compiler->candidate;
    const struct index_coverage *index_coverage = candidate_coverage(candidate);
    struct program *program = compiler->program;
    struct map segments = {.arena = compiler->arena}, chosen = segments;
    struct buf identity = {.arena = compiler->arena};
    compiler->general =
        !candidate->residual.len && !index_coverage->missing.len && !candidate->match->coverage->model->filter;
    EACH (cuboid, candidate->whole)
        map_put(&chosen, (*cuboid)->paths.at[0], *cuboid);
    EACH (each, index_coverage->cuboids) {
        const struct cuboid *cuboid = *each;
        if ((candidate->match->absorbed & ~cuboid->joins) || (cuboid->batch->multiplied & ~candidate->match->absorbed))
            return false;
        size_t *segment = map_get(&segments, cuboid->batch->record->segment);
        if (!segment)
            map_put(&segments, cuboid->batch->record->segment,
                    segment = arena_copy(compiler->arena, &segments.len, sizeof *segment));
        struct stretch *stretch = add_stretch(program, cuboid);
        stretch->segment = *segment;
        stretch->read = compiler->general || map_get(&chosen, cuboid->paths.at[0]);
        *unmatched |= cuboid->batch->unmatched;
        buf_printf(&identity, "%s\n", stretch->content);
    }
    program->stored_bytes = (size_t)index_coverage->bytes;
    program->segment_count = segments.len;
    program->table.select = arena_text(program->arena, candidate_all_columns(candidate));
    program->table.content = digest_of(program->arena, buf_text(&identity));
    compiler->table_key =
        arena_printf(compiler->arena, "%s %s %s", candidate->match->block->bound->manifest->identity,
                     candidate->rewriter.index->full_name, candidate->match->coverage->model->time_zone);
    return program->table.rows < UINT32_MAX;
}

static struct expr *column_of(struct arena *arena, const struct field *field) {
    return expr_column(arena, CUBE, field->stored, field->type);
}

static bool tests_column(const struct program *program, const struct test *test, const char *sql) {
    EACH (part, test->parts)
        if (tests_column(program, part, sql))
            return true;
    return test->kind == TEST_LEAF && text_equal(program->columns.at[test->operand].sql, sql);
}

/* The sort keys up to the last that is tested. One that is not tested is stepped through, value by value. */
static void compile_sort_prefix(struct compiler *compiler) {
    const struct index *index = compiler->candidate->rewriter.index;
    struct program *program = compiler->program;
    size_t count = index->sort_key_count;
    while (count && !tests_column(program, &program->where,
                                  print_expr(compiler->arena, column_of(compiler->arena, index->keys.at[count - 1]))))
        count--;
    for (size_t i = 0; i < count && type_equality_is_identity(index->keys.at[i]->type); i++)
        PUSH(program->arena, program->sorted_by,
             (size_t)compile_column(compiler, column_of(compiler->arena, index->keys.at[i]), COLUMN_CODES));
}

static bool compile_filter(struct compiler *compiler, relation_set unmatched) {
    const struct candidate *candidate = compiler->candidate;
    const struct model *model = candidate->match->coverage->model;
    struct expr *where = candidate->query.where;
    for (size_t n = 1; n < model->relations.len; n++)
        if (candidate->match->inner & unmatched & ~candidate->unmatched & RELATION(n))
            where = expr_and(compiler->arena, where, column_of(compiler->arena, model->relations.at[n].matched));
    if (!compile_where(compiler, where, &compiler->program->where))
        return false;
    compile_sort_prefix(compiler);
    return true;
}

static bool add_position(struct program *program, positions *list, ptrdiff_t position) {
    PUSH(program->arena, *list, (size_t)position);
    return position >= 0;
}

static bool compile_order(struct compiler *compiler) {
    const struct query *query = &compiler->candidate->query;
    struct program *program = compiler->program;
    for (size_t i = 0; i < (query->order_all ? program->items.len : query->order.len); i++) {
        const struct ordering *ordering = &query->order.at[query->order_all ? 0 : i];
        size_t ordinal = 0;
        if (query->order_all)
            ordinal = i + 1;
        else if (ordering->expr->kind == EXPR_LITERAL && type_is_integer(ordering->expr->type))
            ordinal = (size_t)cell_integer(ordering->expr->value);
        ptrdiff_t value = ordinal && ordinal <= program->items.len ? (ptrdiff_t)program->items.at[ordinal - 1]
                                                                   : compile_value(compiler, ordering->expr);
        if (value < 0)
            return false;
        PUSH(program->arena, program->order,
             (struct sort_key){
                 .value = (size_t)value, .descending = ordering->descending, .nulls_first = ordering->nulls_first});
    }
    return compile_row_count(compiler, query->limit, &program->limit) &&
           compile_row_count(compiler, query->offset, &program->offset);
}

static bool compile_clauses(struct compiler *compiler) {
    const struct query *query = &compiler->candidate->query;
    struct program *program = compiler->program;
    compiler->groups = query->distinct ? query->items : query->groups;
    EACH (group, compiler->groups)
        if (!add_position(program, &program->keys, compile_column(compiler, *group, COLUMN_CODES)))
            return false;
    EACH (item, query->items)
        if (!add_position(program, &program->items, compile_value(compiler, *item)))
            return false;
    return compile_having(compiler, query->having, &program->having) && compile_order(compiler);
}

/* Prints the query with a mark that valid UTF-8 cannot hold in place of each varying literal, and cuts it there. */
static void keep_sql(struct compiler *compiler) {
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

static void keep_plan(struct program *program, const struct compilation *source) {
    struct arena *arena = program->arena;
    program->plan = plan_summarize(arena, source->plan);
    program->plan.executor = EXECUTOR_NATIVE;
    EACH (column, source->columns)
        PUSH(arena, program->result_columns,
             (struct column){arena_text(arena, column->name), arena_text(arena, column->type)});
}

struct program *program_compile(struct arena *arena, const struct compilation *source) {
    const struct candidate *candidate = source->plan->whole;
    if (!candidate || !is_simple(candidate))
        return NULL;
    struct arena *own = arena_new();
    struct program *program = NEW(own, struct program);
    *program = (struct program){.arena = own};
    size_t literals = source->query_template->literals.len;
    struct compiler compiler = {.arena = arena,
                                .source = source,
                                .candidate = candidate,
                                .program = program,
                                .uses.arena = arena,
                                .varying = {NEW_ARRAY(arena, struct expr *, literals), literals, literals}};
    relation_set unmatched = 0;
    compile_count_literals(&compiler);
    if (!compile_table(&compiler, &unmatched) || !compile_filter(&compiler, unmatched) || !compile_clauses(&compiler)) {
        arena_free(own);
        return NULL;
    }
    program->hides_sql = bound_is_restricted(candidate->match->block->bound);
    keep_sql(&compiler);
    keep_plan(program, source);
    return program;
}

void program_retain(void *program) {
    arena_retain(((struct program *)program)->arena);
}

void program_release(void *program) {
    arena_free(program ? ((struct program *)program)->arena : NULL);
}
