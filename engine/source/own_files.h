/* Files that a connector has made for a table, and can make again. */
#pragma once

#include "base/arena.h"

/* Removes the folder's other files, once they have been out of use for long enough that nothing still reads them. */
void own_files_sweep(const char *folder, strings paths_in_use);
