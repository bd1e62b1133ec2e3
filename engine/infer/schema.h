/* What is known of the tables, and the stars that they form; private to engine/infer. */
#pragma once

#include "engine/infer/infer.h"
#include "engine/source/column_words.h"

struct table_profile;

struct column_profile {
    const struct column *column;
    struct column_words words;
    int64_t values, distinct; /* the second is exact if the column may be unique */
    const char *least, *greatest;
    bool is_day_number; /* such as 20240305 */
    bool is_key;        /* on either side of a reference */

    /* What it refers to. */
    struct table_profile *target; /* or NULL */
    const struct column_profile *target_key;
    int64_t matched;
    bool names_its_target;
};

struct table_profile {
    const struct table *table;
    int64_t rows;
    VEC(struct column_profile) columns;
    int64_t referrer_rows; /* of the largest table that refers to it, or 0 */
    bool is_fact, is_joined;
};
typedef VEC(struct table_profile) table_profiles;

bool profile_table(struct db_call call, const struct table *table, struct table_profile *profile);
bool column_is_unique(const struct column_profile *column);
bool column_is_identifier(const struct column_profile *column);
bool column_is_quantity(const struct column_profile *column);                       /* it makes sense to add it up */
const struct column_profile *table_own_time(const struct table_profile *table);     /* the fullest; or NULL */
const struct column_profile *table_calendar_day(const struct table_profile *table); /* NULL unless it has a row a day */
/* Adds to `money`, and to the account. */
bool find_money(struct db_call call, const struct table_profile *table, struct inference *inference);
bool find_references(struct db_call call, table_profiles tables);

struct member {
    const char *alias;
    const struct table_profile *profile;
    size_t parent;  /* the member that it is joined to */
    const char *on; /* NULL for the fact table */
    bool is_second_role;
};

struct dimension {
    const char *name, *sql;
    const char *label; /* as a person would call it */
    double distinct;
    size_t member;
    bool indexed;
};
typedef VEC(struct dimension) dimensions;

struct star_schema {
    struct db_call call;
    VEC(struct member) members; /* the fact table first */
    struct inferred_model *model;
    struct buf *account;
    struct dimension day;          /* it has no name if there is none */
    dimensions dimensions;         /* the others, fewest values first */
    strings sums, distinct_counts; /* the measures' names */
};

void choose_facts(table_profiles tables);
void star_add_joins(struct star_schema *star, struct table_profile *fact);
bool star_add_fields(struct star_schema *star); /* time, dimensions, measures and the sample query */
void star_add_indexes(struct star_schema *star);
