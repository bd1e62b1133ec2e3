#include "engine/query/model_table.h"

#include "base/text.h"
#include "engine/duck/quote.h"
#include "engine/query/model_joins.h"
#include "engine/sql/print.h"
#include "engine/sql/token.h"

#include <string.h>

/* One use of a model in a FROM. */
struct model_table {
    const struct model *model;
    struct from *leaf;
    named_exprs columns;
    bool is_padded; /* an outer join may add rows of NULLs, which a measure would count */
};

struct expansion {
    struct db_call call;
    const struct bound_project *bound;
    VEC(struct model_table) tables; /* of the query at hand */
    bool sees_every_column;         /* that query has a star or the like, so a column that we add would show */
};

/* A schema of the user's with that name comes first. */
static bool is_models_schema(const struct bound_project *bound, const char *schema) {
    if (!name_equal(schema, MODELS_SCHEMA))
        return false;
    EACH (table, bound->def->tables)
        if (name_equal(table->schema, schema))
            return false;
    EACH (view, bound->def->views)
        if (name_equal(view->schema, schema))
            return false;
    return true;
}

static const struct model *find_model(const struct expansion *expansion, const char *name) {
    const struct bound_project *bound = expansion->bound;
    struct error *err = expansion->call.err;
    const struct model_entry *found = bound_model(bound, name);
    strings known = {0};
    EACH (entry, bound->models) {
        PUSH(expansion->call.arena, known, entry->name);
        if (!found && name_equal(entry->name, name))
            found = entry;
    }
    if (!found) {
        error_set(err, EINVAL, "there is no model %s", name);
        error_suggest(err, name, known.at, known.len);
    } else if (!found->model ||
               found->model_problem) { /* an earlier definition may read tables that were not brought up to date */
        error_set(err, EINVAL, "%s has no good model.json; see its model.error", found->name);
    } else if (model_check_open(bound, found->model, err)) {
        return found->model;
    }
    return NULL;
}

static bool is_fact_column(const struct expr *expr) {
    return expr->kind == EXPR_COLUMN && expr->relation == 0;
}

/* The first to have a name keeps it. So does a hidden column, or the name would mean another thing to another reader.
 */
static void add_column(const struct expansion *expansion, struct model_table *table, const char *name,
                       struct expr *expr) {
    bool is_taken = named_expr_find(table->columns, name) ||
                    (!is_fact_column(expr) && columns_find(table->model->relations.at[0].table->columns, name));
    if (!is_taken && model_shows(expansion->bound, table->model, expr))
        PUSH(expansion->call.arena, table->columns, (struct named_expr){.name = name, .expr = expr});
}

static const char *short_name(const struct named_expr *dimension) {
    const char *dot = strchr(dimension->name, '.');
    return dot ? dot + 1 : dimension->name;
}

/* As under cube/, "stores.city" is also "city", if no other is. */
static void add_short_names(const struct expansion *expansion, struct model_table *table) {
    EACH (dimension, table->model->dimensions) {
        size_t namesakes = 0;
        EACH (other, table->model->dimensions)
            namesakes += name_equal(short_name(other), short_name(dimension));
        if (namesakes == 1 && !named_expr_find(table->model->computed, short_name(dimension)))
            add_column(expansion, table, short_name(dimension), dimension->expr);
    }
}

static bool open_table(const struct expansion *expansion, const char *name, struct model_table *table) {
    const struct model *model = table->model = find_model(expansion, name);
    if (!model)
        return false;
    EACH (column, access_grant(expansion->bound, model->relations.at[0].table)->columns)
        add_column(expansion, table, column->name, expr_column(expansion->call.arena, 0, column->name, column->type));
    EACH (dimension, model->dimensions)
        if (!is_fact_column(dimension->expr) || !strchr(dimension->name, '.'))
            add_column(expansion, table, dimension->name, dimension->expr);
    EACH (computed, model->computed)
        add_column(expansion, table, computed->name, computed->expr);
    add_short_names(expansion, table);
    return true;
}

static const char *table_sql(const struct expansion *expansion, const struct model_table *table) {
    struct arena *arena = expansion->call.arena;
    strings items = {0};
    EACH (column, table->columns)
        PUSH(arena, items,
             arena_printf(arena, "%s AS %s", print_expr(arena, column->expr), sql_name(arena, column->name)));
    return arena_printf(arena, "SELECT %s FROM %s", text_join(arena, items, ", "),
                        model_joins_sql(arena, expansion->bound, table->model));
}

struct measure_use {
    struct expansion *expansion;
    struct model_table *table;
};

/* A measure may read a column that the table does not list, or that the query has renamed. That one is added. */
static const char *name_for_column(const struct measure_use *use, struct expr *column) {
    struct db_call call = use->expansion->call;
    if (is_fact_column(column) && !use->table->leaf->column_aliases.len)
        return column->text;
    if (use->expansion->sees_every_column) {
        error_set(call.err, EINVAL, "this measure reads %s, and cannot be used beside * or COLUMNS", column->text);
        error_hint(call.err, "name the columns");
        return NULL;
    }
    const char *name =
        arena_printf(call.arena, "#%td.%zu.%s", use->table - use->expansion->tables.at, column->relation, column->text);
    add_column(use->expansion, use->table, name, column);
    return name;
}

static struct expr *over_table(void *context, struct expr *expr) {
    const struct measure_use *use = context;
    struct arena *arena = use->expansion->call.arena;
    if (expr->kind != EXPR_COLUMN)
        return expr_map(arena, expr, over_table, context);
    const char *column = name_for_column(use, expr);
    struct expr *name = expr_new(arena, EXPR_NAME, NULL, (exprs){0});
    PUSH(arena, name->names, use->table->leaf->alias);
    PUSH(arena, name->names, column);
    return column ? name : NULL;
}

/* The measure's name, perhaps after its table's; none if the call is not written so. */
static strings measure_named_by(const struct expr *call) {
    bool is_plain = call->args.len == 1 && call->args.at[0]->kind == EXPR_NAME && call->args.at[0]->names.len <= 2 &&
                    !call->distinct && !call->filter && !call->order;
    return is_plain ? call->args.at[0]->names : (strings){0};
}

static struct expr *spell_measure(struct expansion *expansion, strings written) {
    struct db_call call = expansion->call;
    const char *name = written.at[written.len - 1];
    struct measure_use use = {.expansion = expansion};
    struct expr *found = NULL;
    strings known = {0};
    EACH (table, expansion->tables)
        EACH (measure, table->model->measures) {
            if ((written.len == 2 && !name_equal(written.at[0], table->leaf->alias)) ||
                !model_shows(expansion->bound, table->model, measure->expr))
                continue;
            PUSH(call.arena, known, measure->name);
            if (!name_equal(measure->name, name))
                continue;
            if (found) {
                error_set(call.err, EINVAL, "several models here have the measure %s", name);
                error_hint(call.err, "write MEASURE(%s.%s)", table->leaf->alias, name);
                return NULL;
            }
            found = measure->expr;
            use.table = table;
        }
    if (found && use.table->is_padded) {
        error_set(call.err, EINVAL, "MEASURE(%s) would count the rows that the outer join adds", name);
        error_hint(call.err, "take the measure in a subquery on the model, and join that");
        return NULL;
    }
    if (found)
        return over_table(&use, found);
    error_set(call.err, EINVAL, "there is no measure %s", text_join(call.arena, written, "."));
    error_suggest(call.err, name, known.at, known.len);
    return NULL;
}

static bool is_measure_call(void *unused, const struct expr *expr) {
    return expr->kind == EXPR_CALL && name_equal(expr->text, "measure");
}

static struct expr *spell_measures(void *context, struct expr *expr) {
    struct expansion *expansion = context;
    struct arena *arena = expansion->call.arena;
    if (!is_measure_call(NULL, expr))
        return expr_map(arena, expr, spell_measures, context);
    if (!expansion->tables.len || !measure_named_by(expr).len) {
        error_set(expansion->call.err, EINVAL,
                  "MEASURE takes the name of a measure alone, in a query that has models.NAME in its own FROM");
        return NULL;
    }
    struct expr *spelled = spell_measure(expansion, measure_named_by(expr));
    return spelled ? expr_aliased(arena, spelled, expr->alias) : NULL;
}

static bool takes_whole_rows(void *context, const struct expr *expr) {
    const struct expansion *expansion = context;
    EACH (table, expansion->tables)
        if (expr->kind == EXPR_NAME && expr->names.len == 1 && name_equal(expr->names.at[0], table->leaf->alias) &&
            !named_expr_find(table->columns, table->leaf->alias) &&
            !named_expr_find(table->model->measures, table->leaf->alias))
            return true;
    return expr->kind == EXPR_STAR || expr->kind == EXPR_UNSEEN;
}

static bool is_padded(const struct from *from, const struct from *leaf, bool by_an_outer_join) {
    if (from->kind != FROM_JOIN)
        return from == leaf && by_an_outer_join;
    return is_padded(from->left, leaf, by_an_outer_join || from->join == JOIN_RIGHT || from->join == JOIN_OTHER) ||
           is_padded(from->right, leaf, by_an_outer_join || from->join == JOIN_LEFT || from->join == JOIN_OTHER);
}

static bool expand_query(struct expansion expansion, struct query *query) {
    struct db_call call = expansion.call;
    froms leaves = query_leaves(call.arena, query);
    EACH (each, leaves) {
        struct model_table table = {.leaf = *each};
        if (table.leaf->kind != FROM_TABLE || !is_models_schema(expansion.bound, table.leaf->schema))
            continue;
        if (!open_table(&expansion, table.leaf->name, &table))
            return false;
        table.is_padded = is_padded(query->from, table.leaf, false);
        table.leaf->alias = from_binding_name(table.leaf);
        PUSH(call.arena, expansion.tables, table);
    }
    expr_places places = query_expressions(call.arena, query);
    EACH (place, places)
        expansion.sees_every_column |= expr_find(**place, takes_whole_rows, &expansion) != NULL;
    EACH (place, places)
        if (expr_find(**place, is_measure_call, NULL) && !(**place = spell_measures(&expansion, **place)))
            return false;
    EACH (table, expansion.tables) {
        struct parsed_statement parsed;
        if (!parse_statement(call, table_sql(&expansion, table), &parsed))
            return false;
        if (!parsed.tree)
            return fail(call.err, EINVAL, "%s cannot be used in models.%s", parsed.unsupported, table->model->name);
        table->leaf->kind = FROM_QUERY;
        table->leaf->query = parsed.tree;
        table->leaf->schema = table->leaf->name = NULL;
    }
    return true;
}

static bool expand_tree(struct expansion expansion, struct query *statement, const char **sql) {
    struct db_call call = expansion.call;
    queries all = query_all(call.arena, statement);
    EACH (query, all)
        EACH (item, (*query)->items) {
            strings written = is_measure_call(NULL, *item) ? measure_named_by(*item) : (strings){0};
            if (written.len && !(*item)->alias)
                (*item)->alias = written.at[written.len - 1];
        }
    EACH (query, all)
        parse_pin_names(call, *query);
    EACH (query, all)
        if (!expand_query(expansion, *query))
            return false;
    *sql = print_query(call.arena, statement);
    return true;
}

/* DESCRIBE and PIVOT have no tree, so there the table's name is replaced in the text. */
static bool expand_text(struct expansion expansion, const char **sql) {
    struct arena *arena = expansion.call.arena;
    struct tokens tokens = tokenize(arena, *sql);
    struct buf out = {.arena = arena};
    const char *copied = *sql;
    EACH (token, tokens.list) {
        struct model_table table = {0};
        if (token_is_word(token, "measure") && token_is_symbol(token + 1, '('))
            return fail(expansion.call.err, EINVAL, "MEASURE cannot be used in DESCRIBE, SUMMARIZE or PIVOT");
        if (!token_is_word(token, "from join describe desc show summarize pivot unpivot") ||
            token[1].kind == TOKEN_END || !token_is_symbol(token + 2, '.') || token[3].kind == TOKEN_END ||
            !is_models_schema(expansion.bound, token_value(arena, token + 1)))
            continue;
        if (!open_table(&expansion, token_value(arena, token + 3), &table))
            return false;
        buf_append(&out, copied, (size_t)(token[1].start - copied));
        buf_printf(&out, "(%s)", table_sql(&expansion, &table));
        copied = token[3].start + token[3].length;
    }
    buf_add(&out, copied);
    *sql = buf_text(&out);
    return true;
}

bool model_tables_expand(struct db_call call, const struct bound_project *bound, const struct parsed_statement *parsed,
                         const char **sql) {
    bool is_needed = names_contain(parsed->mentions.functions, "measure");
    EACH (table, parsed->mentions.tables)
        is_needed |= is_models_schema(bound, table->schema);
    call.error_offset = NULL;
    struct expansion expansion = {.call = call, .bound = bound};
    return !is_needed || (parsed->tree ? expand_tree(expansion, parsed->tree, sql) : expand_text(expansion, sql));
}
