#include "engine/source/file_names.h"

#include "base/buf.h"
#include "base/text.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

static const struct {
    const char *format, *suffixes;
} formats[] = {
    {"parquet", ".parquet .parq .pq"},  {"csv", ".csv .tsv .txt"}, {"json", ".json .jsonl .ndjson"},
    {"sqlite", ".sqlite .sqlite3 .db"}, {"xlsx", ".xlsx .xlsm"},
};

const char *name_compression(const char *name) {
    const char *suffix = strrchr(name, '.');
    return suffix && name_listed(suffix, ".gz .gzip .zst .zstd .bz2 .xz .lz4 .lzo .snappy .deflate .br .z .zip .7z")
               ? suffix
               : NULL;
}

/* Whether the suffix before any compression's is one of these. */
static bool has_suffix(const char *name, const char *suffixes) {
    char plain[NAME_MAX + 1];
    name = strrchr(name, '/') ? strrchr(name, '/') + 1 : name;
    const char *compression = name_compression(name);
    snprintf(plain, sizeof plain, "%.*s", (int)(compression ? (size_t)(compression - name) : strlen(name)), name);
    return strrchr(plain, '.') && name_listed(strrchr(plain, '.'), suffixes);
}

const char *name_format(const char *name) {
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (has_suffix(name, formats[i].suffixes))
            return formats[i].format;
    return NULL;
}

const char *format_suffixes(struct arena *arena) {
    struct buf all = {.arena = arena};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        buf_separate(&all, " ");
        buf_add(&all, formats[i].suffixes);
    }
    return all.bytes;
}

bool name_is_pattern(const char *name) {
    return strpbrk(name, "*?[") != NULL;
}

bool name_is_plain_text(const char *name, const char *format) {
    format = format ? format : name_format(name);
    return format && name_listed(format, "csv json") && !name_compression(name);
}

bool name_is_zstd(const char *name) {
    return name_ends(name, ".zst") || name_ends(name, ".zstd");
}

bool name_is_workbook(const char *name) {
    return has_suffix(name, ".xlsx .xlsm .xlsb .xls .ods .numbers");
}

const char *name_why_hidden(const char *name) {
    static const char staging[] = "a writer's staging", marker[] = "a writer's marker";
    static const char *const rules[][2] = {
        {".*", "its name starts with a dot"},
        {"_temporary", staging},
        {"_temporary[-_.][0-9]*", staging},
        {"_tmp.*", staging},
        {"_task_tmp.*", staging},
        {"_impala_insert_staging", staging},
        {"__magic*", staging},
        {"*._COPYING_", staging},
        {"*.tmp", staging},
        {"*.inprogress", staging},
        {"*.crdownload", staging},
        {"_delta_log", marker},
        {"_spark_metadata", marker},
        {"_SUCCESS", marker},
        {"_SUCCESS.*", marker},
        {"_metadata", marker},
        {"_common_metadata", marker},
        {"_committed_[0-9v]*", marker},
        {"_started_[0-9]*", marker},
        {"*_$folder$", marker},
        {"*.crc", "a checksum"},
        {"__MACOSX", "macOS's hidden copy"},
        {"Thumbs.db", "Windows' thumbnails"},
        {"~$*", "Office's lock file"},
    };
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        if ((rules[i][0][0] == '*' || rules[i][0][0] == name[0]) && fnmatch(rules[i][0], name, 0) == 0)
            return rules[i][1];
    bool is_side_file = text_ends(name, "-wal") || text_ends(name, "-shm") || text_ends(name, "-journal");
    return is_side_file && (strcasestr(name, ".db-") || strcasestr(name, ".sqlite")) ? "part of a database" : NULL;
}

const char *name_lake_format(const char *folder, const char *name) {
    bool is_iceberg = text_equal(folder, "metadata") && strstr(name, ".metadata.json");
    if (text_equal(name, "_delta_log"))
        return "Delta Lake";
    if (text_equal(name, ".hoodie"))
        return "Hudi";
    return is_iceberg ? "Iceberg" : NULL;
}

bool name_refuse_lake(struct error *err, const char *folder, const char *format) {
    error_set(err, EINVAL, "%s holds the metadata of a %s table, whose files may hold deleted rows", folder, format);
    error_hint(err, text_equal(format, "Hudi") ? "export the table as Parquet files"
                                               : "give the table's own folder as the path");
    return false;
}

static bool describes_data(const char *name) {
    char stem[NAME_MAX + 1];
    name += name[0] == '_';
    snprintf(stem, sizeof stem, "%.*s", (int)(strrchr(name, '.') ? (size_t)(strrchr(name, '.') - name) : strlen(name)),
             name);
    return (!strchr(name, '.') || has_suffix(name, ".txt .json")) &&
           name_listed(stem, "readme license licence copying notice changelog notes manifest schema metadata "
                             "datapackage dataset_info dataset-metadata checksums md5sums sha256sums");
}

static bool is_document(const char *name) {
    return name_listed(name, "project.json acl.json model.json indexes.json Makefile Dockerfile") ||
           text_ends(name, "~") ||
           has_suffix(name, ".md .rst .pdf .html .htm .doc .docx .png .jpg .jpeg .gif .svg .sql .py .sh .r .ipynb "
                            ".yml .yaml .toml .ini .bak .orig .part .partial .lock .md5 .sha1 .sha256");
}

enum name_role name_role_in_folder(const char *name, const char *format, const char **why) {
    const char *own = name_format(name);
    bool tells = own && !has_suffix(name, ".txt");
    *why = "it is no data file";
    if (is_document(name))
        return NAME_IS_NO_DATA;
    if (describes_data(name))
        return own ? NAME_DESCRIBES_DATA : NAME_IS_NO_DATA;
    if (!format && text_equal(own, "xlsx"))
        return NAME_IS_A_WORKBOOK;
    if ((!own && name_is_workbook(name)) || has_suffix(name, ".orc .avro .arrow .feather .duckdb .tar .tgz"))
        *why = "its format cannot be read";
    else if (format && tells && !text_equal(own, format))
        *why = "its suffix is not that of the table's \"format\"";
    else if (!format && !own)
        *why = "its suffix does not tell its format, which \"format\" can name";
    else
        return NAME_IS_DATA;
    return NAME_MAY_BE_DATA;
}
