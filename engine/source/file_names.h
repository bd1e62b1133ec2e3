/* What the name of a file or folder tells of it. Letter case never matters in a suffix. */
#pragma once

#include "base/error.h"

/* "parquet", "csv", "json", "sqlite" or "xlsx", whether or not a compression's suffix follows; NULL for any other. */
const char *name_format(const char *name);
const char *format_suffixes(struct arena *arena); /* all that name_format() knows, for messages */
const char *name_compression(const char *name);   /* the end of the name, such as ".gz", or NULL */
bool name_is_pattern(const char *name);           /* it has a wildcard */
bool name_is_plain_text(const char *name,
                        const char *format); /* uncompressed CSV or JSON; `format` is the table's, or NULL */
bool name_is_zstd(const char *name);
bool name_is_workbook(const char *name); /* of any kind */

/* Why wildcards pass over this name, or NULL. It takes a pattern's component too: "*.crc" asks for checksums. */
const char *name_why_hidden(const char *name);
/* "Delta Lake" or the like, if this entry of `folder` is the metadata of such a table; else NULL. */
const char *name_lake_format(const char *folder, const char *name);
/* For such a folder among those that would be listed. Always false. */
bool name_refuse_lake(struct error *err, const char *folder, const char *format);

enum name_role {
    NAME_IS_DATA,
    NAME_DESCRIBES_DATA, /* README.txt, manifest.json: data only where there is no other */
    NAME_IS_A_WORKBOOK,  /* likewise: beside other files it is often a copy or a summary of them */
    NAME_MAY_BE_DATA,    /* but cannot be read as it is */
    NAME_IS_NO_DATA,
};
/* For a file in a table that is a folder. `format` is the table's own, or NULL. */
enum name_role name_role_in_folder(const char *name, const char *format, const char **why);
