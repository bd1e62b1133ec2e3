/* Who asks. A door says who it is; only the engine decides what they may do. */
#pragma once

#include "base/arena.h"

#include <sys/types.h>

typedef VEC(uint32_t) unix_ids;
bool ids_contain(unix_ids ids, uint32_t id);

struct principal {
    uid_t user;
    unix_ids groups; /* may be left out where no rule names a group */
};
struct principal principal_of_process(void); /* always an admin */
struct principal principal_copy(struct arena *arena, struct principal principal);
