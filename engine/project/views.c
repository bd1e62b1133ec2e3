#include "engine/project/views.h"

#include "base/text.h"
#include "engine/duck/quote.h"
#include "engine/project/bound_project.h"
#include "engine/project/view_reads.h"
#include "engine/sql/dialect.h"
#include "engine/sql/guard.h"
#include "engine/sql/print.h"

#include <string.h>

bool view_declare(struct db_call call, const struct table_def *def, const char *rows) {
    struct arena *arena = call.arena;
    const char *name = table_sql_name(arena, &(struct table){.def = def});
    return db_run(call, arena_printf(arena, "CREATE SCHEMA IF NOT EXISTS %s; CREATE VIEW %s AS %s",
                                     sql_name(arena, def->schema), name, rows)) &&
           (!def->description ||
            db_run(call, arena_printf(arena, "COMMENT ON VIEW %s IS %s", name, sql_text(arena, def->description))));
}

static froms all_leaves(struct arena *arena, struct query *tree) {
    froms all = {0};
    queries reached = query_all(arena, tree);
    EACH (query, reached) {
        froms leaves = query_leaves(arena, *query);
        EACH (leaf, leaves)
            PUSH(arena, all, *leaf);
    }
    return all;
}

static const struct view *view_at(const struct project_def *project, const struct view *views,
                                  const struct from *leaf) {
    const struct table_def *def = leaf->kind == FROM_TABLE ? project_def_find(project, leaf->schema, leaf->name) : NULL;
    return def && def->is_view ? &views[def - project->views.at] : NULL;
}

/* CTEs are printed in the order of their numbers, so trees that become one must not share any. Gives the next free one.
 */
static size_t number_ctes_from(struct arena *arena, froms leaves, size_t first) {
    struct map done = {.arena = arena};
    size_t next = first;
    EACH (leaf, leaves) {
        struct cte *cte = (*leaf)->cte;
        const char *key = cte ? arena_printf(arena, "%p", (void *)cte) : NULL;
        if (!cte || map_get(&done, key))
            continue;
        map_put(&done, key, cte);
        cte->number += first;
        next = MAX(next, cte->number + 1);
    }
    return next;
}

struct unqualifying {
    struct db_call call;
    const struct project_def *project;
    froms leaves; /* of the whole statement */
};

/* A subquery has no schema, so main.wide.id becomes wide.id. That is the same column if nothing else is called wide. */
static struct expr *without_schema(void *context, struct expr *expr) {
    const struct unqualifying *pass = context;
    struct arena *arena = pass->call.arena;
    if (expr->kind != EXPR_NAME)
        return expr_map(arena, expr, without_schema, context);
    const struct table_def *def =
        expr->names.len > 2 ? project_def_find(pass->project, expr->names.at[0], expr->names.at[1]) : NULL;
    size_t uses = 0, namesakes = 0;
    if (!def || !def->is_view)
        return expr;
    EACH (each, pass->leaves) {
        const struct from *leaf = *each;
        namesakes += name_equal(from_binding_name(leaf), def->name);
        uses += leaf->kind == FROM_TABLE && !leaf->alias &&
                project_def_find(pass->project, leaf->schema, leaf->name) == def;
    }
    if (!uses)
        return expr;
    if (uses < namesakes) {
        error_set(pass->call.err, EINVAL, "something else here is called %s too; give the view %s an alias", def->name,
                  def->key);
        return NULL;
    }
    struct expr *shorter = expr_copy(arena, expr);
    shorter->names = (strings){0};
    for (size_t i = 1; i < expr->names.len; i++)
        PUSH(arena, shorter->names, expr->names.at[i]);
    return shorter;
}

static bool keep_names(struct unqualifying pass, struct query *tree) {
    queries all = query_all(pass.call.arena, tree);
    EACH (query, all)
        parse_pin_names(pass.call, *query);
    EACH (query, all) {
        expr_places places = query_expressions(pass.call.arena, *query);
        EACH (place, places)
            if (!(**place = without_schema(&pass, **place)))
                return false;
    }
    return true;
}

bool views_expand(struct db_call call, const struct project_def *project, const struct view *views,
                  struct query *tree) {
    froms leaves = all_leaves(call.arena, tree);
    size_t size = 0, ctes = 0;
    call.error_offset = NULL;
    if (!keep_names((struct unqualifying){.call = call, .project = project, .leaves = leaves}, tree))
        return false;
    EACH (each, leaves) {
        struct from *leaf = *each;
        const struct view *view = view_at(project, views, leaf);
        struct parsed_statement parsed;
        if (!view)
            continue;
        if (view->problem)
            return fail(call.err, view->problem->code,
                        "it reads the view %s, which cannot be read; project.error has the cause", view->def->key);
        if ((size += strlen(view->sql)) > SQL_SIZE_LIMIT)
            return fail(call.err, EINVAL, "with its views spelled out, the SQL is longer than the limit of %d MB",
                        SQL_SIZE_LIMIT >> 20);
        if (!parse_statement(call, view->sql, &parsed))
            return false;
        if (!parsed.tree)
            return fail(call.err, EINVAL, "%s cannot be used in a view", parsed.unsupported);
        ctes = number_ctes_from(call.arena, all_leaves(call.arena, parsed.tree), ctes);
        *leaf = (struct from){.kind = FROM_QUERY,
                              .query = parsed.tree,
                              .alias = from_binding_name(leaf),
                              .column_aliases = leaf->column_aliases,
                              .sample = leaf->sample};
    }
    number_ctes_from(call.arena, leaves, ctes);
    return true;
}

/* Gives each table its schema: DuckDB would look in the view's own schema first. */
static bool qualify_tables(struct db_call call, const struct project_def *project, struct query *tree) {
    froms leaves = all_leaves(call.arena, tree);
    EACH (each, leaves) {
        struct from *leaf = *each;
        if (leaf->kind != FROM_TABLE)
            continue;
        const struct table_def *def = project_def_find(project, leaf->schema, leaf->name);
        if (!def && name_equal(leaf->schema, MODELS_SCHEMA))
            return fail(call.err, EINVAL, "a model cannot be used in a view");
        if (!def)
            return fail(call.err, EINVAL, "project.json has no table \"%s\"", leaf->name);
        leaf->schema = def->schema;
    }
    return true;
}

static struct query *read_text(struct db_call call, const struct project_def *project, struct definition file) {
    struct tokens tokens;
    struct parsed_statement parsed;
    bool about_schema;
    size_t mark = file.text ? utf8_bom_length(file.text, file.size) : 0;
    if (file.problem)
        *call.err = *file.problem;
    else if (!file.text)
        error_set(call.err, ENOENT, "there is no such file");
    else if (utf8_valid_length(file.text, file.size) != file.size)
        error_set(call.err, EINVAL, "the SQL is not UTF-8 text");
    else if (!guard_tokenize(call.arena, file.text + mark, &tokens, call.err) ||
             !parse_statement(call, dialect_translate(call.arena, &tokens, false).text, &parsed) ||
             !guard_check(&parsed.mentions, project, &about_schema, call.err))
        return NULL;
    else if (!parsed.tree)
        error_set(call.err, EINVAL, "%s cannot be used in a view", parsed.unsupported);
    else if (qualify_tables(call, project, parsed.tree))
        return parsed.tree;
    return NULL;
}

/* A column that a table's rule hides is not in the view's `*` to begin with. NULL if no column is left. */
static const char *under_grant(struct arena *arena, const char *sql, columns all, const struct grant *grant) {
    strings shown = {0};
    EACH (column, all)
        if (columns_find(grant->columns, column->name))
            PUSH(arena, shown, sql_name(arena, column->name));
    if (shown.len == all.len && !grant->rows)
        return sql;
    const char *where = grant->rows ? arena_printf(arena, " WHERE %s", print_expr(arena, grant->rows)) : "";
    return shown.len ? arena_printf(arena, "SELECT %s FROM (%s) AS %s%s", text_join(arena, shown, ", "), sql,
                                    print_relation(arena, 0), where)
                     : NULL;
}

/* As a table, where repeated names have been told apart. */
static const char *as_table(struct arena *arena, const char *sql) {
    return arena_printf(arena, "SELECT * FROM (%s)", sql);
}

static bool bind_view(struct db_call call, struct view_inputs inputs, struct view *views, size_t number,
                      struct query *tree) {
    struct view *view = &views[number];
    struct parsed_statement parsed;
    struct tokens tokens;
    columns all;
    if (!views_expand(call, inputs.manifest->def, views, tree))
        return false;
    const char *sql = print_query(call.arena, tree);
    if (!guard_tokenize(call.arena, sql, &tokens, call.err) || !db_describe(call, as_table(call.arena, sql), &all))
        return false;
    if (inputs.grants && !(sql = under_grant(call.arena, sql, all, inputs.grants[number])))
        return fail(call.err, EACCES, "no column of it is granted");
    struct db_call on_runner = call;
    on_runner.db = inputs.runner;
    struct table empty = {.def = view->def};
    if (!db_describe(call, as_table(call.arena, sql), &empty.columns) || !parse_statement(call, sql, &parsed) ||
        !view_declare(on_runner, view->def, as_table(call.arena, sql)) ||
        !view_declare(call, view->def, table_scan(call.arena, &empty, (source_files){0}, false)))
        return false;
    *view = (struct view){.def = view->def, .columns = empty.columns, .sql = sql, .mentions = parsed.mentions};
    return true;
}

/* The cause could name what the reader may not see. */
static void set_problem(struct db_call call, struct view_inputs inputs, struct view *views, size_t number) {
    const char *key = views[number].def->key;
    if (inputs.grants) {
        error_set(call.err, EACCES, "the view %s is closed to you", key);
        error_hint(call.err, "it needs a rule in acl.json, and so does each table, view and column that it reads");
    } else {
        error_prefix(call.err, "the view %s", key);
        error_in_file(call.err, inputs.manifest->views[number].text.file);
    }
    views[number].problem = arena_copy(call.arena, call.err, sizeof *call.err);
}

static bool waits_for_another(struct arena *arena, const struct project_def *project, const struct view *views,
                              struct query *tree) {
    froms leaves = all_leaves(arena, tree);
    EACH (leaf, leaves) {
        const struct view *inner = view_at(project, views, *leaf);
        if (inner && !inner->sql && !inner->problem)
            return true;
    }
    return false;
}

/* Those whose inner views are all settled. Their trees become NULL. False if there were none. */
static bool bind_next_layer(struct db_call call, struct view_inputs inputs, struct view *views, struct query **trees) {
    const struct project_def *project = inputs.manifest->def;
    positions ready = {0};
    for (size_t i = 0; i < project->views.len; i++)
        if (trees[i] && !waits_for_another(call.arena, project, views, trees[i]))
            PUSH(call.arena, ready, i);
    EACH (number, ready) {
        if (!bind_view(call, inputs, views, *number, trees[*number]))
            set_problem(call, inputs, views, *number);
        trees[*number] = NULL;
    }
    return ready.len;
}

const struct view *views_bind(struct arena *arena, struct view_inputs inputs) {
    const struct project_def *project = inputs.manifest->def;
    struct error err = {0};
    struct db_call call = {.db = inputs.binder, .arena = arena, .err = &err};
    struct view *views = NEW_ARRAY(arena, struct view, project->views.len);
    struct query **trees = NEW_ARRAY(arena, struct query *, project->views.len);
    for (size_t i = 0; i < project->views.len; i++) {
        views[i].def = &project->views.at[i];
        if ((inputs.grants && !inputs.grants[i]) ||
            !(trees[i] = read_text(call, project, inputs.manifest->views[i].text)))
            set_problem(call, inputs, views, i);
    }
    int depth = 0;
    while (depth < MOST_VIEW_DEPTH && bind_next_layer(call, inputs, views, trees))
        depth++;
    for (size_t i = 0; i < project->views.len; i++) {
        if (!trees[i])
            continue;
        if (depth < MOST_VIEW_DEPTH)
            error_set(&err, EINVAL, "it is in a cycle of views that read each other, or reads one");
        else
            error_set(&err, EINVAL, "views nest deeper than the limit of %d", MOST_VIEW_DEPTH);
        set_problem(call, inputs, views, i);
    }
    return views;
}
