/* The kernel interrupts a request for any signal, even one that only stops the reader for a while. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Whether this thread has a signal that should end its wait. True if that cannot be told. */
bool thread_wants_to_leave(pid_t thread);
