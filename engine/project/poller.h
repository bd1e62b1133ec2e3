/* A thread that looks at something now and then, and when it is asked to. It starts when it is first needed. Any thread
 * may call these. */
#pragma once

#include "base/cancel.h"

struct poller;
/* `look` gives the seconds until the next one. */
struct poller *poller_new(struct arena *arena, double (*look)(void *context, bool was_asked), void *context);
void poller_stop(struct poller *poller); /* it waits for a look that is under way */

void poller_start(struct poller *poller);
/* Looks are numbered from 1. Gives the number of one that begins after this call. */
uint64_t poller_ask(struct poller *poller);
bool poller_wait(struct poller *poller, uint64_t look, const struct cancel *cancel, struct error *err);
