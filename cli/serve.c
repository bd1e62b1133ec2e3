/* cuboidfs serve: the daemon without a mount. */
#include "cli/daemon.h"

#include "fs/mount/mount.h"

int command_serve(struct invocation *invocation) {
    struct server_options *options = &invocation->server;
    struct error err;
    struct server *server;
    struct tree tree = {.backing.folder = workspace_find(invocation->arena, invocation->arguments.at[0], &err)};
    sigset_t stop = mount_stop_signals();
    if (!tree.backing.folder)
        return report_failure(&err);
    if (!options->postgres && !options->http) {
        options->postgres = "5433";
        options->http = "7070";
    }
    daemon_block_signals();
    bool ok = daemon_prepare(invocation, &tree, &server, &err) && daemon_start(invocation, &tree, server, &err);
    if (ok)
        sigwait(&stop, &(int){0});
    daemon_stop(&tree, server);
    return ok ? STATUS_DONE : report_failure(&err);
}
