/* cuboidfs query. */
#include "cli/command.h"

#include "base/file.h"
#include "base/text.h"

#include <stdio.h>
#include <unistd.h>

#define PLAN_FORMAT "plan.json"

/* A plan is written even for a query that failed. */
static bool write_answer(const struct answer *answer, const char *format, struct error *err) {
    struct spool plan = {0};
    const struct spool *bytes = &plan;
    if (text_equal(format, PLAN_FORMAT))
        answer_write_plan(answer, &plan.pending);
    else
        bytes = answer_bytes(answer, (size_t)answer_format_named(format), err);
    bool ok = bytes && spool_copy_to(bytes, STDOUT_FILENO, err);
    spool_free(&plan);
    if (answer_failure(answer))
        *err = *answer_failure(answer);
    return ok && !answer_failure(answer);
}

static bool ask(struct invocation *invocation, const struct target *target, const char *format, struct error *err) {
    struct buf sql = {.arena = invocation->arena}, notes = sql;
    if (target->sessions.len != 1)
        return fail(err, EINVAL, "%s holds several projects; name the folder of one", invocation->arguments.at[0]);
    if (invocation->arguments.len > 1)
        buf_add(&sql, invocation->arguments.at[1]);
    else if (!fd_read(STDIN_FILENO, "the SQL on standard input", SQL_SIZE_LIMIT, &sql, err))
        return false;
    struct statement_text text = {.sql = buf_text(&sql), .size = sql.len, .model = target->model};
    struct statement *statement = statement_prepare(target->sessions.at[0], invocation->arena, text);
    struct answer *answer = statement_execute(
        statement,
        (struct execution){.parameters = invocation->parameters, .cancel = cancel_on_interrupt(), .format = format});
    bool ok = write_answer(answer, format, err);
    answer_free(answer);
    if (ok)
        statement_write_notes(statement, &notes);
    fputs(buf_text(&notes), stderr);
    return ok;
}

int command_query(struct invocation *invocation) {
    const char *format = invocation->format ? invocation->format : "csv";
    if (answer_format_named(format) < 0 && !text_equal(format, PLAN_FORMAT))
        return report_usage("unknown format \"%s\"", format);
    struct target target;
    struct error err;
    bool ok =
        target_open(invocation, invocation->arguments.at[0], &target, &err) && ask(invocation, &target, format, &err);
    engine_close(target.engine);
    return ok ? STATUS_DONE : report_failure(&err);
}
