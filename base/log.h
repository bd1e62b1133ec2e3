/* The process's log: standard error until log_to_syslog(). Levels are syslog's. */
#pragma once

#include "base/error.h"

#include <syslog.h>

bool log_set_level(const char *name); /* error, warning (the default), info or debug; false for any other */
void log_to_syslog(void);
void log_line(int level, const char *format, ...) PRINTF_LIKE(2, 3);
void log_error(int level, const struct error *err);
