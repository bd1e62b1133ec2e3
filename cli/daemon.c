#include "cli/daemon.h"

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "engine/api/accounts.h"
#include "fs/mount/mount.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/statfs.h>
#include <unistd.h>

#define FIRST_USER "admin"

const char *daemon_find_folder(struct arena *arena, const char *given, const char *role, struct error *err) {
    char *real = realpath(given, NULL);
    const char *path = arena_text(arena, real);
    free(real);
    struct stat status;
    struct statfs filesystem; /* the kernel may still have a dead mount's attributes, but it caches none of these */
    if (path && statfs(path, &filesystem) == 0 && stat(path, &status) == 0 &&
        (S_ISDIR(status.st_mode) || !(errno = ENOTDIR)))
        return path;
    error_from_errno(err, "cannot use %s as the %s", given, role);
    if (err->code == ENOTCONN || err->code == ECONNABORTED)
        error_hint(err, "a daemon that was killed left its mount here; remove it with: fusermount3 -u %s", given);
    else if (err->code == ENOENT)
        error_hint(err, "make the folder first: mkdir -p %s", given);
    return NULL;
}

const char *workspace_find(struct arena *arena, const char *given, struct error *err) {
    const char *folder = daemon_find_folder(arena, given, "workspace", err);
    if (!folder || access(path_join(arena, folder, "project.json"), F_OK) != 0)
        return folder;
    error_set(err, EINVAL, "%s is a project, not a workspace", folder);
    error_hint(err, "give the folder that holds it: %s", path_folder(arena, folder));
    return NULL;
}

/* Opens the store once while errors still reach the terminal. The lock stays open for the daemon's life. */
static bool claim_store(struct invocation *invocation, struct backing *backing, struct error *err) {
    struct arena *arena = invocation->arena;
    struct store_facts store;
    if (!engine_try_open(backing->folder, invocation->options, arena, &store, err))
        return false;
    const char *state = path_resolve(arena, store.path, invocation->options.mountpoint, NULL, err);
    if (!store.is_writable)
        log_line(LOG_WARNING, "%s; answering from what is built", store.why_not.message);
    if (!store.is_writable && !state && err->code == ENOENT)
        state = store.path;
    if (!state)
        return false;
    invocation->options.state = state;
    backing->hidden = path_below(state, backing->folder);
    int lock = open(path_join(arena, state, "daemon.lock"), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (lock < 0)
        return !store.is_writable || errno == ENOSPC || fail_errno(err, "cannot write in %s", state);
    /* One that was just unmounted needs a moment to leave. */
    for (int tries = 0; flock(lock, LOCK_EX | LOCK_NB) != 0; tries++) {
        if (tries == 100) {
            error_set(err, EBUSY, "another daemon is serving from %s", state);
            error_hint(err, "stop or unmount it first, or give this one a store of its own with -o state=DIR");
            return false;
        }
        usleep(20000);
    }
    return true;
}

/* A node's own catalog must be on its own machine. */
static bool place_state(struct invocation *invocation, const char *workspace, struct error *err) {
    struct arena *arena = invocation->arena;
    struct engine_options *options = &invocation->options;
    const char *state_home = getenv("XDG_STATE_HOME"), *home = getenv("HOME"),
               *owner = options->mountpoint ? options->mountpoint : workspace;
    if (options->cluster.store)
        owner = CONCAT(arena, owner, "\n", options->cluster.store, "\n",
                       options->cluster.node ? options->cluster.node : "");
    else if (!options->follows)
        options->follows = path_join(arena, workspace, STORE_FOLDER);
    if (!options->state && (state_home || home))
        options->state = arena_printf(arena, "%s%s/cuboidfs/%.16s", state_home ? state_home : home,
                                      state_home ? "" : "/.local/state", digest_of(arena, owner));
    const char *own = options->state ? path_resolve(arena, options->state, NULL, NULL, err) : NULL;
    return (options->state && !text_equal(own ? own : options->state, options->follows)) ||
           fail(err, EINVAL, "a %s needs a folder of its own, on this machine: -o state=DIR",
                invocation->follower ? "follower" : "node");
}

/* A daemon that reaches into its own mount hangs. */
static bool check_store(struct invocation *invocation, struct error *err) {
    const char *store = invocation->options.cluster.store;
    return !store || *store != '/' ||
           path_resolve(invocation->arena, store, invocation->options.mountpoint, NULL, err) || err->code != EDEADLK;
}

static bool open_server(struct invocation *invocation, const char *workspace, struct server **server,
                        struct error *err) {
    struct server_options *options = &invocation->server;
    const char *password;
    options->users = users_path(invocation, workspace);
    if (!(*server = server_open(*options, err)) ||
        !accounts_add_first(invocation->arena, options->users, FIRST_USER, &password, err))
        return false;
    if (password)
        printf("There were no users, so " FIRST_USER " was added. Its password is shown only now: %s\n", password);
    printf("%s", server_describe(*server));
    fflush(stdout);
    return true;
}

void daemon_block_signals(void) {
    sigset_t signals = mount_stop_signals();
    sigaddset(&signals, SIGCONT);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
}

bool daemon_prepare(struct invocation *invocation, struct tree *tree, struct server **server, struct error *err) {
    struct backing *backing = &tree->backing;
    *server = NULL;
    return ((backing->root = open(backing->folder, O_PATH | O_DIRECTORY | O_CLOEXEC)) >= 0 ||
            fail_errno(err, "cannot open %s", backing->folder)) &&
           (!(invocation->follower || invocation->elects) || place_state(invocation, backing->folder, err)) &&
           check_store(invocation, err) && claim_store(invocation, backing, err) &&
           (!(invocation->server.postgres || invocation->server.http) ||
            open_server(invocation, backing->folder, server, err));
}

bool daemon_start(struct invocation *invocation, struct tree *tree, struct server *server, struct error *err) {
    struct rlimit files;
    signal(SIGPIPE, SIG_IGN);
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    return (tree->engine = engine_open(tree->backing.folder, invocation->options, err)) &&
           engine_start_background(tree->engine, err) && (!server || server_start(server, tree, err));
}

void daemon_stop(struct tree *tree, struct server *server) {
    server_close(server);
    engine_close(tree->engine);
    if (tree->backing.root >= 0)
        close(tree->backing.root);
}
