/* cuboidfs mount: all that can be checked while errors still reach the terminal, then the daemon. */
#include "cli/daemon.h"

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "fs/mount/mount.h"

#include <fcntl.h>
#include <mntent.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define MOST_WARMING_SECONDS 2.0

static bool check_vacant(const char *mountpoint, struct error *err) {
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    bool taken = false;
    for (const struct mntent *entry; mounts && (entry = getmntent(mounts));)
        taken |= text_equal(entry->mnt_dir, mountpoint) && text_equal(entry->mnt_type, "fuse.cuboidfs");
    if (mounts)
        endmntent(mounts);
    if (taken) {
        error_set(err, EBUSY, "another daemon is serving on %s", mountpoint);
        error_hint(err, "unmount it first: fusermount3 -u %s", mountpoint);
    }
    return !taken;
}

static bool check_places(const char *workspace, const char *mountpoint, struct engine_options options,
                         struct error *err) {
    if (path_below(mountpoint, workspace) || path_below(workspace, mountpoint) ||
        (options.state && path_below(options.state, mountpoint)) ||
        (options.users && path_below(options.users, mountpoint))) {
        error_set(err, EINVAL, "the mountpoint %s overlaps the workspace or its store", mountpoint);
        error_hint(err, "a daemon that reaches into its own mount hangs; mount on a folder beside the workspace");
        return false;
    }
    if (access("/dev/fuse", R_OK | W_OK) == 0)
        return true;
    error_from_errno(err, "cannot mount without /dev/fuse");
    error_hint(
        err, "install fuse3 and run modprobe fuse; a container needs --device /dev/fuse. cuboidfs query works without");
    return false;
}

static struct fuse_session *new_session(struct invocation *invocation, struct mount *mount) {
    struct fuse_args args = FUSE_ARGS_INIT(0, NULL);
    char *options = NULL;
    fuse_opt_add_opt(&options, "subtype=cuboidfs");
    fuse_opt_add_opt_escaped(&options, arena_printf(invocation->arena, "fsname=%s", mount->tree.backing.folder));
    EACH (option, invocation->fuse_options) {
        fuse_opt_add_opt(&options, *option);
        invocation->options.shared |= text_equal(*option, "allow_other");
        if (name_listed(*option, "allow_other allow_root")) /* or others would act with the daemon's rights */
            fuse_opt_add_opt(&options, "default_permissions");
    }
    fuse_opt_add_arg(&args, "cuboidfs");
    fuse_opt_add_arg(&args, "-o");
    fuse_opt_add_arg(&args, options);
    struct fuse_session *session = fuse_session_new(&args, &mount_operations, sizeof mount_operations, mount);
    fuse_opt_free_args(&args);
    free(options);
    return session;
}

/* Only the child returns. The parent ends when that calls leave_terminal(), or with its status. */
static bool fork_daemon(int *ready, struct error *err) {
    int ends[2], status;
    fflush(NULL);
    pid_t child = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (child < 0)
        return fail_errno(err, "cannot start the daemon");
    close(ends[child != 0]);
    *ready = ends[1];
    if (!child)
        return true;
    if (read(ends[0], &(char){0}, 1) == 1)
        _exit(STATUS_DONE);
    _exit(waitpid(child, &status, 0) == child && WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_FAILURE);
}

static void leave_terminal(int ready) {
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    setsid();
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        dup2(nothing, fd);
    if (nothing > STDERR_FILENO)
        close(nothing);
    fd_write(ready, "", 1);
    close(ready);
}

/* The mount appears once the engine is warm, so that nobody's first read waits for it. */
static bool serve(struct invocation *invocation, struct mount *mount, struct server *server, struct error *err) {
    const char *mountpoint = invocation->options.mountpoint;
    int ready = -1;
    if (!invocation->foreground && !fork_daemon(&ready, err)) /* before any thread starts */
        return false;
    daemon_block_signals();
    fuse_daemonize(true); /* only leaves the working folder */
    if (!invocation->foreground)
        log_to_syslog();
    umask(0); /* the kernel has applied the caller's; the store's own folder is private */
    if (!daemon_start(invocation, &mount->tree, server, err))
        return false;
    engine_await_warmth(mount->tree.engine, MOST_WARMING_SECONDS);
    if (fuse_session_mount(mount->session, mountpoint) != 0)
        return fail(err, EIO, "cannot mount on %s", mountpoint);
    if (!invocation->foreground)
        leave_terminal(ready);
    bool ok = mount_serve(mount, err);
    fuse_session_unmount(mount->session);
    if (!ok && !invocation->foreground)
        log_error(LOG_ERR, err);
    return ok;
}

int command_mount(struct invocation *invocation) {
    struct arena *arena = invocation->arena;
    struct error err;
    struct server *server;
    struct mount mount = {.exact_size = invocation->exact_size,
                          .tree.backing.folder = workspace_find(arena, invocation->arguments.at[0], &err)};
    const char *mountpoint = invocation->options.mountpoint =
        mount.tree.backing.folder ? daemon_find_folder(arena, invocation->arguments.at[1], "mountpoint", &err) : NULL;
    if (!mountpoint || !check_vacant(mountpoint, &err) ||
        !check_places(mount.tree.backing.folder, mountpoint, invocation->options, &err))
        return report_failure(&err);
    if (!(mount.session = new_session(invocation, &mount)))
        return report_usage("libfuse refused the options");
    bool ok = daemon_prepare(invocation, &mount.tree, &server, &err) && serve(invocation, &mount, server, &err);
    daemon_stop(&mount.tree, server);
    fuse_session_destroy(mount.session);
    return ok ? STATUS_DONE : report_failure(&err);
}
