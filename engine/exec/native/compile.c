/* From a planned statement to a program. */
#include "engine/exec/native/compiler.h"

#include "base/text.h"

struct hosting {
    struct compiler compiler;
    struct stage_host host;
};

static const struct query *add_scan(void *context, struct query *query, size_t *number, columns *scanned) {
    struct hosting *hosting = context;
    struct compiler *compiler = &hosting->compiler;
    struct cuboid_scan *scan = NEW(compiler->arena, struct cuboid_scan);
    if ((hosting->host.refusal = cuboid_scan_make(query, compiler->style, scan)))
        return NULL;
    *number = compiler->program->scans.len;
    *scanned = scan->columns;
    if (compile_scan(compiler, scan))
        return &scan->rest;
    hosting->host.refusal = compiler->refusal;
    return NULL;
}

static ptrdiff_t add_comparand(void *context, struct expr *constant, const char *type) {
    struct compiler *compiler = &((struct hosting *)context)->compiler;
    const struct expr *literal = comparable_literal(constant, type);
    if (!literal)
        return -1;
    PUSH(compiler->program->arena, compiler->program->constants, constant_from(compiler, literal, type));
    return (ptrdiff_t)compiler->program->constants.len - 1;
}

static struct compiler compiler_new(struct arena *arena) {
    struct arena *own = arena_new();
    struct program *program = NEW(own, struct program);
    program->arena = own;
    return (struct compiler){.arena = arena, .program = program, .uses.arena = arena};
}

static void keep_plan(struct program *program, const struct compilation *source) {
    struct arena *arena = program->arena;
    const struct stage *last = &program->stages.at[program->stages.len - 1];
    program->plan = plan_summarize(arena, source->plan);
    program->plan.executor = EXECUTOR_NATIVE;
    program->plan.native_scans = program->scans.len;
    struct result named = {0};
    result_set_columns(&named, arena, source->columns);
    program->result_columns = named.header.columns;
    for (size_t i = 0; source->has_own_types && i < last->shown; i++)
        program->result_columns.at[i].type = last->items.at[i]->type.name;
}

struct program *program_compile(struct arena *arena, const struct compilation *source, enum scan_style style,
                                const char **refusal) {
    struct hosting hosting = {.compiler = compiler_new(arena)};
    struct compiler *compiler = &hosting.compiler;
    struct program *program = compiler->program;
    size_t literals = source->query_template->literals.len;
    compiler->source = source;
    compiler->style = style;
    compiler->varying = (exprs){.at = NEW_ARRAY(arena, struct expr *, literals), .len = literals};
    hosting.host = (struct stage_host){.context = &hosting,
                                       .arena = arena,
                                       .lasting = program->arena,
                                       .typing = source->bound->typing,
                                       .add_scan = add_scan,
                                       .add_comparand = add_comparand};
    compile_count_literals(compiler);
    if (!stages_compile(&hosting.host, source->statement, &program->stages) ||
        program->stages.at[program->stages.len - 1].shown != source->columns.len) {
        *refusal = hosting.host.refusal ? hosting.host.refusal : "it lacks a form of SQL";
        arena_free(program->arena);
        return NULL;
    }
    program->hides_sql = bound_is_restricted(source->bound);
    compile_keep_sql(compiler);
    keep_plan(program, source);
    return program;
}

struct program *program_of_scan(struct arena *arena, const struct cuboid_scan *scan, const char **refusal) {
    struct compiler compiler = compiler_new(arena);
    if (compile_scan(&compiler, scan))
        return compiler.program;
    *refusal = compiler.refusal;
    arena_free(compiler.program->arena);
    return NULL;
}

void program_retain(void *program) {
    arena_retain(((struct program *)program)->arena);
}

void program_release(void *program) {
    arena_free(program ? ((struct program *)program)->arena : NULL);
}
