/* Mistakes in definitions, and aggregation groups. */
#include "tests/support/runner.h"

#include <string.h>

TEST(site_small, each_mistake_has_its_place_and_the_last_good_definition_serves) {
    static const char *const cases[][5] = {
        {"m/model.json", "`manual`,", "`manual`", "m/model.json:2:", ""},
        {"m/model.json", "`dimensions`", "`dimension`", "m/model.json: ", "did you mean \"dimensions\"?"},
        {"m/model.json", "`fact`: `sales`", "`fact`: `sale`", "fact: project.json has no table", "\"sales\""},
        {"m/model.json", "sum(price)", "sum(pirce)", "measures.revenue: unknown column", "\"price\""},
        {"m/model.json", "sum(price)", "summ(price)", "measures.revenue", "sum"},
        {"m/model.json", "sum(price)", "mode(price)", "cannot be merged", "approx_quantile"},
        {"m/model.json", "sum(price)", "price", "needs an aggregate", ""},
        {"m/model.json", "ts::DATE", "now()", "computed.day", "not deterministic"},
        {"m/model.json", "`country`]", "`store`]", "dimensions[2]", "stores.store"},
        {"m/model.json", "sales.store = ", "sales.store < ", "joins[0].on", "equalities"},
        {"m/model.json", "`inner`", "`iner`", "joins[0].type", "inner"},
        {"m/model.json", "`column`: `ts`", "`column`: `id`", "segments.column", "format"},
        {"m/indexes.json", "`country`", "`contry`", "m/indexes.json: indexes.places.dimensions", "\"country\""},
        {"m/indexes.json", "`places`: {", "`places`: {`measures`: [`revenu`],", "indexes.places.measures",
         "\"revenue\""},
        {"project.json", "`settings`: {", "`settings`: {`time_zone`: `Europe/Zurik`", "settings.time_zone", "Zurich"},
        {"project.json", "`path`", "`pth`", "project.json: tables.sales", "\"path\""},
        {"project.json", "{", "{`format`: 3,", "format", "upgrade"},
    };
    ctl("m", "build");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *good = slurp(cases[i][0]);
        edit(cases[i][0], cases[i][1], cases[i][2]);
        if (i % 4 == 0)
            site_reopen();
        ck_assert_has(problems(), cases[i][3]);
        ck_assert_has(problems(), cases[i][4]);
        ck_assert_str_eq(ask("SELECT count(*) FROM sales").route, "index");
        put(cases[i][0], good);
        ck_assert_str_eq(problems(), "");
    }
}

TEST(site_small, a_definition_may_be_absent_for_a_moment_and_saved_on_windows) {
    ctl("m", "build");
    sh("mv m/model.json m/model.json~");
    expect("index", "SELECT count(*) FROM sales");
    sh("(printf '\\xEF\\xBB\\xBF'; sed 's/$/\\r/' m/model.json~) > m/model.json");
    ck_assert_str_eq(problems(), "");
    expect("index", "SELECT count(*) FROM sales");
}

#define GROUP_A                                                                                                        \
    "`a`: {`include`: [`p`, `h1`, `h2`, `h3`, `h4`, `j1`, `j2`, `j3`], `hierarchies`: [[`h1`, `h2`, `h3`, `h4`]], "    \
    "`joint`: [[`j1`, `j2`, `j3`]]"
#define GROUP_B                                                                                                        \
    "`b`: {`include`: [`m`, `a1`, `a2`, `b1`, `b2`, `c1`, `c2`, `d1`, `d2`], `mandatory`: [`m`],"                      \
    " `joint`: [[`a1`, `a2`], [`b1`, `b2`], [`c1`, `c2`], [`d1`, `d2`]]"

static size_t cuboids_of(const char *group, int cap, struct error *err) {
    put_json("groups", text("{`groups`: {%s%s}}}", group, cap ? text(", `max_dimensions`: %d", cap) : ""));
    const char *json = slurp("groups");
    const struct indexes_def *def = indexes_def_parse(site.arena, "indexes.json", json, strlen(json), err);
    return def ? def->indexes.len : 0;
}

/* The counts are those that Apache Kylin's scheduler test asserts. */
TEST(site_empty, groups_expand_as_in_kylin) {
    static const size_t counts[][2] = {{19, 16}, {6, 5}, {15, 11}, {19, 15}};
    struct error err;
    for (int cap = 0; cap <= 3; cap++) {
        ck_assert_uint_eq(cuboids_of(GROUP_A, cap, &err), counts[cap][0]);
        ck_assert_uint_eq(cuboids_of(GROUP_B, cap, &err), counts[cap][1]);
    }
    const char *wide = "`g`: {`include`: [`a`, `b`, `c`, `d`, `e`, `f`, `g`, `h`, `i`, `j`, `k`, `l`, `m`]";
    ck_assert_uint_eq(cuboids_of(wide, 0, &err), 0);
    ck_assert_has(err.message, "8191");
    ck_assert_uint_eq(cuboids_of(wide, 2, &err), 91);
}

TEST(site_small, joins_come_in_any_order) {
    put("data/lands.csv", "code,continent\nCH,Europe\n");
    edit("project.json", "`stores`:", "`lands`: {`path`: `data/lands.csv`}, `stores`:");
    edit("m/model.json", "`joins`: [",
         "`joins`: [{`table`: `lands`, `type`: `left`, `on`: `lands.code = stores.country`}, ");
    edit("m/model.json", "`country`]", "`country`, `continent`]");
    edit("m/indexes.json", "`country`,", "`country`, `continent`,");
    ck_assert_str_eq(problems(), "");
    ctl("m", "build");
    expect(
        "index",
        "SELECT continent, count(*) FROM sales JOIN stores USING (store) LEFT JOIN lands ON code = country GROUP BY 1");
    edit("m/model.json", "sales.store =", "sales.stor =");
    ck_assert_has(problems(), "joins[1].on: unknown column \"sales.stor\"");
    edit("m/model.json", "sales.stor =", "lands.code =");
    ck_assert_has(problems(), "none of them to the fact table");
}

TEST(site_small, check_notes_doubtful_joins_and_still_passes) {
    ck_assert_str_eq(sh("$C check ."), "shop: ok (tables: 2, models: 1, queries: 0)\n");
    put("data/stores.csv", "store,country\n00,CH\n01,BR\n01,CH\n,CH\n,BR\n");
    const char *said = sh("$C check .");
    ck_assert_has(said, "joins[0]: store is a BIGINT, but store is a VARCHAR");
    ck_assert_has(said, "stores has duplicate keys (1 of them; store = 01 is in 2 rows)");
}
