#include "engine/project/typing.h"

#include "base/map.h"
#include "base/text.h"
#include "engine/duck/quote.h"
#include "engine/sql/functions.h"
#include "engine/sql/print.h"
#include "engine/sql/type_rules.h"

#include <pthread.h>

enum { MOST_BYTES_REMEMBERED = 4 << 20 };

struct typing {
    struct db *binder;
    pthread_mutex_t lock;
    struct map known; /* under lock: a digest of a question -> its answer, as a grid */
};

static void forget(void *context) {
    struct typing *typing = context;
    arena_free(typing->known.arena);
}

struct typing *typing_new(struct arena *arena, struct db *binder) {
    struct typing *typing = NEW(arena, struct typing);
    *typing = (struct typing){.binder = binder, .lock = PTHREAD_MUTEX_INITIALIZER, .known = {.arena = arena_new()}};
    arena_defer(arena, forget, typing);
    return typing;
}

struct stand_ins {
    struct buf declared;
    struct map names; /* by a column's key */
};

/* Columns of a subquery stand in, not NULL constants: the binder would fold those, and lose the type. */
static struct expr *with_stand_ins(void *context, struct expr *expr) {
    struct stand_ins *stand_ins = context;
    struct arena *arena = stand_ins->declared.arena;
    if (expr->kind != EXPR_COLUMN)
        return expr_map(arena, expr, with_stand_ins, context);
    const char *key = expr_key(arena, expr, NULL), *name = map_get(&stand_ins->names, key);
    if (!name) {
        name = arena_printf(arena, "\"#column%zu\"", stand_ins->names.len);
        map_put(&stand_ins->names, key, name);
        buf_printf(&stand_ins->declared, ", CAST(NULL AS %s) AS %s", expr->type, name);
    }
    return expr_sql(arena, name);
}

const char *typing_ask(struct typing *typing, struct arena *arena, struct expr *expr) {
    struct stand_ins stand_ins = {.declared.arena = arena, .names.arena = arena};
    struct query query = {.items = EXPRS(arena, with_stand_ins(&stand_ins, expr))};
    struct from from = {.kind = FROM_FORM,
                        .form = expr_sql(arena, arena_printf(arena, "(SELECT 1%s)", buf_text(&stand_ins.declared)))};
    query.from = &from;
    columns described;
    struct error ignored;
    struct db_call call = {.db = typing->binder, .arena = arena, .err = &ignored};
    return typing_describe(typing, call, print_query(arena, &query), &described) && described.len == 1
               ? described.at[0].type
               : NULL;
}

static grid copy_grid(struct arena *arena, grid rows, size_t width) {
    grid copy = {0};
    EACH (row, rows) {
        const char **cells = NEW_ARRAY(arena, const char *, width);
        for (size_t i = 0; i < width; i++)
            cells[i] = arena_text(arena, (*row)[i]);
        PUSH(arena, copy, cells);
    }
    return copy;
}

static bool recall(struct typing *typing, struct arena *arena, const char *key, size_t width, grid *rows) {
    pthread_mutex_lock(&typing->lock);
    const grid *known = map_get(&typing->known, key);
    *rows = known ? copy_grid(arena, *known, width) : (grid){0};
    pthread_mutex_unlock(&typing->lock);
    return known;
}

static void remember(struct typing *typing, const char *key, size_t width, grid rows) {
    pthread_mutex_lock(&typing->lock);
    if (arena_size(typing->known.arena) >= MOST_BYTES_REMEMBERED) {
        forget(typing);
        typing->known = (struct map){.arena = arena_new()};
    }
    struct arena *own = typing->known.arena;
    rows = copy_grid(own, rows, width);
    map_put(&typing->known, arena_text(own, key), arena_copy(own, &rows, sizeof rows));
    pthread_mutex_unlock(&typing->lock);
}

static const char *ask_once(struct typing *typing, struct arena *arena, struct expr *expr) {
    const char *key = digest_of(arena, expr_key(arena, expr, NULL));
    grid known;
    if (recall(typing, arena, key, 1, &known))
        return known.at[0][0];
    const char *type = typing_ask(typing, arena, expr), **row = &type;
    if (type)
        remember(typing, key, 1, (grid){.at = &row, .len = 1});
    return type;
}

static bool reads_rows(void *unused, const struct expr *expr) {
    return expr->kind == EXPR_COLUMN || expr->kind == EXPR_WINDOW || (call_traits(expr) & FUNCTION_AGGREGATE);
}

static bool is_null(void *unused, const struct expr *expr) {
    return expr_is_null(expr) || expr->kind == EXPR_OUTER || expr_is(expr, EXPR_SQL, "NULL");
}

/* The binder turns a function of NULL into a constant, whose type the function around it does not see. */
static bool must_be_typed_whole(void *unused, const struct expr *expr) {
    bool folds = expr->kind == EXPR_OPERATOR || (expr->kind == EXPR_CALL && !text_equal(expr->text, "coalesce"));
    for (size_t i = 0; folds && i < expr->args.len; i++)
        if (!expr_find(expr->args.at[i], reads_rows, NULL) && expr_find(expr->args.at[i], is_null, NULL))
            return true;
    return expr->kind == EXPR_LAMBDA || expr->order;
}

static const char *type_of_constant(struct arena *arena, const struct expr *constant) {
    if (constant->kind == EXPR_CAST)
        return type_by_rule(arena, constant, (const char *[]){type_of_constant(arena, constant->args.at[0])});
    return constant->kind == EXPR_LITERAL && constant->value ? constant->type : NULL;
}

/* A node's type follows from its constants and the types of its other operands. Few such outlines recur in all queries.
 */
static const char *type_by_parts(struct typing *typing, struct arena *arena, struct expr *expr) {
    if (expr->kind == EXPR_COLUMN)
        return expr->type;
    size_t count = expr_operand_count(expr);
    const char **types = NEW_ARRAY(arena, const char *, count);
    bool *vary = NEW_ARRAY(arena, bool, count);
    for (size_t i = 0; i < count; i++) {
        struct expr *operand = *expr_operand(expr, i);
        vary[i] = expr_find(operand, reads_rows, NULL);
        types[i] = vary[i] ? type_by_parts(typing, arena, operand) : type_of_constant(arena, operand);
        if (vary[i] && !types[i])
            return NULL;
    }
    const char *type = type_by_rule(arena, expr, types);
    if (type)
        return type;
    struct expr *outline = expr_copy(arena, expr);
    for (size_t i = 0; i < count; i++) {
        struct expr **operand = expr_operand(outline, i);
        if (vary[i])
            *operand = expr_aliased(arena, expr_column(arena, i, "", types[i]), (*operand)->alias);
    }
    return ask_once(typing, arena, outline);
}

const char *typing_of(struct typing *typing, struct arena *arena, struct expr *expr) {
    if (expr->kind == EXPR_COLUMN || (expr->kind == EXPR_LITERAL && expr->value))
        return expr->type;
    if (expr_find_kind(expr, EXPR_QUERY)) /* its key does not tell what its CTEs are */
        return typing_ask(typing, arena, expr);
    const char *type = expr_find(expr, must_be_typed_whole, NULL) ? NULL : type_by_parts(typing, arena, expr);
    return type ? type : ask_once(typing, arena, expr); /* not every type can be written in a cast */
}

static bool ask_columns(struct typing *typing, struct db_call call, const char *key,
                        bool (*ask_db)(struct db_call, const char *, columns *), const char *query,
                        columns *described) {
    grid rows;
    *described = (columns){0};
    if (recall(typing, call.arena, key, 2, &rows)) {
        EACH (row, rows)
            PUSH(call.arena, *described, (struct column){.name = (*row)[0], .type = (*row)[1]});
        return true;
    }
    if (!ask_db(call, query, described))
        return false;
    EACH (column, *described)
        PUSH(call.arena, rows,
             arena_copy(call.arena, (const char *[]){column->name, column->type}, 2 * sizeof(char *)));
    remember(typing, key, 2, rows);
    return true;
}

bool typing_describe(struct typing *typing, struct db_call call, const char *query, columns *described) {
    return ask_columns(typing, call, CONCAT(call.arena, "columns ", digest_of(call.arena, query)), db_describe, query,
                       described);
}

bool typing_parameter_types(struct typing *typing, struct db_call call, const char *query, columns *types) {
    return ask_columns(typing, call, CONCAT(call.arena, "parameters ", digest_of(call.arena, query)),
                       db_parameter_types, query, types);
}

bool typing_evaluate(struct typing *typing, struct db_call call, const char *query, size_t width, grid *rows) {
    const char *key = CONCAT(call.arena, "rows ", digest_of(call.arena, query));
    if (recall(typing, call.arena, key, width, rows))
        return true;
    if (!db_query(call, query, rows))
        return false;
    remember(typing, key, width, *rows);
    return true;
}
