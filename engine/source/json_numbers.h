/* DuckDB takes JSON's long integers for DOUBLEs, which merges ids, or for BIGINTs that they do not fit. */
#pragma once

#include "engine/source/reader.h"

/* Widens the types in the probe's format that cannot hold their integers, at any depth. */
bool json_widen_integers(struct probe *probe, const char *path);
/* A table function that reads the file with these columns. */
const char *json_read_as(const struct probe *probe, const char *path, columns typed);
