#include "engine/output/format.h"

#include "base/file.h"
#include "base/text.h"

#include <unistd.h>

const struct format formats[FORMAT_COUNT] = {
    {"csv", encode_csv},     {"json", encode_json}, {"tsv", encode_tsv},         {"jsonl", encode_json_lines},
    {"md", encode_markdown}, {"xlsx", encode_xlsx}, {"parquet", encode_parquet}, {"excel.csv", encode_excel_csv},
};

const struct format *format_named(const char *suffix) {
    for (size_t i = 0; i < FORMAT_COUNT; i++)
        if (text_equal(formats[i].suffix, suffix))
            return &formats[i];
    return NULL;
}

const char *encoding_scratch_file(struct arena *arena, const struct spool *out, struct error *err) {
    char *path = path_join(arena, out->folder, "encoding-XXXXXX");
    if (!folder_make(out->folder, 0700, err))
        return NULL;
    int fd = mkstemp(path);
    if (fd < 0) {
        error_from_errno(err, "cannot write the result to %s", out->folder);
        return NULL;
    }
    close(fd);
    return path;
}
