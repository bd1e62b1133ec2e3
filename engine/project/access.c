#include "engine/project/access.h"

#include "base/log.h"
#include "base/text.h"
#include "engine/sql/print.h"
#include "meta/exchange.h"

#include <string.h>
#include <unistd.h>

static bool bind_rule(const struct edition *edition, struct db_call call, const struct rule_def *rule,
                      struct grant *grant) {
    struct arena *arena = call.arena;
    const char *dot = strchr(rule->table, '.');
    const struct table *table =
        edition_table(edition, dot ? arena_slice(arena, rule->table, (size_t)(dot - rule->table)) : NULL,
                      dot ? dot + 1 : rule->table);
    *grant = (struct grant){.table = table};
    if (!table) {
        strings known = {0};
        EACH (def, edition->def->tables)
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

static bool bind_text(struct edition *edition, struct db_call call, const char *text, size_t size, bool lenient) {
    const struct acl_def *acl = acl_def_parse(call.arena, text, size, lenient, call.err);
    struct grant *grants = acl ? NEW_ARRAY(call.arena, struct grant, acl->rules.len) : NULL;
    for (size_t i = 0; acl && i < acl->rules.len; i++) {
        if (!bind_rule(edition, call, &acl->rules.at[i], &grants[i])) {
            error_prefix(call.err, "rules[%zu]", i);
            error_in_file(call.err, "acl.json");
            return false;
        }
    }
    edition->acl = acl;
    edition->rule_grants = grants;
    return acl;
}

void access_bind(struct edition *edition, struct db_call call, const char *builders_store, const char *project) {
    static const struct acl_def all_closed = {0};
    const struct definition *file = &edition->look->acl;
    if (file->text && bind_text(edition, call, file->text, file->size, false)) {
        struct error err;
        if (!exchange_remember_rules((struct rules_key){builders_store, project, edition->look->identity}, file->text,
                                     &err))
            log_error(LOG_WARNING, &err);
        return;
    }
    edition->acl_problem = file->text ? arena_copy(call.arena, call.err, sizeof *call.err) : file->problem;
    const char *good = edition->look->good_acl;
    if (good ? !bind_text(edition, call, good, strlen(good), true) : edition->acl_problem != NULL)
        edition->acl = &all_closed;
    if (edition->look->acl_is_absent)
        edition->acl_problem = NULL;
}

bool access_is_admin(const struct edition *edition, uid_t user) {
    return user == geteuid() || (edition->acl && ids_contain(edition->acl->admins, user));
}

static bool rule_matches(const struct rule_def *rule, const struct reader_id *reader) {
    EACH (group, reader->groups)
        if (ids_contain(rule->groups, *group))
            return true;
    return ids_contain(rule->users, reader->user);
}

static const struct grant *first_grant(const struct edition *edition, const struct table *table,
                                       const struct reader_id *reader) {
    for (size_t i = 0; i < edition->acl->rules.len; i++)
        if (edition->rule_grants[i].table == table && rule_matches(&edition->acl->rules.at[i], reader))
            return edition->rule_grants[i].columns.len ? &edition->rule_grants[i] : NULL;
    return NULL;
}

/* Readers with equal grants share an edition, and cached results. */
static const char *rights_of(struct arena *arena, const struct edition *edition, const struct grant **grants) {
    struct buf rights = {.arena = arena};
    for (size_t i = 0; i < edition->def->tables.len; i++)
        buf_printf(&rights, "%zu %s\n%s\n", i,
                   grants[i] ? text_join(arena, column_names(arena, grants[i]->columns), "\n") : "",
                   grants[i] && grants[i]->rows ? print_expr(arena, grants[i]->rows) : "");
    return digest_of(arena, buf_text(&rights));
}

static void release_edition(void *edition) {
    edition_release(edition);
}

const struct snapshot *access_restrict(struct arena *arena, const struct snapshot *snapshot,
                                       const struct reader_id *reader, struct error *err) {
    struct edition *edition = snapshot->edition;
    if (!edition->acl || edition->acl->open || access_is_admin(edition, reader->user))
        return snapshot;
    const struct grant **grants = NEW_ARRAY(arena, const struct grant *, edition->def->tables.len);
    for (size_t i = 0; i < edition->def->tables.len; i++)
        grants[i] = first_grant(edition, edition->tables[i], reader);
    struct snapshot *seen = NEW(arena, struct snapshot);
    *seen = (struct snapshot){.generation = snapshot->generation,
                              .revision = snapshot->revision,
                              .stores = snapshot->stores,
                              .edition = edition_restricted(edition, rights_of(arena, edition, grants), grants, err)};
    arena_defer(arena, release_edition, seen->edition);
    return seen->edition ? seen : NULL;
}

const struct grant *access_grant(const struct edition *edition, const struct table *table) {
    return edition->grants[table->def - edition->def->tables.at];
}

struct inspection {
    const struct edition *edition;
    const struct model *model;
};

static bool is_hidden(void *context, const struct expr *expr) {
    const struct inspection *inspection = context;
    if (expr->kind != EXPR_COLUMN)
        return false;
    const struct relation *relation = &inspection->model->relations.at[expr->relation];
    const struct grant *grant = access_grant(inspection->edition, relation->table);
    return !grant || !columns_find(grant->columns, expr->text);
}

bool access_allows(const struct edition *edition, const struct model *model, const struct expr *expr) {
    return !expr_find(expr, is_hidden, &(struct inspection){edition, model});
}

/* DuckDB moves no condition past an OFFSET. */
const char *access_scan(struct arena *arena, const struct edition *edition, const struct table *table,
                        source_files files) {
    const struct grant *grant = access_grant(edition, table);
    const char *scan = table_scan(arena, table, files, false);
    return grant && !grant->rows
               ? scan
               : arena_printf(arena, "(FROM %s AS %s WHERE %s OFFSET 0)", scan, print_relation(arena, 0),
                              grant ? print_expr(arena, grant->rows) : "false");
}
