/* acl.json as written, with its users and groups as numbers. */
#pragma once

#include "base/principal.h"
#include "meta/project_def.h"

struct rule_def {
    unix_ids users, groups;
    const char *table, *rows; /* rows is NULL for all */
    strings hidden_columns;
};

struct acl_def {
    bool open, names_groups;
    unix_ids admins;
    VEC(struct rule_def) rules;
};

/* With `lenient`, a name that is no user or group matches nobody: rules that were good outlast an account. */
struct acl_def *acl_def_parse(struct arena *arena, const char *text, size_t size, bool lenient, struct error *err);
