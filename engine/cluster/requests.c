/* Commands on their way to the builder: a file in requests/ for each. */
#include "engine/cluster/node.h"

#include "base/document.h"
#include "base/file.h"
#include "base/text.h"
#include "base/tidy.h"

#include <stdio.h>

bool cluster_request(struct remote_call call, struct cluster *cluster, struct request_to_builder request) {
    struct buf text = {.arena = call.arena};
    tidy_json(&text, json_in_arena(call.arena, json_pack("{so so so}", "project", json_text(request.project), "model",
                                                         json_text(request.model), "lines", json_text(request.lines))));
    return lease_reaches_store(cluster->lease, call.err) &&
           cluster->store.kind->put(call, cluster->store, path_join(call.arena, REQUESTS, unique_name(call.arena)),
                                    cell_of(text.bytes));
}

void cluster_obey(struct cluster *cluster, struct obedience obedience) {
    pthread_mutex_lock(&cluster->obeying);
    cluster->obedience = obedience;
    pthread_mutex_unlock(&cluster->obeying);
}

static bool is_listed(json_t *names, const char *name) {
    for (size_t i = 0; i < json_array_size(names); i++)
        if (text_equal(json_string_value(json_array_get(names, i)), name))
            return true;
    return false;
}

/* Several are remembered, since a sender's retry may put one back. */
static bool claim(struct cluster *cluster, struct remote_call call, json_t *taken, const char *name) {
    enum { MOST_REMEMBERED = 32 };
    json_t *names = json_is_array(taken) ? json_copy(taken) : json_array();
    json_array_append_new(names, json_text(name));
    if (json_array_size(names) > MOST_REMEMBERED)
        json_array_remove(names, 0);
    snprintf(cluster->claimed, sizeof cluster->claimed, "%s", name);
    cluster->claimed_in = replica_epoch(cluster);
    return lease_amend(cluster->lease, cluster->claimed_in, json_pack("{so}", "taken", names), call);
}

/* The manifest names it before it is obeyed or removed, so a deposed builder does neither, and the next not again. */
static bool take(struct cluster *cluster, struct remote_call call, const char *name) {
    json_t *taken = json_object_get(lease_view(cluster->lease, call.arena).manifest, "taken");
    if (is_listed(taken, name) &&
        !(text_equal(cluster->claimed, name) && cluster->claimed_in == replica_epoch(cluster)))
        return cluster->store.kind->remove(call, cluster->store, name);
    const char *text = store_read(call, cluster->store, name);
    struct request_to_builder request;
    if (!text || (!is_listed(taken, name) && !claim(cluster, call, taken, name)))
        return false;
    cluster->claimed[0] = '\0';
    if (json_unpack(json_in_arena(call.arena, json_loads(text, 0, NULL)), "{ss ss ss}", "project", &request.project,
                    "model", &request.model, "lines", &request.lines) == 0)
        cluster->obedience.obey(cluster->obedience.context, request);
    return cluster->store.kind->remove(call, cluster->store, name);
}

static bool take_all(struct cluster *cluster, struct remote_call call) {
    store_entries entries = {0};
    bool ok = store_list_own(call, cluster->store, REQUESTS, &entries);
    EACH (entry, entries)
        ok = ok && take(cluster, call, entry->name);
    return ok;
}

bool requests_take(struct cluster *cluster, struct remote_call call) {
    pthread_mutex_lock(&cluster->obeying);
    bool ok = !cluster->obedience.obey || !replica_epoch(cluster) || take_all(cluster, call);
    pthread_mutex_unlock(&cluster->obeying);
    return ok;
}
