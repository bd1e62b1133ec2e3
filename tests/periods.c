/* Hours, months and ragged ranges, from the periods that an index holds. */
#include "base/document.h"
#include "tests/support/runner.h"

/* Two years of visits, some at the very end of a day, under one index. */
static void build_visits(const char *computed, const char *segments) {
    put_rows("visits.parquet",
             "SELECT ts, ts::DATE AS d, i % 7 AS n FROM (SELECT i, CASE WHEN i % 97 > 0 THEN TIMESTAMP '2023-01-01' + "
             "to_days((i % 731)::INTEGER) + to_microseconds([0, 86399000000, 86399500000, 86399999999, "
             "i * 7919000003 % 86400000000][1 + i % 5]) END AS ts FROM range(8000) r(i))");
    put_json("project.json", "{`tables`: {`visits`: {`path`: `visits.parquet`}}}");
    json_t *names = json_in_arena(site.arena, json_loads(computed, 0, NULL)), *value;
    strings keys = {0};
    const char *name;
    json_object_foreach (names, name, value)
        PUSH(site.arena, keys, text("\"%s\"", name));
    const char *list = text_join(site.arena, keys, ", ");
    put("m/model.json", text("{\"fact\": \"visits\", \"computed\": %s, \"dimensions\": [%s], \"measures\": {\"n\": "
                             "\"sum(n)\", \"last\": \"max(ts)\"}%s}",
                             computed, list, segments));
    put("m/indexes.json", text("{\"indexes\": {\"i\": {\"dimensions\": [%s]}}}", list));
    site_reopen();
    ctl("m", "build");
}

static void expect_where(const char *route, const char *condition) {
    for (int times = 0; times < 2; times++) /* the second is the native scan's */
        expect(route, text("/*+ no_cache */ SELECT count(*), sum(n) FROM visits WHERE %s", condition));
}

TEST(site_empty, an_hourly_index_gives_hours_and_all_that_is_longer) {
    build_visits("{\"hour\": \"date_trunc('hour', ts)\"}", "");
    expect("index", "SELECT dayofweek(ts), hour(ts), count(*) FROM visits GROUP BY ALL");
    expect("index", "SELECT ts::DATE, date_trunc('month', ts), strftime(ts, '%H %p'), sum(n) FROM visits GROUP BY ALL");
    expect_where("index", "ts >= '2023-05-02 13:00' AND ts < '2024-02-01 07:00:00'");
    expect_where("source", "ts >= '2023-05-02 13:30' AND ts < '2024-02-01 07:00:00'");
    expect_where("source", "ts > '2023-05-02 00:00'");
    expect("source", "SELECT minute(ts), count(*) FROM visits GROUP BY ALL");
}

TEST(site_empty, whole_months_may_be_written_with_between) {
    build_visits("{\"month\": \"date_trunc('month', d)\", \"ts_month\": \"date_trunc('month', ts)\"}", "");
    expect_where("index", "d BETWEEN '2024-01-01' AND '2024-02-29'");
    expect_where("index", "ts::DATE BETWEEN DATE '2023-02-01' AND DATE '2023-12-31'");
    expect_where("index", "d > '2023-02-28' AND '2023-06-30' >= d");
    expect_where("index", "ts NOT BETWEEN '2023-02-01' AND '2023-03-31 23:59:59.999999'");
    expect_where("source", "d BETWEEN '2024-01-01' AND '2024-02-28'");
    expect_where("source", "ts BETWEEN '2024-01-01' AND '2024-02-29'");
    expect_where("source", "ts BETWEEN '2024-01-01' AND '2024-02-29 23:59:59'");
}

TEST(site_empty, the_edges_of_a_range_of_months_come_from_the_source) {
    build_visits("{\"month\": \"date_trunc('month', d)\"}", ", \"segments\": {\"column\": \"d\", \"every\": \"year\"}");
    expect_where("mixed", "d BETWEEN '2023-02-10' AND '2024-02-28'");
    expect_where("mixed", "d > '2023-12-30'");
}

TEST(site_empty, a_test_of_the_time_of_day_spares_the_source) {
    build_visits("{\"day\": \"ts::DATE\", \"early\": \"CAST(ts AS TIME) <= TIME '23:59:59'\"}", "");
    expect_where("index", "ts BETWEEN '2024-01-01' AND '2024-03-31 23:59:59'");
    expect_where("index", "ts BETWEEN '2023-01-07' AND '2023-04-11 23:59:59'");
    expect_where("index", "(TIMESTAMP '2023-04-11 23:59:59' < ts) IS NOT FALSE");
    expect_where("source", "ts < '2023-04-11 23:59:59'");
    expect_where("source", "ts <= DATE '2023-04-11 23:59:59'");
}

TEST(site_empty, an_edge_may_be_computed_from_the_data) {
    build_visits("{\"day\": \"ts::DATE\"}", "");
    expect_where("index", "ts >= (SELECT max(ts)::DATE - 30 FROM visits)");
    expect_where("index", "ts >= (SELECT date_trunc('month', max(ts)) - INTERVAL 30 DAY FROM visits)");
    expect_where("index", "ts < (SELECT max(ts)::DATE FROM visits) - INTERVAL '2 months'");
    expect_where("mixed", "ts >= (SELECT max(ts) - INTERVAL 30 DAY FROM visits)");
    expect_where("mixed", "ts >= (SELECT max(ts)::DATE - INTERVAL 30 HOUR FROM visits)");
    expect_where("mixed", "ts > (SELECT max(ts)::DATE - 30 FROM visits)");
}
