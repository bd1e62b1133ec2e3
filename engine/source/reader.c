#include "engine/source/reader.h"

#include "base/text.h"
#include "engine/sql/quote.h"

static const struct reader *const readers[] = {&parquet_reader, &csv_reader};

const struct reader *reader_named(const char *name) {
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        if (text_equal(readers[i]->name, name))
            return readers[i];
    return NULL;
}

const struct reader *reader_for_file(const char *name, struct error *err) {
    struct arena *arena = arena_new();
    const struct reader *found = NULL;
    struct buf known = {.arena = arena};
    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        strings suffixes = text_split(arena, readers[i]->suffixes, " ");
        EACH (suffix, suffixes)
            found = name_ends(name, *suffix) ? readers[i] : found;
        buf_printf(&known, " %s", readers[i]->suffixes);
    }
    if (!found) {
        error_set(err, EINVAL, "cannot tell from its name what kind of file %s is", name);
        error_hint(err, "a source file ends in one of:%s", known.bytes);
    }
    arena_free(arena);
    return found;
}

const char *files_path_list(struct arena *arena, source_files files) {
    strings paths = {0};
    EACH (file, files)
        PUSH(arena, paths, (*file)->listed->path);
    return sql_path_list(arena, paths);
}
