/* After a start and after each build, rehearses the forms of query that the history has last seen answered from
 * indexes, so that their plans and columns are in memory when they are asked again. */
#pragma once

#include "engine/query/service.h"

struct warmer;
struct warmer *warmer_start(struct workspace *workspace, struct query_service *service, struct error *err);
void warmer_await(struct warmer *warmer, double seconds); /* its first round, for so long at most */
void warmer_stop(struct warmer *warmer);                  /* accepts NULL */
