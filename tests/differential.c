/* Random queries give the same answer by every route. QUERIES and SEED set how many, and which. */
#include "tests/support/queries.h"
#include "tests/support/runner.h"

#include <stdio.h>
#include <string.h>

struct tally {
    long asked, answered, by_index, mixed, wrong;
};

static void compare_routes(struct tally *tally) {
    struct random_query query = random_query();
    struct reply wanted = ask(text("/*+ no_index */ %s", query.sql)), got = ask(query.sql);
    tally->asked++;
    if (wanted.error)
        return;
    const char *wrong = difference(got, wanted, query.ordered, 0);
    if (!wrong && strstr(got.plan_text, "\"reading "))
        wrong = text("%.200s", strstr(got.plan_text, "\"reading ")); /* the source stepped in, which hides a faulty rewrite */
    if (wrong)
        printf("%s\n  %.600s\n", query.sql, wrong);
    tally->answered++;
    tally->wrong += wrong != NULL;
    tally->by_index += text_equal(got.route, "index");
    tally->mixed += text_equal(got.route, "mixed");
}

static struct tally compare_many(long count, uint64_t seed) {
    struct tally tally = {0};
    struct arena *lasting = site.arena;
    seed_random(seed);
    while (tally.asked < count) {
        site.arena = arena_new();
        compare_routes(&tally);
        arena_free(site.arena);
    }
    site.arena = lasting;
    printf("%ld random queries: %ld valid, %ld by index, %ld mixed\n", tally.asked, tally.answered, tally.by_index, tally.mixed);
    fflush(stdout);
    ck_assert_int_eq(tally.wrong, 0);
    ck_assert_int_gt(tally.answered, tally.asked * 9 / 10);
    return tally;
}

TEST(site_built_shop, indexes_agree_with_the_source) {
    struct tally tally = compare_many(setting("QUERIES", 2000), (uint64_t)setting("SEED", 1));
    ck_assert_int_gt(tally.by_index, tally.answered / 2);
}

TEST(site_shop, half_outdated_indexes_agree_with_the_source) {
    sh("$C build .");
    put_rows("data/sales/part=2024-03/late.parquet", "SELECT * EXCLUDE (part) FROM 'data/sales/*/*.parquet' WHERE id % 40 = 0");
    sh("rm -r data/sales/part=2024-05");
    ctl("orders", "drop index=by_basket segment=2024-02");
    ctl("audience", "build segment=2024-01");
    struct tally tally = compare_many(setting("QUERIES", 2000) / 4, (uint64_t)setting("SEED", 1) + 1000);
    ck_assert_int_gt(tally.mixed, tally.answered / 3);
}
