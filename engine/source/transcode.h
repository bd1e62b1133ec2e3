/* A source file's bytes as UTF-8 text. The caller removes what was written, after a failure too. */
#pragma once

#include "engine/duck/db.h"
#include "engine/source/connector.h"

#include <zlib.h>

/* Writes a source file's text to `path` as UTF-8, uncompressed and without a byte order mark. */
bool transcode(struct db_call call, const struct part *file, const char *encoding, const char *path);
bool transcode_knows(const char *encoding, struct error *err);
/* For a file whose reading has given no more: fails if it is damaged or cut off. */
bool gzip_ended_well(gzFile file, const char *name, struct error *err);
