/* Changes to data and definitions, and the verbs of ctl. */
#include "engine/build/units.h"
#include "tests/support/runner.h"

#define REPORT "SELECT country, channel, count(*), sum(price) FROM sales JOIN stores USING (store) GROUP BY ALL"
#define DAILY "SELECT ts::DATE, sum(price) FROM sales GROUP BY 1"

static void site_built(void) {
    site_small();
    ck_assert_uint_eq(ctl("m", "build"), 6);
}

TEST(site_built, a_change_shows_at_once_and_only_its_segments_are_built_again) {
    ck_assert_uint_eq(ctl("m", "build"), 0);
    put_rows("data/sales/4.parquet", "SELECT * REPLACE (ts + INTERVAL 3 MONTH AS ts) FROM 'data/sales/1.parquet'");
    ck_assert_int_eq(segment_count(expect("mixed", REPORT), "read"), 3);
    ck_assert_uint_eq(ctl("m", "build"), 2);
    put_rows("data/sales/2.parquet", "FROM 'data/sales/2.parquet' WHERE id % 2 = 0");
    ck_assert_int_eq(segment_count(expect("mixed", REPORT), "read"), 3);
    ck_assert_uint_eq(ctl("m", "build"), 2);
    sh("rm data/sales/3.parquet");
    expect("index", REPORT);
    ck_assert_uint_eq(ctl("m", "build"), 0);
    put_rows("data/sales/late.parquet", "FROM 'data/sales/*.parquet' WHERE id % 100 = 0 AND ts < '2024-03-01'");
    expect("mixed", REPORT);
    ck_assert_uint_eq(ctl("m", "build"), 4);
    expect("index", REPORT);
}

TEST(site_built, an_edited_lookup_outdates_only_the_queries_that_join_it) {
    edit("data/stores.csv", "BR", "AT");
    expect("source", REPORT);
    expect("index", DAILY);
    edit("data/stores.csv", "AT", "BR");
    expect("index", REPORT);
    edit("data/stores.csv", "1,BR", "1,BR\n1,AT");
    ctl("m", "build");
    expect("index", REPORT);
    expect("source", DAILY);
}

TEST(site_built, a_file_with_a_wider_type_widens_the_table) {
    put_rows("data/sales/4.parquet", "SELECT 1.125::DECIMAL(12, 3) AS price, TIMESTAMP '2024-04-01' AS ts");
    const char *before = ask("SELECT sum(price) AS s FROM sales").csv;
    ck_assert_str_eq(before, "s\n148922.625\n");
    ctl("m", "build");
    ck_assert_str_eq(ask("SELECT /*+ require_index */ sum(price) AS s FROM sales").csv, before);
}

TEST(site_built, a_broken_source_is_named_and_never_published) {
    sh("cp data/sales/2.parquet ../whole; head -c 900 ../whole > data/sales/4.parquet");
    struct error err;
    ck_assert_has(ask(REPORT).error, "4.parquet");
    ck_assert(!try_ctl("m", "build", &err));
    ck_assert_has(status_file("m", "jobs"), "4.parquet");
    sh("cat ../whole > data/sales/4.parquet");
    expect("mixed", REPORT);
    sh("rm data/stores.csv");
    ck_assert_has(ask(REPORT).error, "no file matches data/stores.csv");
    ck_assert_has(problems(), "tables.stores");
}

TEST(site_built, edits_to_the_model_keep_what_they_do_not_affect) {
    const char *model = slurp("m/model.json"), *indexes = slurp("m/indexes.json");
    edit("m/model.json", "`dimensions`: [", "`dimensions`: [`buyer`, ");
    edit("m/indexes.json", "`daily`", "`renamed`");
    ck_assert_uint_eq(ctl("m", "build"), 0);
    edit("m/indexes.json", "`places`: {", "`days`: {`dimensions`: [`day`]}, `places`: {`measures`: [`revenue`], ");
    ck_assert_uint_eq(ctl("m", "build"), 3);
    ck_assert_has(status_file("m", "jobs"), " join=0 "); /* it was rolled up */
    ck_assert_str_eq(only_index(expect("index", DAILY)), "m/days");
    edit("m/model.json", "`measures`: {", "`measures`: {`top`: `max(price)`, ");
    ck_assert_uint_eq(ctl("m", "build"), 6);
    edit("m/model.json", "`month`", "`year`");
    ck_assert_uint_eq(ctl("m", "build"), 3);
    put("m/model.json", model);
    put("m/indexes.json", indexes);
    expect("index", REPORT);
    ck_assert_uint_eq(ctl("m", "build"), 0);
}

TEST(site_built, what_has_expired_is_swept) {
    const char *count = "find ../.cuboidfs -name '*.parquet' | wc -l";
    edit("m/indexes.json", "`country`, ", "");
    sh("touch ../.cuboidfs/cuboids/shop/m/2024-01/daily/leftover.parquet");
    ctl("m", "build");
    ck_assert_str_eq(sh("%s", count), "9\n");
    struct error err;
    ck_assert(catalog_run(site.engine->workspace->catalog, &err,
                          "UPDATE cuboid SET expires_at = expires_at - 7 * 24 * 3600 * 1000", ""));
    ctl("m", "build");
    ck_assert_str_eq(sh("%s", count), "6\n");
    expect("index", DAILY);
}

TEST(site_built, built_freshness_serves_without_the_source) {
    edit("m/model.json", "{", "{`freshness`: `built`,");
    struct reply before = expect("index", REPORT);
    put_rows("data/sales/2.parquet", "FROM 'data/sales/2.parquet' WHERE id % 2 = 0");
    ck_assert_ptr_null(difference(ask(REPORT), before, false, 0));
    ck_assert_has(ask(REPORT).plan_text, "\"freshness\": \"built\"");
    ctl("m", "build");
    before = expect("index", REPORT);
    sh("rm -r data");
    site_reopen();
    ck_assert_ptr_null(difference(ask(REPORT), before, false, 0));
    ck_assert_str_eq(ask("SELECT count(*) AS n FROM sales WHERE ts < '2024-02-01'").csv, "n\n372\n");
    ck_assert_has(ask("SELECT max(id) FROM sales").error, "no file matches");
}

TEST(site_built, what_is_dropped_stays_so_until_it_is_built_by_name) {
    ctl("m", "drop index=daily segment=2024-02");
    ck_assert_int_eq(segment_count(expect("mixed", DAILY), "from_source"), 1);
    ck_assert_has(status_file("m", "segments"), "2024-02,partial,348,1,1,");
    ck_assert_has(status_file("m", "indexes"), "daily,aggregate,partial,day channel,2,");
    ck_assert_uint_eq(ctl("m", "build"), 0);
    ctl("m", "drop index=daily");
    expect("source", DAILY);
    ck_assert_uint_eq(ctl("m", "build index=daily segment=2024-01"), 1);
    ck_assert_uint_eq(ctl("m", "build"), 0);
    ck_assert_uint_eq(ctl("m", "build index=daily"), 2);
    ck_assert_uint_eq(ctl("m", "rebuild segment=2024-03"), 2);
    expect("index", DAILY);
    struct error err;
    ck_assert(!try_ctl("m", "drop segment=2024-13", &err) && !try_ctl("m", "build index=dayly", &err));
    ck_assert_has(err.hint, "daily");
}

TEST(site_small, days_merge_into_a_month) {
    edit("m/model.json", "`month`", "`day`");
    ck_assert_uint_eq(ctl("m", "build"), 182);
    ctl("m", "drop segment=2024-03");
    ck_assert_has(status_file("m", "segments"), "\n2024-03-31,dropped,");
    ck_assert_uint_eq(ctl("m", "build segment=2024-03"), 62);
    ck_assert_uint_eq(ctl("m", "merge 2024-02-01 2024-02-29"), 2);
    ck_assert_int_eq(segment_count(expect("index", DAILY), "read"), 63);
    ck_assert_has(status_file("m", "segments"), "\n2024-02-01..2024-02-29,ready,348,");
    expect("mixed",
           "SELECT country, count(*) FROM sales JOIN stores USING (store) WHERE ts >= '2024-02-10' GROUP BY 1");
    put_rows("data/sales/late.parquet", "FROM 'data/sales/2.parquet' LIMIT 30");
    ck_assert_uint_eq(ctl("m", "build"), 2);
    ck_assert_uint_eq(ctl("m", "merge 2024-01-31 2024-02-01..2024-02-29"), 2);
    ck_assert_int_eq(segment_count(expect("index", REPORT), "read"), 62);
}

TEST(site_small, a_merge_keeps_unmatched_rows_and_details) {
    const char *outer = "SELECT country, count(*), sum(price) FROM sales LEFT JOIN stores USING (store) GROUP BY 1";
    const char *inner = "SELECT channel, sum(price) FROM sales JOIN stores USING (store) GROUP BY 1";
    put("data/stores.csv", "store,country\n0,CH\n1,BR\n");
    edit("m/indexes.json", "`daily`", "`rows`: {`columns`: [`id`, `price`]}, `daily`");
    ctl("m", "build");
    struct arena *arena = site.arena;
    struct error err;
    struct snapshot *snapshot = project_snapshot(site.project, ALL_TABLES, NULL, &err);
    struct layout layout;
    ck_assert(layout_load(arena, project_model_key(site.project, "m"), &layout, &err));
    map_put(&layout.merged, "2024-01", "2024-03");
    units planned = units_plan(&layout, snapshot_coverage(snapshot, "m"), &(struct command){.verb = VERB_BUILD});
    ck_assert(planned.len == 1 && !planned.at[0].from_source.len && planned.at[0].rollups.len == 3);
    snapshot_release(snapshot);
    ck_assert_uint_eq(ctl("m", "merge 2024-01 2024-03"), 3);
    ck_assert_has(status_file("m", "segments"), "\n2024-01..2024-03,ready,1092,");
    expect("index", outer);
    expect("index", inner);
    expect("index", "SELECT price FROM sales WHERE id = 500");
}

TEST(site_built, many_late_files_are_compacted) {
    for (int i = 0; i < 8; i++) {
        put_rows(text("data/sales/late%d.parquet", i), "FROM 'data/sales/2.parquet' LIMIT 3");
        ck_assert_uint_eq(ctl("m", "build"), 2);
    }
    expect("index", DAILY);
    ck_assert_has(status_file("m", "indexes"), "daily,aggregate,ready,day channel,3,182,");
}

TEST(site_small, a_second_partition_level_prunes) {
    edit("m/model.json", "`every`", "`by`: `sales.store`, `every`");
    ck_assert_uint_eq(ctl("m", "build"), 18);
    struct reply reply = expect(
        "index", "SELECT channel, sum(price) FROM sales WHERE store IN (0, 2) AND ts >= '2024-03-01' GROUP BY 1");
    ck_assert_int_eq(segment_count(reply, "read"), 2);
    ck_assert_int_eq(segment_count(reply, "pruned"), 7);
    ctl("m", "drop segment=2024-01/1");
    expect("mixed", REPORT);
}

TEST(site_small, integer_dates_make_segments) {
    put_rows("data/keys.parquet", "SELECT strftime(ts, '%Y%m%d')::INTEGER AS day_key, price FROM "
                                  "'data/sales/*.parquet' UNION ALL VALUES (NULL, 1), (0, 2)");
    put_json("project.json", "{`tables`: {`keyed`: {`path`: `data/keys.parquet`}}}");
    put_json("m/model.json", "{`fact`: `keyed`, `measures`: {`r`: `sum(price)`}, `segments`: {`column`: `day_key`, "
                             "`format`: `%Y%m%d`, `every`: `month`}}");
    put_json("m/indexes.json", "{`indexes`: {`total`: {`dimensions`: []}}}");
    ck_assert_uint_eq(ctl("m", "build"), 4);
    ck_assert_int_eq(
        segment_count(expect("index", "SELECT sum(price) FROM keyed WHERE day_key BETWEEN 20240200 AND 20240399"),
                      "read"),
        2);
    expect("mixed", "SELECT sum(price) FROM keyed WHERE day_key < 20240215");
}

TEST(site_built, hits_and_queries_are_recorded) {
    ask(DAILY);
    ask(DAILY " ORDER BY 1");
    ask("SELECT nothing");
    ck_assert_has(sh("cat <<'END' | cut -d, -f1,8\n%sEND", status_file("m", "indexes")), "daily,2\nplaces,0\n");
    ck_assert_has(status_file(NULL, "history"), "GROUP BY 1\",index,m/daily,91,");
    ck_assert_has(status_file(NULL, "history"), "SELECT nothing,,,0,");
}
