#include "tests/support/runner.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_TESTS = 512, TEST_SECONDS = 900 };

static struct registered {
    const char *file;
    const TTest *test;
    void (*setup)(void);
    int rounds;
} tests[MOST_TESTS];
static size_t test_count;
static pid_t mounted;

void register_test(const char *file, const TTest *test, void (*setup)(void), int rounds) {
    tests[test_count++] = (struct registered){file, test, setup, rounds};
}

void mount_site(const char *options) {
    const char *point = text("%s/mnt", site.root);
    mkdir(point, 0755);
    if (!(mounted = fork())) {
        prctl(PR_SET_PDEATHSIG, SIGTERM); /* so that a failed test leaves no mount */
        execl(PROGRAM, PROGRAM, "mount", "-f", "-o", options, site.workspace, point, NULL);
        _exit(127);
    }
    setenv("M", text("%s/shop", point), 1);
    sh("until [ -e \"$M\" ]; do kill -0 %d; sleep 0.02; done", mounted);
}

int unmount_site(void) {
    int status = 0;
    sh("fusermount3 -uzq '%s/mnt' || true", site.root);
    waitpid(mounted, &status, 0);
    mounted = 0;
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

pid_t daemon_pid(void) {
    return mounted;
}

void site_mounted(void) {
    site_small();
    ctl("m", "build");
    mount_site("rw");
}

static void tear_down(void) {
    if (mounted)
        ck_assert_int_eq(unmount_site(), 0);
    site_close();
    arena_free(site.arena);
}

int main(void) {
    struct arena *arena = arena_new();
    SRunner *runner = srunner_create(NULL);
    Suite *suite = NULL;
    bool has_fuse = access("/dev/fuse", R_OK | W_OK) == 0;
    size_t skipped = 0;
    for (size_t i = 0; i < test_count; i++) {
        if (!i || !text_equal(tests[i].file, tests[i - 1].file)) {
            const char *name = path_name(tests[i].file);
            srunner_add_suite(runner, suite = suite_create(arena_slice(arena, name, strcspn(name, "."))));
        }
        if (!has_fuse && strstr(path_name(tests[i].file), "mount")) {
            skipped++;
            continue;
        }
        TCase *own = tcase_create(tests[i].test->name);
        tcase_add_checked_fixture(own, tests[i].setup, tear_down);
        tcase_set_timeout(own, TEST_SECONDS);
        tcase_add_loop_test(own, tests[i].test, 0, tests[i].rounds);
        suite_add_tcase(suite, own);
    }
    sites_begin();
    srunner_run_all(runner, CK_ENV);
    sites_end();
    if (skipped)
        printf("Skipped %zu tests that need a mount: /dev/fuse cannot be opened.\n", skipped);
    bool failed = srunner_ntests_failed(runner) || !srunner_ntests_run(runner) || (skipped && getenv("CI"));
    srunner_free(runner);
    arena_free(arena);
    return failed;
}
