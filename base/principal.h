/* Who asks. A door says who it is; only the engine decides what they may do. */
#pragma once

#include "base/arena.h"

#include <sys/types.h>

typedef VEC(uint32_t) unix_ids;
bool ids_contain(unix_ids ids, uint32_t id);

#define NO_UNIX_USER ((uid_t)-1)

/* A Unix user; or an account of the server, which goes by names alone and is never the Unix user of its name. */
struct principal {
    uid_t user;
    unix_ids groups; /* may be left out where no rule names a group */

    const char *account; /* or NULL */
    strings account_groups;
    bool is_admin; /* the account is one of every project */

    const char *door; /* for the history; a constant */
};
struct principal principal_of_process(void); /* always an admin */
struct principal principal_copy(struct arena *arena, struct principal principal);
uint64_t principal_number(const struct principal *principal); /* equal for one user or account, and seldom for two */
