#include "engine/query/answer.h"

#include "meta/tidy.h"

#include <math.h>

const char *const timing_names[TIMING_COUNT] = {"parse", "bind", "plan", "execute", "encode"};

struct answer *answer_new(struct outcome *outcome) {
    struct answer *answer = heap_alloc(sizeof *answer);
    answer->outcome = outcome;
    return answer;
}

void answer_free(struct answer *answer) {
    if (answer)
        outcome_release(answer->outcome);
    free(answer);
}

static json_t *milliseconds(double seconds) {
    return json_real(round(seconds * 1e6) / 1e3);
}

void answer_write_plan(const struct answer *answer, struct buf *out) {
    json_t *plan = outcome_to_json(answer->outcome), *timings = json_object();
    json_object_set_new(plan, "cached", json_boolean(answer->is_cached));
    if (answer->outcome->failure)
        json_object_set_new(plan, "error", json_text(answer->outcome->failure->message));
    for (size_t i = 0; i < TIMING_COUNT; i++)
        json_object_set_new(timings, timing_names[i], milliseconds(answer->seconds[i]));
    json_object_set_new(timings, "total", milliseconds(answer->total_seconds));
    json_object_set_new(plan, "timings_ms", timings);
    tidy_json_wide(out, plan);
    json_decref(plan);
}
