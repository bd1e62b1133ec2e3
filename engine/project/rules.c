#include "engine/project/rules.h"

#include "base/log.h"
#include "base/text.h"
#include "meta/exchange.h"

#include <string.h>

/* For a view, one with its columns and no files. */
static const struct table *table_of(struct arena *arena, struct ruled ruled, const struct table_def *def) {
    const struct project_def *project = ruled.sources.project;
    if (!def->is_view)
        return ruled.sources.tables[def - project->tables.at];
    struct table table = {.def = def, .columns = ruled.views[def - project->views.at].columns};
    return arena_copy(arena, &table, sizeof table);
}

static bool bind_rule(struct ruled ruled, struct db_call call, const struct rule_def *rule, struct grant *grant) {
    struct arena *arena = call.arena;
    struct model_sources sources = ruled.sources;
    *grant = (struct grant){.table = project_def_find_key(arena, sources.project, rule->table)};
    if (!grant->table) {
        strings known = {0};
        EACH (def, sources.project->tables)
            PUSH(arena, known, def->key);
        error_set(call.err, EINVAL, "project.json has no table \"%s\"", rule->table);
        error_suggest(call.err, rule->table, known.at, known.len);
        return false;
    }
    const struct table *table = table_of(arena, ruled, grant->table);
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

static bool bind_acl(struct db_call call, struct ruled ruled, const struct acl_def *acl, struct rules *rules) {
    if (!acl)
        return false;
    struct grant *grants = NEW_ARRAY(call.arena, struct grant, acl->rules.len);
    for (size_t i = 0; i < acl->rules.len; i++) {
        if (!bind_rule(ruled, call, &acl->rules.at[i], &grants[i])) {
            error_prefix(call.err, "rules[%zu]", i);
            error_in_file(call.err, "acl.json");
            return false;
        }
    }
    rules->def = acl;
    rules->grants = grants;
    return true;
}

struct rules rules_bind(struct db_call call, const struct manifest *manifest, struct ruled ruled,
                        const char *builders_store, const char *project) {
    const struct definition *file = &manifest->acl;
    const char *good = manifest->good_acl;
    struct rules rules = {0};
    if (file->text &&
        bind_acl(call, ruled, acl_def_parse(call.arena, file->text, file->size, &manifest->accounts, call.err),
                 &rules)) {
        struct rules_key key = {.builders_store = builders_store, .project = project, .folder = manifest->identity};
        if (!exchange_remember_rules(key, file->text, call.err))
            log_error(LOG_WARNING, call.err);
        return rules;
    }
    struct error *problem = file->text ? arena_copy(call.arena, call.err, sizeof *call.err) : file->problem;
    const struct acl_def *last = good ? acl_def_parse(call.arena, good, strlen(good), NULL, call.err) : NULL;
    if (!bind_acl(call, ruled, last, &rules) && (good || problem)) {
        struct acl_def *closed = NEW(call.arena, struct acl_def);
        if (last) /* who must be able to mend them */
            closed->admins = last->admins;
        rules.def = closed;
    }
    rules.problem = manifest->acl_is_absent ? NULL : problem;
    return rules;
}
