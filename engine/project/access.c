#include "engine/project/access.h"

#include "base/text.h"
#include "engine/project/bindings.h"
#include "engine/sql/print.h"

#include <unistd.h>

bool access_has_rules(const struct bound_project *bound) {
    return bound->rules.def && !bound->rules.def->open;
}

bool access_is_owner(const struct principal *reader) {
    return reader->account ? reader->is_admin : reader->user == geteuid();
}

static bool is_among(const struct principal *reader, struct people people) {
    return reader->account ? texts_contain(people.names, reader->account) : ids_contain(people.ids, reader->user);
}

bool access_is_admin(const struct bound_project *bound, const struct principal *reader) {
    return access_is_owner(reader) || (bound->rules.def && is_among(reader, bound->rules.def->admins));
}

bool access_sees_all(const struct bound_project *bound, const struct principal *reader) {
    return !access_has_rules(bound) || access_is_admin(bound, reader);
}

static bool rule_matches(const struct rule_def *rule, const struct principal *reader) {
    EACH (group, reader->groups)
        if (ids_contain(rule->groups.ids, *group))
            return true;
    EACH (group, reader->account_groups)
        if (texts_contain(rule->groups.names, *group))
            return true;
    return is_among(reader, rule->users);
}

static const struct grant *first_grant(const struct bound_project *bound, const struct table_def *table,
                                       const struct principal *reader) {
    for (size_t i = 0; i < bound->rules.def->rules.len; i++)
        if (bound->rules.grants[i].table == table && rule_matches(&bound->rules.def->rules.at[i], reader))
            return bound->rules.grants[i].columns.len ? &bound->rules.grants[i] : NULL;
    return NULL;
}

/* Readers with equal grants share instances, and cached results. */
static const char *rights_of(struct arena *arena, const struct grant **grants, size_t count) {
    struct buf rights = {.arena = arena};
    for (size_t i = 0; i < count; i++)
        buf_printf(&rights, "%zu %s\n%s\n", i,
                   grants[i] ? text_join(arena, column_names(arena, grants[i]->columns), "\n") : "",
                   grants[i] && grants[i]->rows ? print_expr(arena, grants[i]->rows) : "");
    return digest_of(arena, buf_text(&rights));
}

const struct snapshot *access_restrict(struct arena *arena, const struct snapshot *snapshot,
                                       const struct principal *reader, struct error *err) {
    const struct bound_project *whole = snapshot->bound;
    if (access_sees_all(whole, reader))
        return snapshot;
    struct bound_project *bound = arena_copy(arena, whole, sizeof *whole);
    bound->whole = whole;
    bound->grants = NEW_ARRAY(arena, const struct grant *, bound->def->tables.len);
    for (size_t i = 0; i < bound->def->tables.len; i++)
        bound->grants[i] = first_grant(whole, bound->tables[i]->def, reader);
    bound->view_grants = NEW_ARRAY(arena, const struct grant *, bound->def->views.len);
    for (size_t i = 0; i < bound->def->views.len; i++)
        bound->view_grants[i] = first_grant(whole, &bound->def->views.at[i], reader);
    bound->rights = CONCAT(arena, rights_of(arena, bound->grants, bound->def->tables.len),
                           rights_of(arena, bound->view_grants, bound->def->views.len));
    const struct instances *instances = bindings_restrict(snapshot->bindings, bound, arena, err);
    if (!instances)
        return NULL;
    bound_use_instances(bound, arena, instances);
    struct snapshot *seen = arena_copy(arena, snapshot, sizeof *snapshot);
    seen->bound = bound;
    return seen;
}
