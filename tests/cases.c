/* The shop's case files: each query has plain DuckDB's answer, by the route that its heading names. */
#include "tests/support/runner.h"

#include <string.h>

static void run_case(char *heading) {
    char *sql = strchr(heading, '\n'), *reference = strstr(sql, "-- same as\n");
    *sql++ = '\0';
    if (reference)
        *reference = '\0';
    strings words = text_split(site.arena, heading, ": ");
    reference = reference ? reference + strlen("-- same as\n") : sql;
    if (words.len == 2) {
        expect_like(words.at[1], sql, reference);
        return;
    }
    struct reply got = ask(sql);
    const char *wrong = difference(got, peer(reference), true, strtod(words.at[2], NULL));
    ck_assert_msg(!wrong && text_equal(got.route, words.at[1]), "%s by %s: %s", heading, got.route, wrong);
}

TEST_LOOP(site_built_shop, each_case_has_its_answer_and_route, 3) {
    static const char *const files[] = {"basic", "rewrites", "traps"};
    char *at = (char *)slurp(text(SOURCE_FOLDER "/tests/shop/cases/%s.sql", files[_i]));
    size_t count = 0;
    for (char *next; at; at = next, count++) {
        for (next = at; (next = strstr(next + 1, "\n-- ")) && text_starts(next, "\n-- same as");)
            ;
        if (next)
            *next++ = '\0';
        run_case(at + strlen("-- "));
    }
    ck_assert_uint_gt(count, 20);
}
