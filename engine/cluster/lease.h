/* The store's manifest, and the lease in it. Only the lease's holder changes the manifest, and only from the version
 * that it knows; so whatever a deposed one tries, fails. Clocks decide only when to try for the lease. Any thread may
 * call these. */
#pragma once

#include "engine/cluster/store.h"

#include <jansson.h>

struct candidate {
    const char *node; /* its name, for people */
    const char *id;   /* of its state */
    double lease_seconds;
    bool needs_manifest; /* without one, the store is taken to be away, and is not begun anew */
};

struct lease *lease_new(struct arena *arena, struct store store, struct candidate candidate); /* it lives there */
/* Reads the manifest, or renews the lease. With `runs`, it takes one that is free or has not been renewed in time. */
bool lease_tend(struct lease *lease, bool runs, struct remote_call call);
void lease_release(struct lease *lease); /* if it is held, so that another need not wait */

/* The manifest as it was last seen. The texts are NULL where it has none. */
struct lease_view {
    int64_t serial, epoch; /* the first rises with each change, and the second with each holder */
    const char *builder, *builder_id;
    bool is_mine;
    const char *catalog; /* the name of the export that says what is built */
    json_t *manifest;    /* whole; NULL if there is none */
};
struct lease_view lease_view(struct lease *lease, struct arena *arena); /* it lives there */
int64_t lease_held(struct lease *lease); /* the epoch, if this node has renewed it in time; else 0 */
bool lease_reaches_store(struct lease *lease, struct error *err); /* within the last lease's time */

/* Sets these keys, if the lease is still this node's in that epoch. It takes over `changes`. */
bool lease_amend(struct lease *lease, int64_t epoch, json_t *changes, struct remote_call call);
