/* The benchmarks' common ground. Each drives the real program, and stops at the first wrong answer. */
#pragma once

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "engine/duck/db.h"

#include <jansson.h>
#include <stdio.h>

extern _Thread_local struct arena *scratch;
#define text(...) arena_printf(scratch, __VA_ARGS__)

_Noreturn void stop(const char *format, ...) PRINTF_LIKE(1, 2);
const char *sh(const char *format, ...) PRINTF_LIKE(1, 2); /* its output; it must succeed */
const char *slurp(const char *path);
void put(const char *path, const char *content);

struct measured {
    double seconds, peak_mb;
};
struct measured build_anew(const char *workspace, const char *options);
void mount_workspace(const char *workspace); /* on MOUNTPOINT */
void mount_workspace_with(const char *workspace, const char *options);
double unmount_workspace(void);                     /* gives the daemon's peak memory, in MB */
const char *serve_workspace(const char *workspace); /* gives HOST:PORT; it is stopped as a mount is */
double daemon_memory_mb(const char *key);           /* of /proc/PID/status */
double daemon_reset_peak(void);                     /* gives what it holds now */
#define MOUNTPOINT WORK_FOLDER "/mnt"
#define WORK_FOLDER SOURCE_FOLDER "/build/bench-data"

struct asked {
    const char *csv;
    double seconds;
};
/* Saves NAME.sql and reads NAME.csv, and times both. */
struct asked ask(const char *stem, const char *sql);
json_t *plan_of(const char *stem);
double engine_seconds(const char *stem, const char *step);

struct db *peer_open(void);
void peer_run(struct db *peer, const char *sql);
struct asked peer_ask(struct db *peer, const char *sql); /* also to CSV */
void check_same_lines(const char *what, const char *got, const char *wanted);

typedef VEC(double) samples;
double percentile(samples values, double rank);
double geometric_mean(samples values);

/* ssb.c */
const char *ssb_workspace(double scale); /* generates it if need be */
void bench_ssb(double scale);
void bench_trino(double scale, const char *address);
void bench_generate_tpcds(double scale, const char *address);
/* tune.c */
const char *tpcds_folder(double scale); /* of its data files */
void bench_tune(double scale);
/* scaling.c */
/* The project daily, with a file for each day under data/ and the model m. */
const char *daily_workspace(int files, int rows_in_a_file, const char *every);
void bench_files(int files); /* one of the next one's parts */
void bench_scaling(double scale);
/* limits.c */
void bench_limits(double scale);
/* lakes.c */
void bench_lakes(double scale);
/* streams.c */
void bench_log(double seconds);
void bench_topic(double seconds);
/* server.c */
void bench_server(double scale);
