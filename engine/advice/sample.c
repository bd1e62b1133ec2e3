#include "engine/advice/sample.h"

#include <math.h>
#include <string.h>

enum { COMMON = 50 }; /* rows of the sample, from which a value is counted apart */
#define GOLDEN_RATIO UINT64_C(0x9E3779B97F4A7C15)

struct tally {
    uint32_t hash, count;
};

struct reading {
    struct sample *sample;
    size_t column_count, most_rows;
};

static bool take_chunk(void *context, duckdb_data_chunk chunk) {
    struct reading *reading = context;
    struct sample *sample = reading->sample;
    size_t count = MIN(duckdb_data_chunk_get_size(chunk), reading->most_rows - sample->rows);
    for (size_t i = 0; i < reading->column_count; i++)
        memcpy(sample->columns[i] + sample->rows, duckdb_vector_get_data(duckdb_data_chunk_get_vector(chunk, i)),
               count * sizeof **sample->columns);
    sample->rows += count;
    return true;
}

static size_t slot_count(const struct sample *sample) {
    return sample->rows + sample->rows / 2 + 1;
}

bool sample_read(struct db_call call, const char *query, size_t column_count, size_t most_rows, struct sample *sample) {
    sample->columns = NEW_ARRAY(call.arena, uint32_t *, column_count);
    for (size_t i = 0; i < column_count; i++)
        sample->columns[i] = NEW_ARRAY(call.arena, uint32_t, most_rows);
    if (!db_stream(call, query, take_chunk,
                   &(struct reading){.sample = sample, .column_count = column_count, .most_rows = most_rows}))
        return false;
    sample->hashes = NEW_ARRAY(call.arena, uint64_t, sample->rows + 1);
    sample->tallies = NEW_ARRAY(call.arena, struct tally, slot_count(sample));
    return true;
}

static void tally_rows(struct sample *sample, positions list) {
    uint64_t *restrict hashes = sample->hashes;
    size_t slots = slot_count(sample);
    memset(hashes, 0, sample->rows * sizeof *hashes);
    memset(sample->tallies, 0, slots * sizeof *sample->tallies);
    EACH (column, list) {
        const uint32_t *values = sample->columns[*column];
        for (size_t row = 0; row < sample->rows; row++)
            hashes[row] = ((hashes[row] << 29 | hashes[row] >> 35) ^ values[row]) * GOLDEN_RATIO;
    }
    for (size_t row = 0; row < sample->rows; row++) {
        size_t slot = (hashes[row] >> 32) * slots >> 32;
        while (sample->tallies[slot].count && sample->tallies[slot].hash != (uint32_t)hashes[row])
            slot = slot + 1 == slots ? 0 : slot + 1;
        sample->tallies[slot].hash = (uint32_t)hashes[row];
        sample->tallies[slot].count++;
    }
}

/* The stabilised second-order jackknife, from Haas and Stokes, "Estimating the Number of Classes in a Finite
 * Population" (1998). */
double sample_count_distinct(struct sample *sample, positions list) {
    size_t seen[COMMON + 1] = {0}; /* how many values have each count of rows */
    double rare = 0, rows = 0, pairs = 0, q = sample->share;
    tally_rows(sample, list);
    for (size_t slot = slot_count(sample); slot--;)
        seen[MIN(sample->tallies[slot].count, COMMON)]++;
    for (size_t count = 1; count < COMMON; count++) {
        rare += (double)seen[count];
        rows += (double)(count * seen[count]);
        pairs += (double)(count * (count - 1) * seen[count]);
    }
    if (q >= 1 || !seen[1])
        return rare + (double)seen[COMMON];
    double once = (double)seen[1], covered = 1 - (1 - q) * once / rows, first = rare / covered;
    double skew = fmax(0, first * pairs / (rows * rows) + first * q / rows - 1);
    return fmin((rare - once * (1 - q) * log(1 - q) * skew / q) / covered, rows / q) + (double)seen[COMMON];
}

double sample_mean(const struct sample *sample, size_t column) {
    double sum = 0;
    for (size_t row = 0; row < sample->rows; row++)
        sum += sample->columns[column][row];
    return sum / fmax((double)sample->rows, 1);
}
