/* Input past the stated limits. */
#include "tests/support/runner.h"

TEST(site_small, input_past_a_limit_is_refused_and_the_daemon_lives) {
    ctl("m", "build");
    mount_site("memory=512M");
    const char *output = sh("cd $M; try() { ! cat q.csv 2> /dev/null; cat q.error; };"
                            " head -c 9000000 /dev/zero | tr '\\0' ' ' > q.sql; try;"
                            " (echo SELECT; printf '(%%.0s' $(seq 5000)) > q.sql; try;"
                            " (echo SELECT 1; printf '+1%%.0s' $(seq 50000)) > q.sql; try;"
                            " echo 'SELECT len(list(repeat(i::VARCHAR, 50))) FROM range(100000000) r(i)' > q.sql; try;"
                            " cp m/model.json good; printf '[%%.0s' $(seq 100000) > m/model.json; cat m/model.error; "
                            "truncate -s 9M m/model.json; cat m/model.error; mv good m/model.json;"
                            " ! cat m/cube/$(printf 'channel=web/%%.0s' $(seq 200))total.csv 2>&1 | tail -c 30;"
                            " (echo 'SELECT count(*) FROM sales WHERE channel IN (' ; seq -f \"'channel %%g',\" 60000; "
                            "echo \"'web')\") > q.sql; cat q.csv");
    static const char *const messages[] = {
        "limit of 8 MB",         "limit of 200", "depth limit",        "-o memory=SIZE",
        "maximum parsing depth", "larger than",  "File name too long", "\n546\n"};
    for (size_t i = 0; i < COUNT_OF(messages); i++)
        ck_assert_has(output, messages[i]);
}
