/* Workbooks and zstd files as sources. */
#include "tests/support/runner.h"

#include <xlsxwriter.h>
#include <zstd.h>

static lxw_workbook *new_book(const char *name) {
    return workbook_new(text("%s/%s", site.folder, name));
}

static lxw_format *shown_as(lxw_workbook *book, const char *code) {
    lxw_format *format = workbook_add_format(book);
    format_set_num_format(format, code);
    return format;
}

static void write_names(lxw_worksheet *sheet, lxw_row_t row, lxw_col_t column, const char *names) {
    strings each = text_split(site.arena, names, " ");
    EACH (name, each)
        worksheet_write_string(sheet, row, column++, *name, NULL);
}

TEST(site_empty, a_sheet_is_read_as_people_make_it) {
    lxw_workbook *book = new_book("t.xlsx");
    lxw_worksheet *sheet = workbook_add_worksheet(book, "Sales");
    lxw_format *date = shown_as(book, "d mmm yy"), *moment = shown_as(book, "dd/mm/yyyy hh:mm"),
               *money = shown_as(book, "#,##0.00 \"days\";[Red]-0");
    worksheet_merge_range(sheet, 0, 1, 0, 4, "Sales, first quarter", NULL);
    write_names(sheet, 2, 1, "day at item price doubled paid");
    for (lxw_row_t row = 3; row < 7; row += 3) {
        worksheet_write_number(sheet, row, 1, 45320 + row, date);
        worksheet_write_number(sheet, row, 2, 45320.75, moment);
        worksheet_write_string(sheet, row, 3, row == 3 ? "tea, \"green\"" : "Zoë\n<&>", NULL);
        worksheet_write_number(sheet, row, 4, 0.1 * row, money);
        worksheet_write_formula_num(sheet, row, 5, "=2*E4", NULL, 2 * row);
        worksheet_write_boolean(sheet, row, 6, row == 3, NULL);
    }
    worksheet_write_blank(sheet, 20, 9, money);
    ck_assert_int_eq(workbook_close(book), LXW_NO_ERROR);
    struct reply reply = read_in_format(2, "t.xlsx", "");
    ck_assert_str_eq(reply.csv, "day,at,item,price,doubled,paid\n"
                                "2024-02-01,2024-01-29 18:00:00,\"tea, \"\"green\"\"\",0.3,6,true\n"
                                "2024-02-04,2024-01-29 18:00:00,\"Zoë\n<&>\",0.6,12,false\n");
    ck_assert_str_eq(reply.columns.at[0].type, "DATE");
    ck_assert_str_eq(reply.columns.at[5].type, "BOOLEAN");
}

TEST(site_empty, cells_that_could_be_misread_are_named) {
    lxw_workbook *book = new_book("t.xlsx");
    lxw_worksheet *codes = workbook_add_worksheet(book, "Codes"), *sums = workbook_add_worksheet(book, "Sums");
    write_names(codes, 0, 0, "code");
    write_names(codes, 1, 0, "1.10");
    write_names(sums, 0, 0, "total");
    worksheet_write_formula(sums, 1, 0, "=1+1", NULL);
    ck_assert_int_eq(workbook_close(book), LXW_NO_ERROR);
    ck_assert_has(read_as("t.xlsx", ", `sheet`: `Sums`").error, "cell Sums!A2: the formula has no saved value");
    read_as("t.xlsx", "");
    ck_assert_has(problems(), "cell Codes!A2 holds the text 1.10");
    ck_assert_str_eq(read_as("t.xlsx", ", `columns`: {`code`: `VARCHAR`}").csv, "code\n1.10\n");
}

static void put_book_of_sheets(void) {
    lxw_workbook *book = new_book("book.xlsx");
    lxw_worksheet *lists = workbook_add_worksheet(book, "Lists"), *sales = workbook_add_worksheet(book, "Sales 2024"),
                  *stores = workbook_add_worksheet(book, "Stores");
    workbook_add_worksheet(book, "Sheet4");
    write_names(lists, 0, 0, "choices");
    write_names(sales, 0, 0, "store qty");
    write_names(stores, 0, 0, "store city");
    for (lxw_row_t row = 1; row <= 20; row++) {
        worksheet_write_number(sales, row, 0, 1 + row % 2, NULL);
        worksheet_write_number(sales, row, 1, row, NULL);
    }
    for (lxw_row_t row = 1; row <= 2; row++) {
        worksheet_write_number(stores, row, 0, row, NULL);
        worksheet_write_string(stores, row, 1, row == 1 ? "Bern" : "Chur", NULL);
    }
    worksheet_activate(sales);
    worksheet_hide(lists);
    ck_assert_int_eq(workbook_close(book), LXW_NO_ERROR);
}

TEST(site_empty, a_table_is_the_first_visible_sheet_or_the_one_named) {
    put_book_of_sheets();
    ck_assert_has(read_as("book.xlsx", "").csv, "store,qty\n2,1\n");
    ck_assert_has(problems(), "has values on the sheets Sales 2024, Stores; Sales 2024 is read");
    ck_assert_str_eq(read_as("book.xlsx", ", `sheet`: `stores`").csv, "store,city\n1,Bern\n2,Chur\n");
    ck_assert_ptr_null(strstr(problems(), "has values on"));
    ck_assert_has(read_as("book.xlsx", ", `sheet`: `Shops`").error, "its sheets are: Lists, Sales 2024, Stores");
    sh("mkdir d; cp book.xlsx d/a.xlsx; cp book.xlsx d/b.XLSX; head -c 2000 book.xlsx >cut.xlsx");
    ck_assert_int_eq(read_as("d", "").rows.len, 40);
    ck_assert_has(read_as("cut.xlsx", "").error, "cut.xlsx cannot be opened as a workbook");
}

TEST(site_empty, init_makes_a_table_of_each_sheet_with_values) {
    put_book_of_sheets();
    sh("$C init . book.xlsx && $C build .");
    site_reopen();
    ck_assert_str_eq(sh("grep -o '\"sheet\": \"[^\"]*' project.json | cut -c11-"), "Sales 2024\nStores\n");
    struct reply reply =
        ask("SELECT city, sum(qty) AS n FROM sales_2024 JOIN stores USING (store) GROUP BY 1 ORDER BY 1");
    ck_assert_str_eq(reply.csv, "city,n\nBern,110\nChur,100\n");
    ck_assert_str_eq(reply.route, "index");
}

static void put_zstd(const char *name, const char *content, size_t cut) {
    char packed[1024];
    struct error err;
    size_t size = ZSTD_compress(packed, sizeof packed, content, strlen(content), 1);
    ck_assert(file_replace(text("%s/%s", site.folder, name), packed, size - cut, &err));
}

TEST(site_empty, zstd_files_read_as_plain_ones_do) {
    put_zstd("tidy.csv.zst", "a,b\n1,x\n", 0);
    put_zstd("untidy.csv.ZSTD", "Title\n\na;b\n1;x\n", 0);
    put_zstd("t.jsonl.zst", "{\"a\": 1, \"b\": \"x\"}\n", 0);
    put_zstd("cut.csv.zst", "a,b\n1,x\n", 3);
    ck_assert_str_eq(read_as("tidy.csv.zst", "").csv, "a,b\n1,x\n");
    ck_assert_str_eq(read_as("untidy.csv.ZSTD", "").csv, "a,b\n1,x\n");
    ck_assert_str_eq(read_as("t.jsonl.zst", "").csv, "a,b\n1,x\n");
    ck_assert_has(read_as("cut.csv.zst", "").error, "cannot read cut.csv.zst: unexpected end of file");
}
