/* What mount and serve share. */
#pragma once

#include "cli/command.h"
#include "fs/tree/tree.h"

const char *daemon_find_folder(struct arena *arena, const char *given, const char *role, struct error *err);
/* Opens the workspace and takes its store, while errors still reach the terminal; and so too the listeners, if any are
 * asked for. *server is NULL if none is. */
bool daemon_prepare(struct invocation *invocation, struct tree *tree, struct server **server, struct error *err);
/* Before any thread starts: the signals that stop the daemon, and the one that tells a builder that it was paused. */
void daemon_block_signals(void);
/* In the process that stays: opens the tree's engine and starts serving. Whether it fails or not, daemon_stop()
 * follows. */
bool daemon_start(struct invocation *invocation, struct tree *tree, struct server *server, struct error *err);
void daemon_stop(struct tree *tree, struct server *server);
