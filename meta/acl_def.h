/* acl.json as written, with its Unix users and groups as numbers. */
#pragma once

#include "base/principal.h"
#include "meta/project_def.h"

/* Users or groups. A name stands for the machine's and for the server's. */
struct people {
    unix_ids ids;
    strings names;
};

struct rule_def {
    struct people users, groups;
    const char *table, *rows; /* rows is NULL for all */
    strings hidden_columns;
};

struct acl_def {
    bool open, names_groups;
    struct people admins;
    VEC(struct rule_def) rules;
};

/* The names in users.json. */
struct known_names {
    strings users, groups;
};

/* A name must be the machine's or a known one. Without `known` any will do: rules that were good outlast an account. */
struct acl_def *acl_def_parse(struct arena *arena, const char *text, size_t size, const struct known_names *known,
                              struct error *err);
