/* A first project.json, from the names of data files and folders. */
#pragma once

#include "base/error.h"

/* Makes the folder, and writes the file there. A source is an absolute path or a URL. */
bool infer_project(struct arena *arena, const char *folder, strings sources, struct error *err);
