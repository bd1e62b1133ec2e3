/* From bare files to a model. */
#include "tests/support/runner.h"

#include <string.h>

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
    ck_assert_has(slurp("project.json"), "\"path\": \"../in/Orders [0-9]*.csv\"");
    ck_assert_has(slurp("project.json"), "\"columns\": {\"Net Amount\": \"DECIMAL(18,2)\"}");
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
    put("book.xls", "");
    ck_assert_has(sh("! $C init . book.xls; test ! -e project.json"), "save each sheet as CSV");
    ck_assert_has(sh("! $C init . t.csv"), "Then run: cuboidfs init '.'");
    edit("project.json", "`t.csv`", "`t.csv`, `csv`: {`date_format`: `%d/%m/%Y`}");
    ck_assert_has(
        sh("$C init . && $C build . && $C query . 'SELECT /*+ require_index */ month(day), sum(n) FROM t GROUP BY 1'"),
        "\n2,1\n");
}

static void expect_all(const char *said, const char *const *choices, size_t count) {
    for (size_t i = 0; i < count; i++)
        ck_assert_has(said, choices[i]);
}

TEST(site_empty, a_warehouse_has_several_facts_surrogate_keys_and_a_calendar) {
    put_rows("../in/date_dim.parquet", "SELECT 2450000 + i AS d_date_sk, DATE '2022-01-01' + i::INTEGER AS d_date, "
                                       "year(d_date) AS d_year FROM range(900) r(i)");
    put_rows("../in/customer_address.parquet",
             "SELECT i AS ca_address_sk, 'AAAA' || i AS ca_address_id, 'S' || i % 5 AS ca_state FROM range(200) r(i)");
    put_rows("../in/customer_demographics.parquet",
             "SELECT i AS cd_demo_sk, i % 2 = 0 AS cd_married, i % 3 AS cd_cars FROM range(90) r(i)");
    put_rows("../in/household_demographics.parquet",
             "SELECT i AS hd_demo_sk, 'P' || i % 4 AS hd_potential, 1 AS hd_one FROM range(70) r(i)");
    put_rows(
        "../in/customer.parquet",
        "SELECT i AS c_customer_sk, 'AAAA' || i AS c_customer_id, i % 200 AS c_current_addr_sk FROM range(400) r(i)");
    put_rows("../in/web_sales.parquet", "SELECT 2450000 + i % 700 AS ws_sold_date_sk, 2450005 + i % 700 AS "
                                        "ws_ship_date_sk, i % 400 AS ws_bill_customer_sk, "
                                        "i % 60 AS ws_cdemo_sk, i % 50 AS ws_hdemo_sk, i // 3 AS ws_order_number, i % "
                                        "9 AS ws_net_paid FROM range(9000) r(i)");
    put_rows("../in/web_returns.parquet", "SELECT 2450000 + i % 700 AS wr_returned_date_sk, i % 200 AS wr_addr_sk, i % "
                                          "7 AS wr_fee FROM range(2000) r(i)");
    static const char *const choices[] = {"web_sales.ws_sold_date_sk = date_dim.d_date_sk",
                                          "web_sales.ws_ship_date_sk = ship_date.d_date_sk",
                                          "ws_bill_customer_sk = customer.c_customer_sk",
                                          "ws_cdemo_sk = customer_demographics.cd_demo_sk",
                                          "ws_hdemo_sk = household_demographics.hd_demo_sk",
                                          "customer.c_current_addr_sk = customer_address.ca_address_sk",
                                          "Time:        date_dim.d_date, in a segment a year",
                                          "sum and mean of ws_net_paid\n",
                                          "the distinct count of ws_bill_customer_sk",
                                          "Fact table:  web_returns",
                                          "in web_sales, web_returns."};
    const char *said = sh("$C init . ../in/* && $C build .");
    expect_all(said, choices, COUNT_OF(choices));
    ck_assert_ptr_null(strstr(said, "_id = "));
    ck_assert_ptr_null(strstr(said, "hd_demo_sk = customer"));
    ck_assert_has(slurp("web_sales/model.json"), "\"total_net_paid\": \"sum(ws_net_paid)\"");
    site_reopen();
    expect("index", "SELECT month(d_date), count(DISTINCT ws_bill_customer_sk) FROM web_sales JOIN date_dim ON "
                    "ws_sold_date_sk = d_date_sk GROUP BY 1");
    expect(
        "index",
        "SELECT ca_state, avg(wr_fee) FROM web_returns, customer_address WHERE wr_addr_sk = ca_address_sk GROUP BY 1");
}

TEST(site_empty, lines_take_their_date_from_their_header_and_money_is_exact) {
    put_rows("../in/orders.csv", "SELECT i AS orderId, TIMESTAMP '2024-01-01' + to_hours(i) AS placedAt, i % 99 AS "
                                 "userId, i / 8 AS total FROM range(1500) r(i)");
    put_rows("../in/lines.csv", "SELECT i // 2 AS orderId, i % 2 AS lineNo, i % 300 / 10 AS unitPrice, i / 7 AS cost, "
                                "0.25 AS taxRate FROM range(3000) r(i)");
    static const char *const choices[] = {
        "Money:       lines.unitPrice, as DECIMAL(18,2)\nMoney:       orders.total, as DECIMAL(18,3)\n\n",
        "Time:        placedAt, in a segment a year", "sum and mean of unitPrice, cost, taxRate\n",
        "Fact table:  orders"};
    expect_all(sh("$C init . ../in/* && $C build ."), choices, COUNT_OF(choices));
    site_reopen();
    struct reply reply =
        ask("SELECT year(placedAt) AS y, sum(unitPrice) AS s FROM lines JOIN orders USING (orderId) GROUP BY 1");
    ck_assert_str_eq(text("%s %s", reply.route, reply.csv), "index y,s\n2024,44850.00\n");
    ck_assert_has(sh("echo 1,1,0.125,1,1 >> ../in/lines.csv; $C check ."),
                  "unitPrice has up to 3 decimals, which DECIMAL(18,2)");
}
