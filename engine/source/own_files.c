#include "engine/source/own_files.h"

#include "base/file.h"
#include "base/map.h"
#include "base/text.h"

#include <time.h>
#include <unistd.h>

#define MARK ".unused" /* after a file's name: an empty file, whose time says since when */
enum { KEPT_SECONDS = 900 };

void own_files_sweep(const char *folder, strings paths_in_use) {
    struct arena *arena = arena_new();
    struct map in_use = {.arena = arena};
    struct error ignored;
    strings names = {0};
    EACH (path, paths_in_use)
        map_put(&in_use, path_name(*path), *path);
    folder_list(arena, folder, &names, &ignored);
    EACH (name, names) {
        const char *path = path_join(arena, folder, *name);
        struct stat status;
        if (!text_ends(*name, MARK)) {
            if (!map_get(&in_use, *name))
                file_create(CONCAT(arena, path, MARK), "", &ignored);
            continue;
        }
        const char *marked = arena_slice(arena, path, strlen(path) - strlen(MARK));
        bool is_used = map_get(&in_use, path_name(marked)),
             is_due = !is_used && stat(path, &status) == 0 && status.st_mtime < time(NULL) - KEPT_SECONDS;
        if (is_due)
            unlink(marked);
        if (is_due || is_used)
            unlink(path);
    }
    arena_free(arena);
}
