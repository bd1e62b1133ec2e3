/* cuboidfs mount: all that can be checked while errors still reach the terminal, then the daemon. */
#include "cli/command.h"

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "fs/mount/mount.h"

#include <mntent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/statfs.h>
#include <unistd.h>

static const char *find_folder(struct arena *arena, const char *given, const char *role, struct error *err) {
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

static bool check_places(struct arena *arena, const char *workspace, const char *mountpoint, const char *state,
                         struct error *err) {
    if (path_below(mountpoint, workspace) || path_below(workspace, mountpoint) ||
        (state && path_below(state, mountpoint))) {
        error_set(err, EINVAL, "the mountpoint %s overlaps the workspace or its store", mountpoint);
        error_hint(err, "a daemon that reaches into its own mount hangs; mount on a folder beside the workspace");
        return false;
    }
    if (access(path_join(arena, workspace, "project.json"), F_OK) == 0) {
        error_set(err, EINVAL, "%s is a project, not a workspace", workspace);
        error_hint(err, "mount the folder that holds it: %s", path_folder(arena, workspace));
        return false;
    }
    if (access("/dev/fuse", R_OK | W_OK) == 0)
        return true;
    error_from_errno(err, "cannot mount without /dev/fuse");
    error_hint(
        err, "install fuse3 and run modprobe fuse; a container needs --device /dev/fuse. cuboidfs query works without");
    return false;
}

/* Opens the store once while errors still reach the terminal. The lock stays open for the daemon's life. */
static bool claim_store(struct invocation *invocation, struct mount *mount, struct error *err) {
    struct arena *arena = invocation->arena;
    struct store_facts store;
    if (!engine_try_open(mount->tree.backing.folder, invocation->options, arena, &store, err))
        return false;
    const char *state = path_resolve(arena, store.path, invocation->options.mountpoint, NULL, err);
    if (!store.is_writable)
        log_line(LOG_WARNING, "%s; answering from what is built", store.why_not.message);
    if (!store.is_writable && !state && err->code == ENOENT)
        state = store.path;
    if (!state)
        return false;
    invocation->options.state = state;
    mount->tree.backing.hidden = path_below(state, mount->tree.backing.folder);
    int lock = open(path_join(arena, state, "daemon.lock"), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (lock < 0)
        return !store.is_writable || errno == ENOSPC || fail_errno(err, "cannot write in %s", state);
    /* One that was just unmounted needs a moment to leave. */
    for (int tries = 0; flock(lock, LOCK_EX | LOCK_NB) != 0; tries++) {
        if (tries == 100) {
            error_set(err, EBUSY, "another daemon is serving from %s", state);
            error_hint(err, "unmount it first, or give this one a store of its own with -o state=DIR");
            return false;
        }
        usleep(20000);
    }
    return true;
}

/* A follower's own catalog must be on its own machine. */
static bool place_follower(struct invocation *invocation, const char *workspace, struct error *err) {
    struct arena *arena = invocation->arena;
    struct engine_options *options = &invocation->options;
    const char *state_home = getenv("XDG_STATE_HOME"), *home = getenv("HOME");
    options->follows = options->follows ? options->follows : path_join(arena, workspace, STORE_FOLDER);
    if (!options->state && (state_home || home))
        options->state = arena_printf(arena, "%s%s/cuboidfs/%.16s", state_home ? state_home : home,
                                      state_home ? "" : "/.local/state", digest_of(arena, options->mountpoint));
    const char *own = options->state ? path_resolve(arena, options->state, NULL, NULL, err) : NULL;
    return (options->state && !text_equal(own ? own : options->state, options->follows)) ||
           fail(err, EINVAL, "a follower needs a folder of its own, on this machine: -o state=DIR");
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

static bool serve(struct invocation *invocation, struct mount *mount, struct error *err) {
    sigset_t stop = mount_stop_signals();
    pthread_sigmask(SIG_BLOCK, &stop, NULL);
    signal(SIGPIPE, SIG_IGN);
    fuse_daemonize(invocation->foreground); /* before any thread starts */
    if (!invocation->foreground)
        log_to_syslog();
    umask(0); /* the kernel has applied the caller's; the store's own folder is private */
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    struct engine *engine = mount->tree.engine = engine_open(mount->tree.backing.folder, invocation->options, err);
    bool ok = engine && engine_start_background(engine, err) && mount_serve(mount, err);
    fuse_session_unmount(mount->session);
    engine_close(engine);
    if (!ok && !invocation->foreground)
        log_error(LOG_ERR, err);
    return ok;
}

int command_mount(struct invocation *invocation) {
    struct arena *arena = invocation->arena;
    struct error err;
    struct mount mount = {.exact_size = invocation->exact_size,
                          .tree.backing.folder = find_folder(arena, invocation->arguments.at[0], "workspace", &err)};
    const char *mountpoint = invocation->options.mountpoint =
        mount.tree.backing.folder ? find_folder(arena, invocation->arguments.at[1], "mountpoint", &err) : NULL;
    if (!mountpoint || !check_vacant(mountpoint, &err) ||
        !check_places(arena, mount.tree.backing.folder, mountpoint, invocation->options.state, &err) ||
        !((mount.tree.backing.root = open(mount.tree.backing.folder, O_PATH | O_DIRECTORY | O_CLOEXEC)) >= 0 ||
          fail_errno(&err, "cannot open %s", mount.tree.backing.folder)))
        return report_failure(&err);
    if (!(mount.session = new_session(invocation, &mount)))
        return report_usage("libfuse refused the options");
    bool ok =
        (!invocation->follower || place_follower(invocation, mount.tree.backing.folder, &err)) &&
        claim_store(invocation, &mount, &err) &&
        (fuse_session_mount(mount.session, mountpoint) == 0 || fail(&err, EIO, "cannot mount on %s", mountpoint)) &&
        serve(invocation, &mount, &err);
    fuse_session_destroy(mount.session);
    close(mount.tree.backing.root);
    return ok ? STATUS_DONE : report_failure(&err);
}
