/* A daemon's threads that keep its projects up with their files, so that a query seldom has to; and, on a follower,
 * with the builder. */
#pragma once

#include "engine/project/workspace.h"

#define REFRESH_SECONDS 0.25
#define FOLLOW_SECONDS 1.0

struct refresher;
struct refresher *refresher_start(struct workspace *workspace, struct error *err);
void refresher_stop(struct refresher *refresher); /* cancels what it is reading; accepts NULL */
