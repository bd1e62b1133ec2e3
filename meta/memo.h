/* Texts that a project keeps in the catalog, by topic and key. */
#pragma once

#include "base/map.h"
#include "meta/catalog.h"

#define MEMO_DEFINITION "definition" /* a definition file's path in the project -> its last good text */
#define MEMO_SCHEMA "schema"         /* a table -> its columns at the last build, for when the source is gone */
#define MEMO_FORMATS "formats:"      /* + a table: a source file's version -> how to read it */
#define MEMO_DROPPED "dropped:" /* + a model: "SEGMENT INDEX" -> "", for what stays unbuilt; "*" is every segment */
#define MEMO_MERGED "merged:"   /* + a model: the first period of a merged segment -> the last */

struct memo_topic {
    struct catalog *catalog;
    const char *project, *topic;
};

/* Fills `memos`, which must have an arena, with key -> text. */
bool memo_load(struct memo_topic topic, struct map *memos, struct error *err);
/* Sets a memo; NULL text removes it. */
bool memo_put(struct memo_topic topic, const char *key, const char *text, struct error *err);
/* Makes the topic hold just `memos`, in one transaction. `before` is what memo_load() gave. */
bool memo_replace(struct memo_topic topic, const struct map *before, const struct map *memos, struct error *err);
