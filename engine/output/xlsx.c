/* Excel workbooks. A value that a typed cell would change is written as text. */
#include "engine/output/format.h"

#include "base/text.h"
#include "engine/sql/types.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <xlsxwriter.h>

enum { EXCEL_DIGITS = 15, NARROWEST = 6, WIDEST = 60, EXCEL_DAYS_BEFORE_1970 = 25569, FIRST_EXACT_YEAR = 1901 };

struct sheet_column {
    const char *type;
    lxw_format *format;
    size_t width;
};

static lxw_format *format_for(lxw_workbook *book, struct arena *arena, const char *type) {
    const char *pattern = text_equal(type, "DATE")  ? "yyyy-mm-dd"
                          : type_is_timestamp(type) ? "yyyy-mm-dd hh:mm:ss"
                          : type_scale(type) ? arena_printf(arena, "0.%0*d", MIN(type_scale(type), EXCEL_DIGITS), 0)
                          : type_is_exact_number(type) ? "0"
                                                       : NULL;
    lxw_format *format = pattern ? workbook_add_format(book) : NULL;
    if (format)
        format_set_num_format(format, pattern);
    return format;
}

static bool read_number(const char *text, const char *type, double *number) {
    size_t digits = 0, significant = 0;
    for (const char *c = text + strspn(text, "-0."); *c; c++) {
        digits += *c != '.';
        significant = *c != '0' && *c != '.' ? digits : significant;
    }
    *number = strtod(text, NULL);
    return isfinite(*number) && (type_is_float(type) || significant <= EXCEL_DIGITS);
}

/* Excel has no zones, so an instant is its local time in the project's. */
static bool read_time(const char *text, double *days) {
    struct tm time = {0};
    const char *rest = strptime(text, "%Y-%m-%d", &time);
    if (rest && *rest)
        rest = strptime(rest, " %H:%M:%S", &time);
    if (!rest || strchr(rest, '(') || time.tm_year + 1900 < FIRST_EXACT_YEAR)
        return false;
    *days = ((double)timegm(&time) + (*rest == '.' ? strtod(rest, NULL) : 0)) / 86400 + EXCEL_DAYS_BEFORE_1970;
    return true;
}

static void fit(struct sheet_column *column, const char *text) {
    size_t characters = 0;
    for (; *text; text++)
        characters += !utf8_is_continuation(*text);
    column->width = MAX(column->width, characters);
}

static lxw_error write_cell(lxw_worksheet *sheet, lxw_row_t row, lxw_col_t at, struct sheet_column *column,
                            const char *text) {
    double number;
    fit(column, text);
    if ((type_is_number(column->type) && read_number(text, column->type, &number)) ||
        (type_is_time_point(column->type) && read_time(text, &number)))
        return worksheet_write_number(sheet, row, at, number, column->format);
    if (text_equal(column->type, "BOOLEAN"))
        return worksheet_write_boolean(sheet, row, at, cell_true(text), NULL);
    return worksheet_write_string(sheet, row, at, text, NULL);
}

static bool fill(lxw_workbook *book, struct arena *arena, const struct result *result, struct error *err) {
    lxw_worksheet *sheet = workbook_add_worksheet(book, "result");
    if (!sheet)
        return fail(err, EIO, "cannot write the workbook");
    lxw_format *bold = workbook_add_format(book);
    format_set_bold(bold);
    worksheet_freeze_panes(sheet, 1, 0);
    lxw_col_t width = (lxw_col_t)result->columns.len;
    struct sheet_column *all = NEW_ARRAY(arena, struct sheet_column, width);
    for (lxw_col_t i = 0; i < width; i++) {
        const struct column *column = &result->columns.at[i];
        all[i] = (struct sheet_column){column->type, format_for(book, arena, column->type), NARROWEST};
        fit(&all[i], column->name);
        worksheet_write_string(sheet, 0, i, column->name, bold);
    }
    struct result_reader reader = result_read(result);
    struct buf text = {.arena = arena};
    bool ok = true;
    for (lxw_row_t row = 1; ok && result_next_row(&reader); row++) {
        for (lxw_col_t i = 0; ok && i < width; i++) {
            if (!reader.cells[i].text)
                continue;
            buf_truncate(&text, 0);
            buf_append(&text, reader.cells[i].text, reader.cells[i].length);
            lxw_error problem = write_cell(sheet, row, i, &all[i], buf_text(&text));
            ok = !problem ||
                 fail(err, EFBIG, "row %u, column %s: %s", row, result->columns.at[i].name, lxw_strerror(problem));
        }
    }
    for (lxw_col_t i = 0; i < width; i++)
        worksheet_set_column(sheet, i, i, (double)MIN(all[i].width, WIDEST) + 2, NULL);
    return result_end_reading(&reader, err) && ok;
}

bool encode_xlsx(const struct result *result, struct spool *out, struct error *err) {
    if (result->rows >= LXW_ROW_MAX || result->columns.len > LXW_COL_MAX) {
        error_set(err, EFBIG, "%zu rows of %zu columns do not fit a sheet, whose limit is %d by %d", result->rows,
                  result->columns.len, LXW_ROW_MAX - 1, LXW_COL_MAX);
        error_hint(err, "read the .csv or the .parquet, or ask for less");
        return false;
    }
    struct arena *arena = arena_new();
    const char *path = encoding_scratch_file(arena, out, err);
    lxw_workbook *book =
        path ? workbook_new_opt(path, &(lxw_workbook_options){.constant_memory = true, .tmpdir = (char *)out->folder})
             : NULL;
    bool ok = book && fill(book, arena, result, err);
    lxw_error problem = book ? workbook_close(book) : LXW_NO_ERROR;
    ok = ok && (!problem || fail(err, EIO, "cannot write the workbook: %s", lxw_strerror(problem))) &&
         spool_add_file(out, path, err);
    if (path)
        unlink(path);
    arena_free(arena);
    return ok;
}
