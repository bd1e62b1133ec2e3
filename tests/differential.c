/* Random queries give the same answer by every route. QUERIES and SEED set how many, and which. */
#include "tests/support/queries.h"
#include "tests/support/runner.h"

#include <stdio.h>
#include <string.h>

struct tally {
    long asked, answered, by_index, mixed, on_both, wrong;
};

static void judge(struct tally *tally, struct random_query query, struct reply got, struct reply wanted) {
    const char *wrong = difference(got, wanted, query.ordered, 0);
    /* Where a rewrite fails the source steps in, which would hide it. DuckDB's optimiser has one such fault of its own.
     */
    const char *failed = strstr(got.plan_text, "\"reading ");
    if (!wrong && failed && !strstr(failed, "Failed to bind column reference"))
        wrong = text("%.200s", failed);
    if (wrong)
        printf("%s\n  on %s: %.600s\n", query.sql, engine_of(got), wrong);
    tally->wrong += wrong != NULL;
}

static void compare_routes(struct tally *tally, struct random_query query) {
    struct reply wanted = ask(text("/*+ no_index */ %s", query.sql));
    tally->asked++;
    if (wanted.error)
        return;
    struct reply got = ask(text("/*+ no_cache */ %s", query.sql));
    judge(tally, query, got, wanted);
    tally->answered++;
    tally->by_index += text_equal(got.route, "index");
    tally->mixed += text_equal(got.route, "mixed");
    if (!text_equal(got.route, "index"))
        return;
    /* The second time, the other engine. */
    struct reply again =
        ask(text("/*+ no_cache %s */ %s", text_equal(engine_of(got), "native") ? "no_native" : "", query.sql));
    judge(tally, query, again, wanted);
    tally->on_both += !text_equal(engine_of(got), engine_of(again));
}

static struct tally compare_many(long count, uint64_t seed) {
    struct tally tally = {0};
    struct arena *lasting = site.arena;
    seed_random(seed);
    while (tally.asked < count) {
        site.arena = arena_new();
        struct random_query query = random_query();
        compare_routes(&tally, query);
        if (below(3) == 0)
            compare_routes(&tally, with_other_constants(query));
        arena_free(site.arena);
    }
    site.arena = lasting;
    printf("%ld random queries: %ld valid, %ld by index, %ld mixed, %ld on both engines\n", tally.asked, tally.answered,
           tally.by_index, tally.mixed, tally.on_both);
    fflush(stdout);
    ck_assert_int_eq(tally.wrong, 0);
    ck_assert_int_gt(tally.answered, tally.asked * 9 / 10);
    return tally;
}

TEST(site_built_shop, indexes_agree_with_the_source) {
    struct tally tally = compare_many(setting("QUERIES", 2000), (uint64_t)setting("SEED", 1));
    ck_assert_int_gt(tally.by_index, tally.answered / 2);
    ck_assert_int_gt(tally.on_both, tally.answered / 5);
}

TEST(site_shop, half_outdated_indexes_agree_with_the_source) {
    sh("$C build .");
    put_rows("data/sales/part=2024-03/late.parquet",
             "SELECT * EXCLUDE (part) FROM 'data/sales/*/*.parquet' WHERE id % 40 = 0");
    sh("rm -r data/sales/part=2024-05");
    ctl("orders", "drop index=by_basket segment=2024-02");
    ctl("audience", "build segment=2024-01");
    struct tally tally = compare_many(setting("QUERIES", 2000) / 4, (uint64_t)setting("SEED", 1) + 1000);
    ck_assert_int_gt(tally.mixed, tally.answered / 3);
}
