/* A principal at work on a project. Whatever is asked through a session, the engine holds against the project's rules
 * as they are then. Immutable, so any thread may use it. */
#pragma once

#include "base/cancel.h"
#include "base/principal.h"
#include "base/shown_table.h"
#include "engine/api/engine.h"

struct session;
/* It lives in the arena, and copies the principal. NULL, with ENOENT, if there is no such project. */
struct session *session_open(struct engine *engine, struct arena *arena, const char *project,
                             struct principal principal, struct error *err);
const char *session_project(const struct session *session); /* its name */
const char *session_folder(const struct session *session);
bool session_is_admin(const struct session *session);

struct session_defaults {
    const char *time_zone, *schema; /* the second may be NULL */
};
struct session_defaults session_defaults(const struct session *session, struct arena *arena); /* the project's */
/* Those that it may see, in the arena. This may wait for the tables. */
bool session_tables(const struct session *session, struct arena *arena, const struct cancel *cancel,
                    shown_tables *tables, struct error *err);
