#include "cli/command.h"

#include "base/file.h"
#include "base/text.h"
#include "engine/sql/guard.h"

#include <string.h>
#include <unistd.h>

static bool write_answer(struct answer *answer, const struct format *format, struct error *err) {
    struct spool plan = {0};
    if (!format)
        answer_write_plan(answer, &plan.pending);
    const struct spool *bytes = format ? outcome_bytes(answer->outcome, format, err) : &plan;
    bool ok = bytes && spool_copy_to(bytes, STDOUT_FILENO, err);
    spool_free(&plan);
    if (answer->outcome->failure)
        *err = *answer->outcome->failure;
    return ok && !answer->outcome->failure;
}

static bool ask(struct invocation *invocation, const struct target *target, const struct format *format,
                struct error *err) {
    struct buf sql = {.arena = invocation->arena};
    if (target->projects.len != 1)
        return fail(err, EINVAL, "%s holds several projects; name the folder of one", invocation->arguments.at[0]);
    if (invocation->arguments.len > 1)
        buf_add(&sql, invocation->arguments.at[1]);
    else if (!fd_read(STDIN_FILENO, "the SQL on standard input", SQL_SIZE_LIMIT, &sql, err))
        return false;
    struct query_request request = {target->projects.at[0], target->model, NULL, buf_text(&sql), sql.len, NULL, format,
                                    cancel_on_interrupt()};
    struct answer *answer = engine_ask(target->engine, &request);
    bool ok = write_answer(answer, format, err);
    answer_free(answer);
    struct snapshot *snapshot = ok ? project_snapshot(request.project, ALL_TABLES, NULL, err) : NULL;
    if (snapshot)
        print_notes(snapshot->bound);
    snapshot_release(snapshot);
    return ok;
}

int command_query(struct invocation *invocation) {
    const struct format *format = format_named(invocation->format ? invocation->format : "csv");
    if (!format && !text_equal(invocation->format, "plan.json"))
        return report_usage("unknown format \"%s\"", invocation->format);
    struct target target;
    struct error err;
    bool ok =
        target_open(invocation, invocation->arguments.at[0], &target, &err) && ask(invocation, &target, format, &err);
    engine_close(target.engine);
    return ok ? STATUS_DONE : report_failure(&err);
}
