/* An .xlsx file (ECMA-376, SpreadsheetML): its sheets, and the tables that their cells refer to. */
#pragma once

#include "base/cancel.h"
#include "base/xml.h"

/* What a cell's style makes of its number. */
enum number_style { STYLE_NUMBER, STYLE_DATE, STYLE_TIMESTAMP, STYLE_TIME, STYLE_DURATION };

struct sheet {
    const char *name, *relation, *member; /* the last is its path in the archive; NULL for a sheet that is a chart */
    bool is_hidden;
};

struct workbook {
    struct arena *arena;
    const char *name;
    struct zip *archive;
    VEC(struct sheet) sheets;
    bool counts_from_1904;
    bool was_not_computed;                      /* its writer asks for that, and may have saved 0 for each formula */
    const char *strings_member, *styles_member; /* either may be NULL */
    strings shared_strings;                     /* these two after workbook_read_tables() */
    VEC(enum number_style) styles;
    const struct cancel *cancel;
    struct error *err;
};

/* It stays open as long as the arena lasts. `name` is for errors. */
struct workbook *workbook_open(struct arena *arena, const char *path, const char *name, const struct cancel *cancel,
                               struct error *err);
strings workbook_filled_sheets(const struct workbook *book); /* the names of the visible ones that hold a value */
/* With NULL, the first visible one that is no chart. */
const struct sheet *workbook_sheet(const struct workbook *book, const char *name);
bool workbook_read_tables(struct workbook *book);
bool workbook_parse(const struct workbook *book, const char *member, struct xml_handlers handlers);
/* Appends a text, with the characters that the format escapes as _x000D_. */
void workbook_add_text(struct buf *out, const char *text);
