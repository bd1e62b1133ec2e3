/* What Spark's executors run: a task in JSON on standard input, and its result on standard output. */
#include "cli/command.h"

#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

int command_task(struct invocation *invocation) {
    struct error err;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (engine_run_task(STDIN_FILENO, STDOUT_FILENO, &err))
        return STATUS_DONE;
    return err.code == EBADMSG ? report_usage("task is for Spark's executors") : report_failure(&err);
}
