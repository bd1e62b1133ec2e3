/* Keeps the deltas of streams up with their rows, so that a query finds little left to read. It rehearses one query for
 * each set of indexes that has lately been asked about a stream, whenever the rows have changed. */
#pragma once

#include "engine/query/service.h"

struct pacer;
struct pacer *pacer_start(struct query_service *service);                                   /* NULL if it cannot */
void pacer_stop(struct pacer *pacer);                                                       /* accepts NULL */
void pacer_note(struct pacer *pacer, const struct query_request *request, strings indexes); /* any thread may */
