/* The formats that a result can be read in. */
#pragma once

#include "engine/output/result.h"

struct format {
    const char *suffix; /* without its first dot */
    bool (*encode)(const struct result *result, struct spool *out, struct error *err);
};

enum { FORMAT_COUNT = 8 };
extern const struct format formats[FORMAT_COUNT];      /* CSV is the first */
const struct format *format_named(const char *suffix); /* NULL if there is none */

bool encode_csv(const struct result *result, struct spool *out, struct error *err);
bool encode_excel_csv(const struct result *result, struct spool *out, struct error *err);
bool encode_tsv(const struct result *result, struct spool *out, struct error *err);
bool encode_markdown(const struct result *result, struct spool *out, struct error *err);
bool encode_json(const struct result *result, struct spool *out, struct error *err);
bool encode_json_lines(const struct result *result, struct spool *out, struct error *err);
bool encode_xlsx(const struct result *result, struct spool *out, struct error *err);
bool encode_parquet(const struct result *result, struct spool *out, struct error *err);

/* A line of CSV from texts, with formulas guarded. A NULL text is an empty field. */
void csv_add_line(struct buf *out, const char *const *texts, size_t count);
#define CSV_LINE(out, ...)                                                                                             \
    csv_add_line(out, (const char *[]){__VA_ARGS__}, sizeof((const char *[]){__VA_ARGS__}) / sizeof(char *))
void json_add_text(struct buf *out, struct cell text);
/* A path in the spool's folder that nothing else has. The caller removes the file. */
const char *encoding_scratch_file(struct arena *arena, const struct spool *out, struct error *err);
