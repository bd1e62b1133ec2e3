#include "tests/support/runner.h"

#include "base/clock.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_TESTS = 512, MOST_WORKERS = 4, TEST_SECONDS = 900 };

static struct registered {
    const char *file;
    const TTest *test;
    void (*setup)(void);
    int rounds;
} tests[MOST_TESTS];
static size_t test_count;
static pid_t mounted;

void register_test(const char *file, const TTest *test, void (*setup)(void), int rounds) {
    tests[test_count++] = (struct registered){.file = file, .test = test, .setup = setup, .rounds = rounds};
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

/* Shared by the workers. */
struct score {
    atomic_size_t next, run, failed, skipped;
};

static void run_test(struct arena *arena, const struct registered *test, struct score *score) {
    const char *file = path_name(test->file), *name = arena_slice(arena, file, strcspn(file, "."));
    const char *only = getenv("ONLY");
    if (only && !name_listed(name, only) && !name_listed(test->test->name, only))
        return;
    if (text_equal(name, "upgrade") && !getenv("RELEASED"))
        return;
    if (strstr(name, "mount") && access("/dev/fuse", R_OK | W_OK) != 0) {
        score->skipped++;
        return;
    }
    TCase *own = tcase_create(test->test->name);
    tcase_add_checked_fixture(own, test->setup, tear_down);
    tcase_set_timeout(own, TEST_SECONDS);
    for (int chosen = (int)MIN(test->rounds, setting("ROUNDS", test->rounds)), i = 1; i <= chosen; i++) {
        int end = i * test->rounds / chosen; /* evenly spread */
        tcase_add_loop_test(own, test->test, end - 1, end);
    }
    Suite *suite = suite_create(name);
    suite_add_tcase(suite, own);
    SRunner *runner = srunner_create(suite);
    double began = clock_seconds();
    srunner_run_all(runner, CK_SILENT);
    int failed = srunner_ntests_failed(runner), run = srunner_ntests_run(runner);
    if (run)
        printf("%s %5.1f s  %s: %s\n", failed ? "FAIL" : "ok  ", clock_seconds() - began, name, test->test->name);
    if (failed)
        srunner_print(runner, CK_NORMAL);
    fflush(stdout);
    score->run += (size_t)run;
    score->failed += (size_t)failed;
    srunner_free(runner);
}

static void work(struct score *score) {
    struct arena *arena = arena_new();
    sites_begin();
    for (size_t i; (i = score->next++) < test_count;)
        run_test(arena, &tests[i], score);
    sites_end();
    arena_free(arena);
}

int main(void) {
    struct score *score = mmap(NULL, sizeof *score, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (score == MAP_FAILED)
        abort();
    for (long n = setting("JOBS", MIN(sysconf(_SC_NPROCESSORS_ONLN), MOST_WORKERS)); n > 0; n--) {
        if (fork() == 0) {
            work(score);
            return 0;
        }
    }
    for (int status; wait(&status) > 0;)
        score->failed += status != 0;
    printf("%zu checks, %zu failed\n", (size_t)score->run, (size_t)score->failed);
    if (score->skipped)
        printf("Skipped %zu tests that need a mount: /dev/fuse cannot be opened.\n", (size_t)score->skipped);
    return score->failed || !score->run || (score->skipped && getenv("CI"));
}
