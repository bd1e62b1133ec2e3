/* What virtual files hold. One run gives all the files of a stem. */
#pragma once

#include "engine/api/statement.h"
#include "fs/tree/tree.h"

/* Any thread may read it, once it is made. */
struct content {
    struct answer *answer; /* of a query or a cube slice; of a report, only if that failed */
    struct spool report;
};

struct content_request {
    const struct tree *tree;
    const struct virtual_file *file; /* a report, a query's or a cube slice's */
    struct principal reader;
    const struct buf *sql;     /* of a query: the door reads it, if the file's own permissions let the reader */
    parameter_list parameters; /* of a query, beside those in its name */
    size_t first_output;       /* the one that is wanted now */
    const struct cancel *cancel;
};

struct content content_make(struct content_request request); /* a failure is content too. The caller frees it */
struct content content_of_failure(const struct error *err);
void content_free(struct content *content);
bool content_is_at_hand(struct content_request request); /* it is a report of problems, and would read no source */
const struct error *content_failure(const struct content *content); /* or NULL */

/* The bytes of a report, or of a result in a format; they last as long as the content. Without `may_encode` it is
 * quick, and gives NULL and no error for a format that is yet to be made. */
const struct spool *content_bytes(const struct content *content, size_t output, bool may_encode, struct error *err);
/* NAME.plan.json or NAME.error. */
void content_write_sibling(const struct content *content, const struct tree *tree, const struct virtual_file *file,
                           size_t output, struct buf *out);

const char *ctl_text(const char *path); /* what reading a model's or a project's ctl gives */
/* The path is the file's own, from the workspace; NULL if it is gone. */
bool ctl_write(const struct tree *tree, const char *path, struct principal writer, const char *bytes, size_t size,
               struct error *err);
