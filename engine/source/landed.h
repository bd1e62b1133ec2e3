/* The files that a topic's messages land in. A file's name says which offsets it has, and is all the state there is:
 * the next offset to fetch follows from the names, and so a file and its place in the topic appear in one rename. */
#pragma once

#include "engine/source/connector.h"
#include "engine/source/table.h"

#define SET_ASIDE_FILE "set-aside.jsonl"

struct landed_file {
    const char *topic;
    int32_t partition;
    int32_t generation; /* rises when the partition's offsets start again */
    struct extent offsets;
    uint64_t origin; /* shared by files that follow on, with the same columns; so it stands for their messages */
    int64_t written; /* in Unix seconds, and its mtime unless it has been edited since */

    const struct part *part;
    struct extent counted; /* those of its offsets that no other file is read for */
};
typedef VEC(struct landed_file) landed_files;

const char *landed_name(struct arena *arena, const struct landed_file *file);
bool landed_is_edited(const struct landed_file *file);
bool landed_follows(const struct landed_file *earlier, const struct landed_file *file); /* in one stream */

struct landed_folder {
    landed_files counted; /* by topic, partition, generation and offset */
    landed_files covered; /* others have all their offsets */
    part_list others;     /* the user's own files */
};
struct landed_folder landed_sort(struct arena *arena, part_list parts); /* it borrows the parts */
part_list landed_list(struct arena *arena, const char *folder);         /* its Parquet files, but not those beneath */

/* Makes a stream of each run of files in a topic's listing. For LIST_WITH_LEFT_OUT it only leaves out the covered. */
void landed_listing_finish(struct arena *arena, const struct table_def *def, struct listing *listing,
                           enum listing_kind kind);
/* This process removes none of the listing's files for as long as the arena lasts. It ignores other tables' listings.
 */
void landed_hold(struct arena *arena, const struct listing *listing);
/* When the oldest such listing of a folder was made, on clock_seconds(); INFINITY if there is none. */
double landed_oldest_hold(const char *folder);
