/* A connection's settings. Each set of them is immutable, so that a transaction can keep the one to return to. */
#pragma once

#include "base/postgres.h"
#include "engine/api/session.h"

struct settings_set {
    struct arena *arena; /* shared by its references */
    postgres_settings list;
    strings search_path;
    double timeout_seconds; /* of a statement, or 0 */
};

struct settings_set *settings_first(const char *user, bool is_admin, struct session_defaults project);
struct settings_set *settings_retain(struct settings_set *settings);
void settings_release(struct settings_set *settings); /* accepts NULL */

struct verdict {
    const char *state; /* an SQLSTATE, if there is anything to say */
    char message[300];
};
/* A new reference; NULL if it is refused. With a set too, the verdict may warn that the value will not be honoured. */
struct settings_set *settings_change(struct settings_set *settings, const char *name, const char *value,
                                     struct verdict *verdict);
bool setting_is_reported(const char *name); /* the client is told whenever it changes */
