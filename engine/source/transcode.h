#pragma once

#include "engine/source/listing.h"

/* Writes a source file's text to `path` as UTF-8, uncompressed and without a byte order mark. */
bool transcode(const struct listed_file *file, const char *encoding, const char *path, struct error *err);
bool transcode_knows(const char *encoding, struct error *err);
