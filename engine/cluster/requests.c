/* Commands on their way to the builder: a file in requests/ for each. */
#include "engine/cluster/node.h"

#include "base/document.h"
#include "base/file.h"
#include "base/text.h"
#include "base/tidy.h"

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

/* The manifest names it before it is obeyed or removed, so a deposed builder does neither, and the next not again. */
static bool take(struct cluster *cluster, struct remote_call call, const char *name) {
    const char *text = store_read(call, cluster->store, name);
    struct request_to_builder request;
    if (!text ||
        !lease_amend(cluster->lease, replica_epoch(cluster), json_pack("{so}", "obeyed", json_text(name)), call))
        return false;
    if (json_unpack(json_in_arena(call.arena, json_loads(text, 0, NULL)), "{ss ss ss}", "project", &request.project,
                    "model", &request.model, "lines", &request.lines) == 0)
        cluster->obedience.obey(cluster->obedience.context, request);
    return cluster->store.kind->remove(call, cluster->store, name);
}

static bool take_all(struct cluster *cluster, struct remote_call call) {
    const char *obeyed = json_string_value(json_object_get(lease_view(cluster->lease, call.arena).manifest, "obeyed"));
    store_entries entries = {0};
    if (!cluster->store.kind->list(call, cluster->store, REQUESTS, &entries))
        return false;
    EACH (entry, entries)
        if (text_equal(entry->name, obeyed) && !cluster->store.kind->remove(call, cluster->store, obeyed))
            return false;
    EACH (entry, entries)
        if (!text_equal(entry->name, obeyed) && !take(cluster, call, entry->name))
            return false;
    return true;
}

bool requests_take(struct cluster *cluster, struct remote_call call) {
    pthread_mutex_lock(&cluster->obeying);
    bool ok = !cluster->obedience.obey || !replica_epoch(cluster) || take_all(cluster, call);
    pthread_mutex_unlock(&cluster->obeying);
    return ok;
}
