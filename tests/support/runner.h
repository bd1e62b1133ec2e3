/* Tests register themselves. A file is a Check suite, so CK_RUN_SUITE=mount runs tests/mount.c. */
#pragma once

#include "tests/support/site.h"

void register_test(const char *file, const TTest *test, void (*setup)(void), int rounds);

/* In a looping test, _i is the round. */
#define TEST_LOOP(setup, name, rounds)                                                                                 \
    static void name##_body(int _i);                                                                                   \
    __attribute__((constructor)) static void name##_register(void) {                                                   \
        static const TTest test = {#name, name##_body, __FILE__, __LINE__};                                            \
        register_test(__FILE__, &test, setup, rounds);                                                                 \
    }                                                                                                                  \
    static void name##_body(int _i)
#define TEST(setup, name) TEST_LOOP(setup, name, 1)

/* A built small site, mounted; $M is the project's folder in the mount. Skipped where there is no FUSE. */
void site_mounted(void);
void mount_site(const char *options);
int unmount_site(void); /* gives the daemon's exit status */
pid_t daemon_pid(void);
