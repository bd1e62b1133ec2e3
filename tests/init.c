/* From bare files to a model. */
#include "tests/support/runner.h"

TEST(site_empty, joins_are_found_by_names_and_checked_on_values) {
    for (int year = 2023; year <= 2024; year++)
        put_rows(text("../in/Orders %d.csv", year),
                 text("SELECT i AS id, TIMESTAMP '%d-01-01' + to_hours(i) AS placed, i %% 12 AS store_id, 1000 + i %% "
                      "3 AS clerk_id,"
                      " ['ZRH', 'GRU'][1 + i %% 2] AS origin, ['GRU', 'PVG'][1 + i %% 2] AS \"to\", i %% 50 / 2 AS "
                      "\"Net Amount\" FROM range(3000) r(i)",
                      year));
    put_rows("../in/stores.csv", "SELECT i AS id, i % 2 AS region_id, 'town ' || i % 4 AS name FROM range(10) r(i)");
    put("../in/regions.csv", "id;name\n0;North\n1;South\n");
    put("../in/clerks.csv", "clerk_id,grade\n1,a\n2,b\n");
    put("../in/airports.csv", "iata,land\nZRH,CH\nGRU,BR\nPVG,CN\n");
    const char *said = sh("$C init . ../in/*");
    static const char *const choices[] = {"Fact table:  orders (6000 rows)",
                                          "orders.store_id = stores.id (83% of rows match)",
                                          "stores.region_id = regions.id",
                                          "orders.origin = airports.iata",
                                          "orders.\"to\" = to_airports.iata",
                                          "Not joined:  clerks",
                                          "Time:        placed",
                                          "sum and mean of Net Amount\n"};
    for (size_t i = 0; i < COUNT_OF(choices); i++)
        ck_assert_has(said, choices[i]);
    ck_assert_has(slurp("project.json"), "\"orders\": {\"path\": \"../in/Orders [0-9]*.csv\"}");
    ck_assert_has(slurp(".gitignore"), "*.csv\n");
    sh("$C check . && $C build .");
    site_reopen();
    ck_assert_str_eq(ask(slurp("orders/query.sql")).route, "index");
    expect("index",
           "SELECT year(placed), land, avg(\"Net Amount\") FROM orders JOIN airports ON origin = iata GROUP BY ALL");
    ck_assert_has(sh("! $C init . ../in/*"), "is a project already");
}

TEST(site_empty, a_doubtful_file_stops_it_until_the_option_is_set) {
    put("t.csv", "day,n\n01/02/2024,1\n");
    put("book.xlsx", "");
    ck_assert_has(sh("! $C init . book.xlsx; test ! -e project.json"), "save each sheet as CSV");
    ck_assert_has(sh("! $C init . t.csv"), "Then run: cuboidfs init '.'");
    edit("project.json", "`t.csv`", "`t.csv`, `csv`: {`date_format`: `%d/%m/%Y`}");
    ck_assert_has(
        sh("$C init . && $C build . && $C query . 'SELECT /*+ require_index */ month(day), sum(n) FROM t GROUP BY 1'"),
        "\n2,1\n");
}
