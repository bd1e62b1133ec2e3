/* The formats that rows can be read in. Each is a sink that writes bytes. */
#pragma once

#include "base/rows.h"
#include "base/spool.h"

struct encoder {
    struct arena *arena; /* holds the sink, and frees all that it opens */
    struct spool *out;   /* has a folder */
    bool guards_formulas;
};

struct format {
    const char *suffix; /* without its first dot */
    struct row_sink (*sink)(struct encoder encoder);
};

enum { FORMAT_COUNT = 8 };
extern const struct format formats[FORMAT_COUNT];      /* CSV is the first */
const struct format *format_named(const char *suffix); /* NULL if there is none */

struct row_sink csv_sink(struct encoder encoder);
struct row_sink excel_csv_sink(struct encoder encoder);
struct row_sink tsv_sink(struct encoder encoder);
struct row_sink markdown_sink(struct encoder encoder);
struct row_sink json_sink(struct encoder encoder);
struct row_sink json_lines_sink(struct encoder encoder);
struct row_sink xlsx_sink(struct encoder encoder);
struct row_sink parquet_sink(struct encoder encoder);

/* For a library that writes only to a path. The file is empty, and is removed with the encoder's arena. */
const char *encoder_scratch_file(struct encoder encoder, struct error *err);
