#include "fs/mount/signals.h"

#include "base/text.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BIT(signal) (UINT64_C(1) << ((signal)-1))

bool thread_wants_to_leave(pid_t thread) {
    static const uint64_t can_wait = BIT(SIGSTOP) | BIT(SIGTSTP) | BIT(SIGTTIN) | BIT(SIGTTOU) | BIT(SIGCONT) |
                                     BIT(SIGCHLD) | BIT(SIGURG) | BIT(SIGWINCH);
    char path[64], line[256];
    snprintf(path, sizeof path, "/proc/%d/status", thread);
    FILE *status = fopen(path, "re");
    if (!status)
        return true;
    uint64_t pending = 0, blocked = 0;
    while (fgets(line, sizeof line, status)) {
        if (text_starts(line, "SigPnd:") || text_starts(line, "ShdPnd:"))
            pending |= strtoull(strchr(line, ':') + 1, NULL, 16);
        else if (text_starts(line, "SigBlk:"))
            blocked = strtoull(strchr(line, ':') + 1, NULL, 16);
    }
    fclose(status);
    return (pending & ~blocked & ~can_wait) != 0;
}
