#include "engine/output/format.h"

#include "base/file.h"
#include "base/text.h"

#include <stdlib.h>
#include <unistd.h>

const struct format formats[FORMAT_COUNT] = {
    {.suffix = "csv", .sink = csv_sink},         {.suffix = "json", .sink = json_sink},
    {.suffix = "tsv", .sink = tsv_sink},         {.suffix = "jsonl", .sink = json_lines_sink},
    {.suffix = "md", .sink = markdown_sink},     {.suffix = "xlsx", .sink = xlsx_sink},
    {.suffix = "parquet", .sink = parquet_sink}, {.suffix = "excel.csv", .sink = excel_csv_sink},
};

const struct format *format_named(const char *suffix) {
    for (size_t i = 0; i < FORMAT_COUNT; i++)
        if (text_equal(formats[i].suffix, suffix))
            return &formats[i];
    return NULL;
}

static void remove_file(void *path) {
    unlink(path);
}

const char *encoder_scratch_file(struct encoder encoder, struct error *err) {
    const struct spool *out = encoder.out;
    char *path = path_join(encoder.arena, out->folder, "encoding-XXXXXX");
    if (!folder_make(out->folder, 0700, err))
        return NULL;
    int fd = mkstemp(path);
    if (fd < 0) {
        error_from_errno(err, "cannot write the result to %s", out->folder);
        return NULL;
    }
    close(fd);
    arena_defer(encoder.arena, remove_file, path);
    return path;
}
