/* cuboidfs import-kylin. */
#include "cli/command.h"

#include "engine/api/control.h"

#include <stdio.h>

int command_import_kylin(struct invocation *invocation) {
    struct arena *arena = invocation->arena;
    struct buf account = {.arena = arena};
    struct error err;
    bool ok = control_import_kylin(invocation->arguments.at[0], absolute_path(arena, invocation->arguments.at[1]),
                                   &account, &err);
    fputs(buf_text(&account), stdout);
    fflush(stdout);
    if (ok)
        printf("Next: cuboidfs check '%s'\n", invocation->arguments.at[1]);
    return ok ? STATUS_DONE : report_failure(&err);
}
