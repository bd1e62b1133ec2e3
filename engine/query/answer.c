#include "engine/query/answer.h"

const char *const timing_names[TIMING_COUNT] = {"parse", "bind", "plan", "execute", "encode"};

struct answer *answer_new(struct outcome *outcome) {
    struct answer *answer = heap_alloc(sizeof *answer);
    answer->outcome = outcome;
    return answer;
}
