/* A first project.json, from the names of data files and folders. */
#pragma once

#include "base/error.h"

/* Makes the folder, and writes the file there. All paths are absolute. */
bool infer_project(struct arena *arena, const char *folder, strings sources, struct error *err);
