/* The two DuckDB instances that users' SQL runs on. They know the tables' columns but none of their files, so they last
 * while files come and go. Any thread may use them. */
#pragma once

#include "engine/project/typing.h"
#include "engine/project/views.h"
#include "engine/source/table.h"

struct instances {
    struct arena *arena; /* shared by its references */
    struct db *binder;   /* has the tables without their rows, and can open no file */
    /* Has them as views, each numbered by its place in project.json: use it through db_with_views(). It can open the
     * sources and the store. */
    struct db *runner;
    /* Has one thread, and no views: handing a small job to other threads takes longer than doing it. It groups the new
     * rows of streams, and is NULL without those. */
    struct db *sprinter;
    struct typing *typing;
    const struct view *views; /* the project's own */
};

struct instance_settings {
    struct db_options limits; /* the runner's memory, threads and spill folder */
    strings store_folders;    /* those that the runner may read */
};

struct declarations {
    const struct manifest *manifest;
    const struct table *const *tables;
    const columns *shown;                   /* for each table; one with none is left out */
    const struct grant *const *view_grants; /* for each view, or NULL if nothing is restricted */
};

/* They borrow the manifest's definition. The caller frees the arena. */
struct instances *instances_open(struct instance_settings settings, struct declarations declared, struct error *err);

/* A new instance that has our functions; the second has the project's time zone too. The caller closes it. */
struct db *instance_open(struct db_options options, struct error *err);
struct db *instance_open_for(const struct project_def *def, struct db_options limits, struct error *err);
