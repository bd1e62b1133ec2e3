/* import-kylin. */
#include "tests/support/runner.h"

#include <string.h>

static const char *column(int id, const char *reference, const char *status) {
    return text("{`id`: %d, `name`: `c%d`, `column`: `%s`, `status`: `%s`}", id, id, reference, status);
}

static const char *measure(int id, const char *name, const char *expression, const char *returns,
                           const char *references) {
    strings parameters = text_split(site.arena, references, " ");
    EACH (each, parameters)
        *each = text("{`type`: `%s`, `value`: `%s`}", strchr(*each, '.') ? "column" : "constant", *each);
    return text("{`id`: %d, `name`: `%s`, `function`: {`expression`: `%s`, `returntype`: `%s`, `parameters`: [%s]}}",
                100000 + id, name, expression, returns, text_join(site.arena, parameters, ", "));
}

static const char *list_of(const char *const *items, size_t count) {
    return text_join(site.arena, (strings){.at = (const char **)items, .len = count}, ", ");
}
#define LIST(...) list_of((const char *[]){__VA_ARGS__}, sizeof((const char *[]){__VA_ARGS__}) / sizeof(char *))

static void put_table(const char *schema, const char *name, const char *typed_columns) {
    strings words = text_split(site.arena, typed_columns, " "), described = {0};
    for (size_t i = 0; i < words.len; i += 2)
        PUSH(site.arena, described, text("{`name`: `%s`, `datatype`: `%s`}", words.at[i], words.at[i + 1]));
    put_json(text("../../kylin/table/%s.%s.json", schema, name),
             text("{`database`: `%s`, `name`: `%s`, `columns`: [%s]}", schema, name,
                  text_join(site.arena, described, ", ")));
}

static void site_with_metadata(void) {
    site_small();
    sh("rm -r m");
    put("data/geo.regions/all.csv", "CODE,REGION\nCH,Europe\nBR,America\n");
    put_table("DEFAULT", "SALES",
              "ID bigint TS timestamp STORE integer CHANNEL varchar(9) PRICE decimal(9,2) BUYER string");
    put_table("DEFAULT", "STORES", "STORE integer COUNTRY varchar(2)");
    put_table("GEO", "REGIONS", "CODE char(2) REGION varchar(20)");
    put_json("../../kylin/model_desc/u1.json",
             text("{`uuid`: `u1`, `alias`: `orders`, `fact_table`: `DEFAULT.SALES`, `filter_condition`: `SALES.ID >= "
                  "0`, `join_tables`: ["
                  " {`table`: `GEO.REGIONS`, `alias`: `R`, `join`: {`type`: `LEFT`, `primary_key`: [`R.CODE`], "
                  "`foreign_key`: [`STORES.COUNTRY`]}},"
                  " {`table`: `DEFAULT.STORES`, `join`: {`type`: `INNER`, `primary_key`: [`STORES.STORE`], "
                  "`foreign_key`: [`SALES.STORE`]}},"
                  " {`table`: `DEFAULT.STORES`, `alias`: `OLD`, `join`: {`type`: `LEFT`, `primary_key`: [`OLD.STORE`], "
                  "`foreign_key`: [`SALES.STORE`], `non_equi_join_condition`: {}}}],"
                  " `computed_columns`: [{`tableAlias`: `SALES`, `columnName`: `TWICE_GROSS`, `expression`: "
                  "`SALES.GROSS * 2`},"
                  " {`tableAlias`: `SALES`, `columnName`: `GROSS`, `expression`: `\\`SALES\\`.\\`PRICE\\` + 1`},"
                  " {`tableAlias`: `SALES`, `columnName`: `DAY`, `expression`: `CAST(DEFAULT.SALES.TS AS DATE)`},"
                  " {`tableAlias`: `SALES`, `columnName`: `SCORE`, `expression`: `my_udf(SALES.PRICE)`}],"
                  " `partition_desc`: {`partition_date_column`: `SALES.TS`, `partition_date_format`: `yyyy-MM-dd`}, "
                  "`multi_partition_desc`: {`columns`: [`SALES.CHANNEL`]},"
                  " `all_named_columns`: [%s], `all_measures`: [%s]}",
                  LIST(column(0, "SALES.CHANNEL", "DIMENSION"), column(1, "R.REGION", "DIMENSION"),
                       column(2, "STORES.COUNTRY", "DIMENSION"), column(3, "SALES.DAY", "DIMENSION"),
                       column(4, "SALES.ID", "EXIST"), column(5, "SALES.GONE", "TOMB"),
                       column(6, "SALES.SCORE", "DIMENSION"), column(7, "OLD.COUNTRY", "DIMENSION"),
                       column(8, "SALES.BUYER", "EXIST")),
                  LIST(measure(0, "COUNT_ALL", "COUNT", "bigint", "1"),
                       measure(1, "GMV", "SUM", "decimal", "SALES.TWICE_GROSS"),
                       measure(2, "BUYERS", "COUNT_DISTINCT", "hllc(10)", "SALES.BUYER"),
                       measure(3, "TOP", "TOP_N", "topn(10)", "SALES.PRICE SALES.BUYER"),
                       measure(4, "P", "PERCENTILE_APPROX", "percentile(100)", "SALES.PRICE"),
                       measure(5, "R", "CORR", "double", "SALES.PRICE SALES.ID"),
                       measure(6, "LAST", "SUM_LC", "decimal", "SALES.PRICE SALES.TS"),
                       measure(7, "ONES", "SUM", "bigint", "1"), measure(8, "LEAST", "MIN", "decimal", "SALES.PRICE"),
                       measure(9, "STORES", "COUNT_DISTINCT", "bitmap", "SALES.STORE"))));
    put_json("../../kylin/index_plan/u1.json",
             "{`uuid`: `u1`, `indexes`: [{`id`: 0, `dimensions`: [0, 3], `measures`: [100000, 100003], `layouts`: "
             "[{`id`: 1, `col_order`: [3, 0, 100000, 100003]}]},"
             " {`id`: 20000000000, `dimensions`: [4, 8], `layouts`: [{`id`: 20000000001, `col_order`: [4, 8, 6], "
             "`sort_by_columns`: [4], `shard_by_columns`: [8]}]}],"
             " `rule_based_index`: {`dimensions`: [0, 1, 2, 3], `measures`: [100000, 100001, 100002, 100004, 100005, "
             "100006, 100007, 100008, 100009], `global_dim_cap`: 1,"
             " `aggregation_groups`: [{`includes`: [0, 1, 2, 3, 7], `select_rule`: {`mandatory_dims`: [0], "
             "`hierarchy_dims`: [[1, 2]], `joint_dims`: []}}]}}");
}

static const char *import(void) {
    return sh("$C import-kylin ../../kylin .");
}

TEST(site_with_metadata, an_imported_model_answers_kylins_queries) {
    const char *account = import();
    ck_assert_has(account, "orders: joins 2, computed 3, dimensions 5, measures 10, indexes 4, groups 1\n");
    const char *const told[] = {"the join of OLD: its condition is not only equalities",
                                "the computed column SCORE: ", "the column OLD.COUNTRY: it needs OLD",
                                "the measure LAST: there is no measure like SUM_LC",
                                "GEO.REGIONS: put its files in data/geo.regions/"};
    for (size_t i = 0; i < COUNT_OF(told); i++)
        ck_assert_has(account, told[i]);
    ck_assert_has(slurp("project.json"), "data/sales/*.parquet");
    site_reopen();
    ck_assert_str_eq(problems(), "");
    ctl("orders", "build");
    ck_assert_has(status_file("orders", "segments"), "2024-01/web");
    const char *from = "FROM \"DEFAULT\".SALES JOIN STORES ON SALES.STORE = STORES.STORE LEFT JOIN GEO.REGIONS R ON "
                       "STORES.COUNTRY = R.CODE WHERE ID >= 0";
    const char *const asked[][2] = {
        {"SELECT REGION, sum(SALES.TWICE_GROSS), count(DISTINCT BUYER), count(DISTINCT SALES.STORE), min(PRICE), "
         "sum(1), round(corr(PRICE, ID), 6) %s GROUP BY 1 ORDER BY 1",
         "orders/group_1:SALES.CHANNEL+R.REGION"},
        {"SELECT approx_count_distinct(BUYER), percentile_approx(PRICE, 0.9) %s", "orders/group_1:SALES.CHANNEL"},
        {"SELECT BUYER, sum(PRICE) %s GROUP BY 1 ORDER BY 2 DESC LIMIT 3", "orders/layout_1_TOP"},
        {"SELECT COUNTRY, CAST(TS AS DATE), min(PRICE) %s GROUP BY 1, 2 ORDER BY 1, 2", "orders/base"},
    };
    for (size_t i = 0; i < COUNT_OF(asked); i++) {
        const char *gap = strstr(asked[i][0], "%s"),
                   *sql = text("%.*s%s%s", (int)(gap - asked[i][0]), asked[i][0], from, gap + 2);
        struct reply got = ask_in("orders", sql);
        ck_assert_pstr_eq(got.error, NULL);
        ck_assert_str_eq(only_index(got), asked[i][1]);
        ck_assert_pstr_eq(difference(got, ask_in("orders", text("/*+ no_index */ %s", sql)), true, i == 1 ? 0.02 : 0),
                          NULL);
    }
    ck_assert_has(slurp("orders/indexes.json"), "\"shard_by\": \"SALES.BUYER\"");
}

TEST(site_with_metadata, an_import_overwrites_nothing_and_tells_of_bad_files) {
    int status;
    put("../../kylin/model_desc/broken.json", "{");
    put_json("../../kylin/model_desc/u2.json", "{`alias`: `../outside`, `fact_table`: `DEFAULT.SALES`}");
    put_json("../../kylin/model_desc/u3.json",
             "\xEF\xBB\xBF{`alias`: `bare`, `fact_table`: `ERP.STORES`, `join_tables`: [7], `all_measures`: [null], "
             "`all_named_columns`: [{}]}");
    const char *account = import();
    ck_assert_has(account, "model_desc/broken.json: invalid JSON");
    ck_assert_has(account, "../outside: the whole model, since its name");
    ck_assert_has(account, "bare: its indexes, since");
    edit("orders/model.json", "`fact`", "`priority`: 3, `fact`");
    ck_assert_has(shell(&status, "$C import-kylin ../../kylin ."),
                  "orders: the whole model, since the project has one");
    ck_assert_int_ne(status, 0);
    ck_assert_has(slurp("orders/model.json"), "priority");
    ck_assert_has(shell(&status, "$C import-kylin data ."), "has no model_desc");
    sh("$C import-kylin ../../kylin ../new; grep -q 'DECIMAL(9,2)' ../new/project.json");
}

TEST(site_with_metadata, a_backup_of_all_projects_gives_the_one_of_our_name) {
    int status;
    sh("cd ../..; mkdir -p flat/TABLE_INFO; cp kylin/table/DEFAULT.SALES.json flat/TABLE_INFO/shop.DEFAULT.SALES.json");
    put_json("../../flat/MODEL/u1.json",
             "{`uuid`: `u1`, `alias`: `ours`, `project`: `shop`, `fact_table`: `DEFAULT.SALES`, "
             "`computed_column_uuids`: [`c1`, 7], `filter_condition`: `SALES.ID + 1`}");
    put_json("../../flat/MODEL/u2.json", "{`alias`: `theirs`, `project`: `hr`, `fact_table`: `HR.STAFF`}");
    put_json("../../flat/COMPUTE_COLUMN/c1.json",
             "{`project`: `shop`, `tableAlias`: `SALES`, `columnName`: `DOW`, `expression`: `dayofweek(SALES.TS)`}");
    ck_assert_has(shell(&status, "$C import-kylin ../../flat ../other"), "several projects: shop, hr");
    const char *account = sh("$C import-kylin ../../flat ../shop");
    ck_assert_has(account, "ours: joins 0, computed 1");
    ck_assert_has(account, "ours: Kylin's meaning of dayofweek(): here Sunday is 0");
    ck_assert_has(account, "the filter, so all rows are built: it is no condition");
    ck_assert_ptr_null(strstr(account, "theirs"));
    sh("$C import-kylin ../../flat ../hr; grep -q '\"default_schema\": \"HR\"' ../hr/project.json");
}

TEST(site_with_metadata, a_table_lends_its_files_to_an_only_namesake) {
    put_table("EU", "STORES", "STORE integer");
    put_table("EU", "UNUSED", "ID integer");
    put_json("../../kylin/model_desc/u2.json", "{`alias`: `eu`, `fact_table`: `EU.STORES`}");
    const char *account = import();
    ck_assert_has(account, "EU.STORES: put its files in data/eu.stores/");
    ck_assert_has(account, "EU.UNUSED: no model uses this table");
    sh("rm ../../kylin/table/DEFAULT.SALES.json");
    put_json("../../kylin/model_desc/u3.json", "{`alias`: `erp`, `fact_table`: `ERP.SALES`}");
    ck_assert_has(import(), "ERP.SALES: reads the files of sales");
}
