#include "engine/project/access.h"

#include "base/log.h"
#include "base/text.h"
#include "engine/sql/print.h"
#include "meta/exchange.h"

#include <string.h>
#include <unistd.h>

static bool bind_rule(const struct bound_project *bound, struct db_call call, const struct rule_def *rule,
                      struct grant *grant) {
    struct arena *arena = call.arena;
    const char *dot = strchr(rule->table, '.');
    const struct table *table = bound_table(
        bound, dot ? arena_slice(arena, rule->table, (size_t)(dot - rule->table)) : NULL, dot ? dot + 1 : rule->table);
    *grant = (struct grant){.table = table};
    if (!table) {
        strings known = {0};
        EACH (def, bound->def->tables)
            PUSH(arena, known, def->key);
        error_set(call.err, EINVAL, "project.json has no table \"%s\"", rule->table);
        error_suggest(call.err, rule->table, known.at, known.len);
        return false;
    }
    if (!table->columns.len) /* it cannot be read, so its grant shows nothing */
        return true;
    strings names = column_names(arena, table->columns);
    EACH (hidden, rule->hidden_columns) {
        if (!names_contain(names, *hidden)) {
            error_set(call.err, EINVAL, "%s has no column \"%s\"", rule->table, *hidden);
            error_suggest(call.err, *hidden, names.at, names.len);
            return false;
        }
    }
    EACH (column, table->columns)
        if (!names_contain(rule->hidden_columns, column->name))
            PUSH(arena, grant->columns, *column);
    return !rule->rows || (grant->rows = model_bind_condition(call, table, rule->rows));
}

static bool bind_text(struct bound_project *bound, struct db_call call, const char *text, size_t size, bool lenient) {
    const struct acl_def *acl = acl_def_parse(call.arena, text, size, lenient, call.err);
    struct grant *grants = acl ? NEW_ARRAY(call.arena, struct grant, acl->rules.len) : NULL;
    for (size_t i = 0; acl && i < acl->rules.len; i++) {
        if (!bind_rule(bound, call, &acl->rules.at[i], &grants[i])) {
            error_prefix(call.err, "rules[%zu]", i);
            error_in_file(call.err, "acl.json");
            return false;
        }
    }
    bound->acl = acl;
    bound->rule_grants = grants;
    return acl;
}

void access_bind(struct bound_project *bound, struct db_call call, const char *builders_store, const char *project) {
    static const struct acl_def all_closed = {0};
    const struct definition *file = &bound->manifest->acl;
    if (file->text && bind_text(bound, call, file->text, file->size, false)) {
        struct error err;
        if (!exchange_remember_rules((struct rules_key){builders_store, project, bound->manifest->identity}, file->text,
                                     &err))
            log_error(LOG_WARNING, &err);
        return;
    }
    bound->acl_problem = file->text ? arena_copy(call.arena, call.err, sizeof *call.err) : file->problem;
    const char *good = bound->manifest->good_acl;
    if (good ? !bind_text(bound, call, good, strlen(good), true) : bound->acl_problem != NULL)
        bound->acl = &all_closed;
    if (bound->manifest->acl_is_absent)
        bound->acl_problem = NULL;
}

bool access_is_admin(const struct bound_project *bound, uid_t user) {
    return user == geteuid() || (bound->acl && ids_contain(bound->acl->admins, user));
}

static bool rule_matches(const struct rule_def *rule, const struct principal *reader) {
    EACH (group, reader->groups)
        if (ids_contain(rule->groups, *group))
            return true;
    return ids_contain(rule->users, reader->user);
}

static const struct grant *first_grant(const struct bound_project *bound, const struct table *table,
                                       const struct principal *reader) {
    for (size_t i = 0; i < bound->acl->rules.len; i++)
        if (bound->rule_grants[i].table == table && rule_matches(&bound->acl->rules.at[i], reader))
            return bound->rule_grants[i].columns.len ? &bound->rule_grants[i] : NULL;
    return NULL;
}

/* Readers with equal grants share a bound project, and cached results. */
static const char *rights_of(struct arena *arena, const struct bound_project *bound, const struct grant **grants) {
    struct buf rights = {.arena = arena};
    for (size_t i = 0; i < bound->def->tables.len; i++)
        buf_printf(&rights, "%zu %s\n%s\n", i,
                   grants[i] ? text_join(arena, column_names(arena, grants[i]->columns), "\n") : "",
                   grants[i] && grants[i]->rows ? print_expr(arena, grants[i]->rows) : "");
    return digest_of(arena, buf_text(&rights));
}

static void release_edition(void *bound) {
    bound_project_release(bound);
}

const struct snapshot *access_restrict(struct arena *arena, const struct snapshot *snapshot,
                                       const struct principal *reader, struct error *err) {
    struct bound_project *bound = snapshot->bound;
    if (!bound->acl || bound->acl->open || access_is_admin(bound, reader->user))
        return snapshot;
    const struct grant **grants = NEW_ARRAY(arena, const struct grant *, bound->def->tables.len);
    for (size_t i = 0; i < bound->def->tables.len; i++)
        grants[i] = first_grant(bound, bound->tables[i], reader);
    struct snapshot *seen = NEW(arena, struct snapshot);
    *seen = (struct snapshot){.generation = snapshot->generation,
                              .revision = snapshot->revision,
                              .coverages = snapshot->coverages,
                              .bound = bound_restricted(bound, rights_of(arena, bound, grants), grants, err)};
    arena_defer(arena, release_edition, seen->bound);
    return seen->bound ? seen : NULL;
}

const struct grant *access_grant(const struct bound_project *bound, const struct table *table) {
    return bound->grants[table->def - bound->def->tables.at];
}

struct inspection {
    const struct bound_project *bound;
    const struct model *model;
};

static bool is_hidden(void *context, const struct expr *expr) {
    const struct inspection *inspection = context;
    if (expr->kind != EXPR_COLUMN)
        return false;
    const struct relation *relation = &inspection->model->relations.at[expr->relation];
    const struct grant *grant = access_grant(inspection->bound, relation->table);
    return !grant || !columns_find(grant->columns, expr->text);
}

bool access_allows(const struct bound_project *bound, const struct model *model, const struct expr *expr) {
    return !expr_find(expr, is_hidden, &(struct inspection){bound, model});
}

/* DuckDB moves no condition past an OFFSET. */
const char *access_scan(struct arena *arena, const struct bound_project *bound, const struct table *table,
                        source_files files) {
    const struct grant *grant = access_grant(bound, table);
    const char *scan = table_scan(arena, table, files, false);
    return grant && !grant->rows
               ? scan
               : arena_printf(arena, "(FROM %s AS %s WHERE %s OFFSET 0)", scan, print_relation(arena, 0),
                              grant ? print_expr(arena, grant->rows) : "false");
}
