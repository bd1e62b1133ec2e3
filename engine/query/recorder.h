/* Writes the history behind the queries' backs, every two seconds. A crash may lose the last of it. */
#pragma once

#include "base/query_counts.h"
#include "engine/query/answer.h"
#include "meta/usage.h"

struct recorder;
struct recorder *recorder_start(struct catalog *catalog, const char *follows); /* a follower shares its history there */
void recorder_stop(struct recorder *recorder);                                 /* writes what is left */
/* Fills in the rest of the record from the answer, and copies it all. */
void recorder_add(struct recorder *recorder, struct query_record asked, size_t sql_size, const struct answer *answer);
struct query_counts recorder_counts(struct recorder *recorder); /* since it started */
void recorder_flush(struct recorder *recorder);
/* Adds this machine's history of the project, oldest first, with what the store has had no room for. */
bool recorder_history(struct recorder *recorder, const char *project, struct arena *arena, query_records *into,
                      struct error *err);
