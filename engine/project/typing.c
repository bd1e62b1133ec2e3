#include "engine/project/typing.h"

#include "base/map.h"
#include "base/text.h"
#include "engine/duck/quote.h"
#include "engine/sql/print.h"

#include <pthread.h>

enum { MOST_REMEMBERED = 4096 };

struct typing {
    struct db *binder;
    pthread_mutex_t lock;
    struct map known; /* under lock: a digest of an expression's key -> its type */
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

static const char *ask(struct typing *typing, struct arena *arena, struct expr *expr) {
    struct stand_ins stand_ins = {.declared.arena = arena, .names.arena = arena};
    struct query query = {.items = EXPRS(arena, with_stand_ins(&stand_ins, expr))};
    struct from from = {.kind = FROM_FORM,
                        .form = expr_sql(arena, arena_printf(arena, "(SELECT 1%s)", buf_text(&stand_ins.declared)))};
    query.from = &from;
    columns described;
    struct error ignored;
    struct db_call call = {.db = typing->binder, .arena = arena, .err = &ignored};
    return db_describe(call, print_query(arena, &query), &described) && described.len == 1 ? described.at[0].type
                                                                                           : NULL;
}

const char *typing_of(struct typing *typing, struct arena *arena, struct expr *expr) {
    if (expr->kind == EXPR_COLUMN || (expr->kind == EXPR_LITERAL && expr->value))
        return expr->type;
    if (expr_find_kind(expr, EXPR_QUERY)) /* its key does not tell what its CTEs are */
        return ask(typing, arena, expr);
    const char *key = digest_of(arena, expr_key(arena, expr, NULL));
    pthread_mutex_lock(&typing->lock);
    const char *type = arena_text(arena, map_get(&typing->known, key));
    pthread_mutex_unlock(&typing->lock);
    if (type || !(type = ask(typing, arena, expr)))
        return type;
    pthread_mutex_lock(&typing->lock);
    if (typing->known.len >= MOST_REMEMBERED) {
        forget(typing);
        typing->known = (struct map){.arena = arena_new()};
    }
    map_put(&typing->known, arena_text(typing->known.arena, key), arena_text(typing->known.arena, type));
    pthread_mutex_unlock(&typing->lock);
    return type;
}
