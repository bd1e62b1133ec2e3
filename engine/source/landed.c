#include "engine/source/landed.h"

#include "base/file.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdlib.h>

#define SUFFIX ".parquet"

const char *landed_name(struct arena *arena, const struct landed_file *file) {
    return arena_printf(arena,
                        "p%" PRId32 "-%012" PRId64 "-%012" PRId64 ".g%" PRId32 ".%" PRIx64 ".%" PRId64 ".%s" SUFFIX,
                        file->partition, file->offsets.start, file->offsets.end - 1, file->generation, file->origin,
                        file->written, file->topic);
}

/* -1 unless the text goes on with this and a number. */
static int64_t take_number(const char **at, const char *before, int base) {
    size_t length = strlen(before), digits = 0;
    if (strncmp(*at, before, length) == 0)
        digits = strspn(*at + length, base == 16 ? "0123456789abcdef" : "0123456789");
    if (!digits || digits > (base == 16 ? 15U : 18U))
        return -1;
    int64_t number = strtoll(*at + length, NULL, base);
    *at += length + digits;
    return number;
}

static bool parse_name(struct arena *arena, const struct part *part, struct landed_file *file) {
    const char *at = path_name(part->name);
    int64_t partition = take_number(&at, "p", 10), first = take_number(&at, "-", 10), last = take_number(&at, "-", 10),
            generation = take_number(&at, ".g", 10), origin = take_number(&at, ".", 16),
            written = take_number(&at, ".", 10);
    if (partition < 0 || first < 0 || last < first || generation < 0 || origin < 0 || written < 0 ||
        MAX(partition, generation) > INT32_MAX || *at != '.' || strlen(at) <= sizeof SUFFIX || !text_ends(at, SUFFIX))
        return false;
    *file = (struct landed_file){.topic = arena_slice(arena, at + 1, strlen(at) - sizeof SUFFIX),
                                 .partition = (int32_t)partition,
                                 .generation = (int32_t)generation,
                                 .offsets = {first, last + 1},
                                 .origin = (uint64_t)origin,
                                 .written = written,
                                 .part = part};
    return true;
}

bool landed_is_edited(const struct landed_file *file) {
    return file->part->mtime_ns % 1000000000 || file->part->mtime_ns / 1000000000 != file->written;
}

static int compare_numbers(int64_t a, int64_t b) {
    return (a > b) - (a < b);
}

static int compare_sources(const struct landed_file *a, const struct landed_file *b) {
    int order = compare_numbers(a->partition, b->partition);
    order = order ? order : compare_numbers(a->generation, b->generation);
    return order ? order : strcmp(a->topic, b->topic);
}

bool landed_follows(const struct landed_file *earlier, const struct landed_file *file) {
    return compare_sources(earlier, file) == 0 && earlier->origin == file->origin &&
           earlier->counted.end == file->counted.start && !landed_is_edited(earlier) && !landed_is_edited(file);
}

static int compare_files(const void *left, const void *right) {
    const struct landed_file *a = left, *b = right;
    int order = compare_sources(a, b);
    order = order ? order : compare_numbers(a->offsets.start, b->offsets.start);
    order = order ? order : compare_numbers(b->offsets.end, a->offsets.end);
    return order ? order : strcmp(a->part->name, b->part->name);
}

struct landed_folder landed_sort(struct arena *arena, part_list parts) {
    struct landed_folder folder = {0};
    landed_files all = {.at = NEW_ARRAY(arena, struct landed_file, parts.len)};
    EACH (part, parts) {
        if (parse_name(arena, part, &all.at[all.len]))
            all.len++;
        else
            PUSH(arena, folder.others, *part);
    }
    qsort(all.at, all.len, sizeof *all.at, compare_files);
    EACH (file, all) {
        const struct landed_file *last = folder.counted.len ? &folder.counted.at[folder.counted.len - 1] : NULL;
        file->counted = file->offsets;
        if (last && compare_sources(last, file) == 0)
            file->counted.start = MAX(file->offsets.start, last->offsets.end);
        PUSH(arena, *(file->counted.start < file->counted.end ? &folder.counted : &folder.covered), *file);
    }
    return folder;
}

part_list landed_list(struct arena *arena, const char *folder) {
    part_list parts = {0};
    strings names = {0};
    struct stat status;
    folder_list(arena, folder, &names, &(struct error){0});
    EACH (name, names) {
        const char *path = path_join(arena, folder, *name);
        if (text_ends(*name, SUFFIX) && lstat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size)
            PUSH(
                arena, parts,
                (struct part){.name = *name, .path = path, .size = status.st_size, .mtime_ns = file_mtime_ns(&status)});
    }
    return parts;
}
