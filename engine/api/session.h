/* A principal at work on a project. Whatever is asked through a session, the engine holds against the project's rules
 * as they are then. Immutable, so any thread may use it. */
#pragma once

#include "base/principal.h"
#include "engine/api/engine.h"

struct session;
/* It lives in the arena, and copies the principal. NULL, with ENOENT, if there is no such project. */
struct session *session_open(struct engine *engine, struct arena *arena, const char *project,
                             struct principal principal, struct error *err);
const char *session_project(const struct session *session); /* its name */
const char *session_folder(const struct session *session);
