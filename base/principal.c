#include "base/principal.h"

#include <string.h>
#include <unistd.h>
#include <xxhash.h>

bool ids_contain(unix_ids ids, uint32_t id) {
    EACH (each, ids)
        if (*each == id)
            return true;
    return false;
}

struct principal principal_of_process(void) {
    return (struct principal){.user = geteuid(), .door = "cli"};
}

struct principal principal_copy(struct arena *arena, struct principal principal) {
    struct principal copy = {.user = principal.user,
                             .account = arena_text(arena, principal.account),
                             .is_admin = principal.is_admin,
                             .door = principal.door};
    EACH (group, principal.account_groups)
        PUSH(arena, copy.account_groups, arena_text(arena, *group));
    EACH (group, principal.groups)
        PUSH(arena, copy.groups, *group);
    return copy;
}

uint64_t principal_number(const struct principal *principal) {
    return principal->account ? XXH3_64bits(principal->account, strlen(principal->account)) : principal->user;
}
