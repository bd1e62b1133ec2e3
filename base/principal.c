#include "base/principal.h"

#include <unistd.h>

bool ids_contain(unix_ids ids, uint32_t id) {
    EACH (each, ids)
        if (*each == id)
            return true;
    return false;
}

struct principal principal_of_process(void) {
    return (struct principal){.user = geteuid()};
}

struct principal principal_copy(struct arena *arena, struct principal principal) {
    struct principal copy = {.user = principal.user};
    EACH (group, principal.groups)
        PUSH(arena, copy.groups, *group);
    return copy;
}
