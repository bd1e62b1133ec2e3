/* cuboidfs query. */
#include "cli/command.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "engine/api/outline.h"

#include <stdio.h>
#include <unistd.h>

#define PLAN_FORMAT "plan.json"
#define LOOK_SECONDS 0.2
#define VARYING_SECONDS 1.0 /* between two runs of a query that may change by itself */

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

struct watching {
    const struct target *target;
    struct statement_text text;
    const char *format;
    uint64_t shown; /* a hash of the last result or error */
    bool has_shown;
};

/* A terminal shows one result at a time. Elsewhere they follow one another, with an empty line between. */
static bool show_if_new(struct watching *watching, const struct answer *answer, struct error *err) {
    struct spool own = {0};
    const struct spool *bytes = &own;
    if (text_equal(watching->format, PLAN_FORMAT))
        answer_write_plan(answer, &own.pending);
    else if (!(bytes = answer_bytes(answer, (size_t)answer_format_named(watching->format), err)))
        error_describe(err, &own.pending);
    uint64_t hash = spool_hash(bytes ? bytes : &own);
    bool ok = true;
    if (!watching->has_shown || hash != watching->shown) {
        const char *between = watching->has_shown ? "\n" : "",
                   *before = isatty(STDOUT_FILENO) ? "\033[H\033[2J" : between;
        if (bytes)
            ok = (fd_write(STDOUT_FILENO, before, strlen(before)) || fail_errno(err, "cannot write the result")) &&
                 spool_copy_to(bytes, STDOUT_FILENO, err);
        else
            report_failure(err);
    }
    watching->shown = hash;
    watching->has_shown = true;
    spool_free(&own);
    return ok;
}

static uint64_t version_now(const struct watching *watching) {
    struct arena *arena = arena_new();
    const struct outline *outline =
        outline_take(watching->target->engine, arena, session_project(watching->target->sessions.at[0]));
    uint64_t version = outline ? outline_version_of_sql(outline, watching->text.sql, watching->text.size) : 0;
    arena_free(arena);
    return version;
}

static void print_notes(const struct statement *statement) {
    struct buf notes = {0};
    statement_write_notes(statement, &notes);
    fputs(buf_text(&notes), stderr);
    buf_free(&notes);
}

/* A mistake at the first run ends it. Later ones are told, and may pass. */
static bool watch(struct watching watching, const struct statement *statement, struct execution execution,
                  struct error *err) {
    for (bool ok = true; ok;) {
        uint64_t version = version_now(&watching);
        struct answer *answer = statement_execute(statement, execution);
        const struct error *failure = answer_failure(answer);
        bool varies = answer_varies(answer) || (failure && failure->code != EINVAL);
        if (failure && !watching.has_shown)
            *err = *failure;
        if (!failure && !watching.has_shown)
            print_notes(statement);
        ok =
            cancel_fired(execution.cancel) || ((!failure || watching.has_shown) && show_if_new(&watching, answer, err));
        answer_free(answer);
        for (double due = clock_seconds() + VARYING_SECONDS; ok;) {
            clock_sleep(LOOK_SECONDS);
            if (cancel_fired(execution.cancel))
                return true;
            if (version_now(&watching) != version || (varies && clock_seconds() >= due))
                break;
        }
    }
    return false;
}

static bool ask(struct invocation *invocation, const struct target *target, const char *format, struct error *err) {
    struct buf sql = {.arena = invocation->arena};
    if (target->sessions.len != 1)
        return fail(err, EINVAL, "%s holds several projects; name the folder of one", invocation->arguments.at[0]);
    if (invocation->arguments.len > 1)
        buf_add(&sql, invocation->arguments.at[1]);
    else if (!fd_read(STDIN_FILENO, "the SQL on standard input", SQL_SIZE_LIMIT, &sql, err))
        return false;
    struct statement_text text = {.sql = buf_text(&sql), .size = sql.len, .model = target->model};
    struct statement *statement = statement_prepare(target->sessions.at[0], invocation->arena, text);
    struct execution execution = {
        .parameters = invocation->parameters, .cancel = cancel_on_interrupt(), .format = format};
    if (invocation->watches)
        return watch((struct watching){.target = target, .text = text, .format = format}, statement, execution, err);
    struct answer *answer = statement_execute(statement, execution);
    bool ok = write_answer(answer, format, err);
    answer_free(answer);
    if (ok)
        print_notes(statement);
    return ok;
}

int command_query(struct invocation *invocation) {
    const char *format = invocation->format ? invocation->format : "csv";
    if (answer_format_named(format) < 0 && !text_equal(format, PLAN_FORMAT))
        return report_usage("unknown format \"%s\"", format);
    if (invocation->watches && name_listed(format, "xlsx parquet"))
        return report_usage("--watch needs a format that is text, not %s", format);
    struct target target;
    struct error err;
    bool ok =
        target_open(invocation, invocation->arguments.at[0], &target, &err) && ask(invocation, &target, format, &err);
    engine_close(target.engine);
    return ok ? STATUS_DONE : report_failure(&err);
}
