/* What machines tell each other through the store. A live SQLite file is never shared: each of these files is
 * written whole under another name, renamed, and never changed. */
#pragma once

#include "meta/usage.h"

#define HISTORIES_FOLDER "followers"      /* in a store: other machines' */
#define RULES_FOLDER "rules"              /* in a store: a file for each project's name */
#define RULES_BY_FOLDER "rules-by-folder" /* likewise for its folder; these come first */

/* In the builder's store: what is built, for followers and Spark's tasks. */
bool exchange_export(struct catalog *catalog, struct error *err);
bool exchange_export_is_behind(struct catalog *catalog);
const char *exchange_export_path(struct arena *arena, const char *builders_store);
/* Makes a follower's own catalog say what the builder's export does. */
bool exchange_import(struct catalog *catalog, const char *builders_store, struct error *err);

/* The same two for a cluster: with the jobs, and with paths that stay relative. */
bool exchange_export_for_nodes(struct catalog *catalog, const char *path, struct error *err);
bool exchange_import_as_node(struct catalog *catalog, const char *path, struct error *err);

/* A follower's history and hits, for the builder's status and advice. */
bool exchange_write_history(struct catalog *catalog, const char *path, struct error *err);
void exchange_add_index_uses(const char *builders_store, const char *project, struct map *uses);
bool exchange_share_history(struct catalog *catalog, const char *builders_store, struct error *err);
void exchange_read_histories(const char *builders_store, const char *project, struct arena *arena, query_records *into);

struct rules_key {
    const char *builders_store, *project;
    const char *folder; /* what stays the same when the project is renamed */
};
/* A project's last good acl.json, which whichever machine saw it keeps for all. The text is NULL if there is none. */
bool exchange_recall_rules(struct arena *arena, struct rules_key key, const char **text, struct error *err);
bool exchange_remember_rules(struct rules_key key, const char *text, struct error *err);
