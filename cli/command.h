/* The command line. Each command returns its exit status. */
#pragma once

#include "base/cancel.h"
#include "engine/api/statement.h"
#include "server/server.h"

enum { STATUS_DONE, STATUS_FAILED, STATUS_USAGE };

struct invocation {
    struct arena *arena;
    strings arguments;
    struct engine_options options;
    struct server_options server;
    strings fuse_options, groups;
    const char *format, *spark;
    parameter_list parameters;
    bool foreground, exact_size, follower, elects, is_dry_run, is_admin, watches;
};

int command_mount(struct invocation *invocation);
int command_serve(struct invocation *invocation);
int command_user(struct invocation *invocation);
int command_import_kylin(struct invocation *invocation);
int command_build(struct invocation *invocation);
int command_query(struct invocation *invocation);
int command_task(struct invocation *invocation);
int command_init(struct invocation *invocation);
int command_tune(struct invocation *invocation);
int command_check(struct invocation *invocation);

/* cluster_options.c. The last is for when all options have been read. */
bool cluster_takes_option(const char *option);
int cluster_read_option(struct invocation *invocation, const char *option);
int cluster_settle_options(struct invocation *invocation, bool builds);

int report_failure(const struct error *err); /* prints it, and returns STATUS_FAILED */
void report_in_project(const struct session *session,
                       const struct error *err); /* its file is named from the workspace */
int report_usage(const char *format, ...) PRINTF_LIKE(1, 2);
const char *absolute_path(struct arena *arena, const char *path);
const char *workspace_find(struct arena *arena, const char *given,
                           struct error *err); /* its real path; a project is refused */
const char *users_path(const struct invocation *invocation, const char *workspace);
/* Fires on the first Ctrl-C; the second one kills. */
const struct cancel *cancel_on_interrupt(void);

/* What a PATH argument means: a workspace, one of its projects, or one of their models. */
struct target {
    struct engine *engine;                /* the caller closes it */
    VEC(const struct session *) sessions; /* of this process's user, on each project */
    const char *model;                    /* or NULL for all */
};
bool target_open(struct invocation *invocation, const char *path, struct target *target, struct error *err);
