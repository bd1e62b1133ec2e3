#include "base/log.h"

#include "base/text.h"

#include <stdio.h>

static const char *const level_names[LOG_DEBUG + 1] = {
    [LOG_ERR] = "error", [LOG_WARNING] = "warning", [LOG_INFO] = "info", [LOG_DEBUG] = "debug"};
static int threshold = LOG_WARNING;
static bool uses_syslog;

bool log_set_level(const char *name) {
    for (int level = 0; level <= LOG_DEBUG; level++) {
        if (text_equal(level_names[level], name)) {
            threshold = level;
            return true;
        }
    }
    return false;
}

void log_to_syslog(void) {
    openlog("cuboidfs", LOG_PID, LOG_DAEMON);
    uses_syslog = true;
}

void log_line(int level, const char *format, ...) {
    if (level > threshold)
        return;
    char line[2048];
    va_list args;
    va_start(args, format);
    vsnprintf(line, sizeof line, format, args);
    va_end(args);
    if (uses_syslog)
        syslog(level, "%s", line);
    else
        fprintf(stderr, "cuboidfs: %s: %s\n", level_names[level], line);
}

void log_error(int level, const struct error *err) {
    struct buf text = {0};
    error_describe(err, &text);
    log_line(level, "%.*s", (int)text.len - 1, text.bytes);
    buf_free(&text);
}
