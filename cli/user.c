/* cuboidfs user. */
#include "cli/command.h"

#include "base/file.h"
#include "base/text.h"
#include "engine/api/accounts.h"

#include <stdio.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

static const char *read_line(struct arena *arena) {
    char line[LONGEST_PASSWORD + sizeof "x\r\n"] = "";
    return fgets(line, sizeof line, stdin) ? arena_slice(arena, line, strcspn(line, "\r\n")) : "";
}

static const char *read_unseen(struct arena *arena, const char *prompt) {
    struct termios before, quiet;
    tcgetattr(STDIN_FILENO, &before);
    quiet = before;
    quiet.c_lflag = (quiet.c_lflag & ~(tcflag_t)ECHO) | ECHONL;
    tcsetattr(STDIN_FILENO, TCSANOW, &quiet);
    fputs(prompt, stderr);
    const char *line = read_line(arena);
    tcsetattr(STDIN_FILENO, TCSANOW, &before);
    return line;
}

static bool add(struct invocation *invocation, const char *path, const char *name, struct error *err) {
    struct arena *arena = invocation->arena;
    struct account account = {.name = name, .groups = invocation->groups, .is_admin = invocation->is_admin};
    bool is_typed = isatty(STDIN_FILENO), existed;
    const char *password = is_typed ? read_unseen(arena, "Password: ") : read_line(arena);
    if (is_typed && !text_equal(password, read_unseen(arena, "Again: ")))
        return fail(err, EINVAL, "the two passwords differ");
    if (!accounts_add(path, account, password, &existed, err))
        return false;
    printf("%s %s\n", existed ? "Changed" : "Added", name);
    return true;
}

static bool list(struct arena *arena, const char *path, struct error *err) {
    accounts all;
    if (!accounts_list(arena, path, &all, err))
        return false;
    EACH (account, all)
        printf("%s\t%s\t%s\n", account->name, account->is_admin ? "admin" : "user",
               text_join(arena, account->groups, ","));
    return true;
}

const char *users_path(const struct invocation *invocation, const char *workspace) {
    return invocation->options.users ? invocation->options.users : path_join(invocation->arena, workspace, USERS_FILE);
}

int command_user(struct invocation *invocation) {
    struct error err;
    const char *verb = invocation->arguments.at[0],
               *name = invocation->arguments.len > 2 ? invocation->arguments.at[2] : NULL;
    bool has_flags = invocation->groups.len || invocation->is_admin, adds = text_equal(verb, "add") && name,
         removes = text_equal(verb, "remove") && name && !has_flags,
         lists = text_equal(verb, "list") && !name && !has_flags, ok;
    if (!adds && !removes && !lists)
        return report_usage("usage: cuboidfs user add WORKSPACE NAME [--group G]... [--admin], user remove WORKSPACE "
                            "NAME, or user list WORKSPACE");
    const char *workspace = workspace_find(invocation->arena, invocation->arguments.at[1], &err);
    if (!workspace)
        return report_failure(&err);
    const char *path = users_path(invocation, workspace);
    if (adds)
        ok = add(invocation, path, name, &err);
    else if (removes)
        ok = accounts_remove(path, name, &err);
    else
        ok = list(invocation->arena, path, &err);
    return ok ? STATUS_DONE : report_failure(&err);
}
