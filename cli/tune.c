/* cuboidfs tune. */
#include "cli/command.h"

#include "base/file.h"
#include "base/text.h"
#include "engine/api/control.h"

#include <stdio.h>

static bool read_files(struct invocation *invocation, struct tune_order *order, struct error *err) {
    for (size_t i = 1; i < invocation->arguments.len; i++) {
        const char *file = invocation->arguments.at[i];
        struct buf sql = {.arena = invocation->arena};
        if (!file_read(file, SQL_SIZE_LIMIT, &sql, err))
            return false;
        PUSH(invocation->arena, order->files,
             (struct statement_text){.sql = buf_text(&sql), .size = sql.len, .file = file});
    }
    return true;
}

static bool tune_project(struct invocation *invocation, const struct session *session, struct tune_order order) {
    struct tune_outcome outcome;
    struct error err;
    if (!control_tune(session, order, invocation->arena, &outcome, &err)) {
        report_in_project(session, &err);
        return false;
    }
    printf("%s%s: ", outcome.account, session_project(session));
    if (!outcome.has_changes)
        puts("nothing to change");
    else if (order.is_dry_run)
        puts("a dry run; nothing was written");
    else
        printf("written. Next: cuboidfs build '%s'\n", invocation->arguments.at[0]);
    return true;
}

int command_tune(struct invocation *invocation) {
    struct tune_order order = {.is_dry_run = invocation->is_dry_run, .cancel = cancel_on_interrupt()};
    struct target target;
    struct error err;
    if (!read_files(invocation, &order, &err) || !target_open(invocation, invocation->arguments.at[0], &target, &err))
        return report_failure(&err);
    bool ok = true;
    order.model = target.model;
    EACH (session, target.sessions)
        ok &= !cancel_fired(order.cancel) && tune_project(invocation, *session, order);
    engine_close(target.engine);
    return ok ? STATUS_DONE : STATUS_FAILED;
}
