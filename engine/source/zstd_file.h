/* Text files that are compressed with Zstandard. */
#pragma once

#include "engine/duck/db.h"
#include "engine/source/connector.h"

/* Writes the file's content to `path`, which the caller removes, after a failure too. */
bool zstd_file_unpack(struct db_call call, const struct part *file, const char *path);
