/* Waiting for a result to change, and building while data keeps coming. */
#include "tests/support/runner.h"

#include "base/clock.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

static short wait_for(int fd, short events, int milliseconds) {
    struct pollfd polled = {.fd = fd, .events = events};
    ck_assert_int_ge(poll(&polled, 1, milliseconds), 0);
    return polled.revents;
}

static int open_result(const char *name) {
    int fd = open(text("%s/%s", getenv("M"), name), O_RDONLY | O_CLOEXEC);
    ck_assert_int_ge(fd, 0);
    return fd;
}

TEST(site_mounted, poll_tells_when_a_result_would_be_another) {
    sh("echo 'SELECT count(DISTINCT country) AS n FROM stores' > $M/q.sql");
    int fd = open_result("q.csv"), real = open_result("q.sql");
    ck_assert_int_eq(wait_for(fd, POLLIN | POLLPRI, 0), POLLIN);
    ck_assert_int_eq(wait_for(real, POLLIN | POLLPRI, 0), POLLIN);
    sh("echo 3,CH >> data/stores.csv");
    ck_assert_int_eq(wait_for(fd, POLLPRI, 500), 0); /* the table has changed, but not the answer */
    sh("(sleep 0.2; echo 4,AT >> data/stores.csv) > /dev/null 2>&1 &");
    ck_assert_int_eq(wait_for(fd, POLLPRI, 10000), POLLPRI);
    ck_assert_str_eq(sh("cat $M/q.csv"), "n\n3\n");
    close(fd);
    fd = open_result("q.csv");
    ck_assert_int_eq(wait_for(fd, POLLPRI, 200), 0);
    sh("echo 'SELECT 9 AS n' > $M/q.sql");
    ck_assert_int_eq(wait_for(fd, POLLPRI, 10000), POLLPRI);
    close(fd);
    close(real);
    fd = open_result("q.csv");
    sh("rm q.sql");
    ck_assert_int_eq(wait_for(fd, POLLPRI, 10000), POLLPRI);
    close(fd);
}

TEST(site_small, watch_prints_each_new_answer_once_and_outlives_a_mistake) {
    ck_assert_str_eq(
        sh("await() { for i in $(seq 200); do grep -qs \"$1\" ../out && return; sleep 0.05; done; }\n"
           "$C query --watch . 'SELECT count(DISTINCT country) AS n FROM stores' > ../out 2>&1 &\n"
           "await 2; echo 3,CH >> data/stores.csv; sleep 0.5; mv data/stores.csv ../away; await matches\n"
           "echo 4,AT >> ../away; mv ../away data/stores.csv; await ^3; kill $!; wait $!; grep -v : ../out"),
        "n\n2\n\nn\n3\n");
    int status;
    ck_assert_has(shell(&status, "$C query --watch . 'FROM nowhere'"), "nowhere");
    ck_assert_int_eq(status, 1);
}

TEST(site_small, a_file_every_moment_cannot_put_off_the_build) {
    edit("m/model.json", "`manual`", "`auto`");
    mount_site("rw");
    bool is_built = false;
    for (int i = 0; i < 100 && !is_built; i++) {
        sh("cp data/sales/1.parquet data/new; mv data/new data/sales/new-%d.parquet", i);
        clock_sleep(0.2);
        is_built = strstr(sh("cat $M/m/status/jobs.csv"), "build,done");
    }
    ck_assert(is_built);
    expect("any", "SELECT channel, sum(price) FROM sales GROUP BY 1");
}

TEST(site_empty, the_example_follows_a_real_web_servers_log) {
    const char *shown = sh("PROGRAM=$C DURATION=3 " SOURCE_FOLDER "/examples/weblog/demo");
    ck_assert_has(shown, "site/hits: built 1 cuboid");
    ck_assert_has(shown, "(not ASCII)");
    ck_assert_int_gt(cell_integer(strrchr(shown, '/') + strlen("/old-link | ")), 2);
}
