#include "fs/mount/saves.h"

#include "base/clock.h"
#include "base/file.h"

#include <inttypes.h>
#include <unistd.h>

#define EMPTY_SAVE_WAIT_SECONDS 0.05

/* One byte past the limit is enough for the engine to refuse it. */
static void read_text(int fd, struct buf *text) {
    enum { STEP = 4096 };
    buf_truncate(text, 0);
    for (ssize_t got = 0, wanted = 0; got == wanted && text->len <= SQL_SIZE_LIMIT;) {
        size_t before = text->len;
        wanted = (ssize_t)MIN(MAX(before, STEP), SQL_SIZE_LIMIT + 1 - before);
        got = pread(fd, buf_extend(text, (size_t)wanted), (size_t)wanted, (off_t)before);
        buf_truncate(text, before + (size_t)MAX(got, 0));
    }
}

static void unsettle(struct nodes *nodes, struct save *save, int fd) {
    if (!save->unsettled) {
        read_text(fd, &save->settled);
        save->serial = ++nodes->serial;
    }
    save->unsettled = true;
    save->emptied_and_closed = false;
}

static bool cut_off(struct save *save, off_t size) {
    int fd = save->truncates_fd;
    save->truncates_fd = -1;
    return fd < 0 || ftruncate(fd, size) == 0;
}

static void settle(struct nodes *nodes, struct save *save) {
    cut_off(save, 0);
    if (save->unsettled)
        save->serial = ++nodes->serial;
    if (save->emptied_and_closed)
        pthread_cond_broadcast(&nodes->settled);
    save->unsettled = save->emptied_and_closed = false;
}

void save_opened(struct nodes *nodes, struct node *node, int fd, bool truncates) {
    pthread_mutex_lock(&nodes->lock);
    node->save.writers++;
    if (truncates) {
        unsettle(nodes, &node->save, fd);
        node->save.truncates_fd = fd;
    }
    pthread_mutex_unlock(&nodes->lock);
}

ssize_t save_write(struct nodes *nodes, struct node *node, int fd, const char *bytes, size_t size, off_t offset) {
    struct save *save = &node->save;
    pthread_mutex_lock(&nodes->lock);
    if (save->emptied_and_closed)
        pthread_cond_broadcast(&nodes->settled);
    unsettle(nodes, save, fd);
    if (offset)
        cut_off(save, 0);
    bool cuts = save->truncates_fd >= 0;
    save->truncates_fd = -1;
    pthread_mutex_unlock(&nodes->lock);
    ssize_t written = pwrite(fd, bytes, size, offset);
    return cuts && written >= 0 && ftruncate(fd, written) != 0 ? -1 : written;
}

void save_flushed(struct nodes *nodes, struct node *node) {
    pthread_mutex_lock(&nodes->lock);
    if (node->save.truncates_fd >= 0)
        node->save.emptied_and_closed = true;
    else
        settle(nodes, &node->save);
    pthread_mutex_unlock(&nodes->lock);
}

/* A release comes some time after its close, by when the next save may have begun. */
void save_released(struct nodes *nodes, struct node *node, int fd) {
    pthread_mutex_lock(&nodes->lock);
    if (--node->save.writers == 0 || node->save.truncates_fd == fd)
        settle(nodes, &node->save);
    if (!node->save.writers)
        buf_free(&node->save.settled);
    pthread_mutex_unlock(&nodes->lock);
}

void save_catch_up(struct nodes *nodes, struct node *node) {
    pthread_mutex_lock(&nodes->lock);
    cut_off(&node->save, 0);
    pthread_mutex_unlock(&nodes->lock);
}

void save_adjust_size(struct nodes *nodes, const struct node *node, struct stat *status) {
    pthread_mutex_lock(&nodes->lock);
    if (node->save.truncates_fd >= 0)
        status->st_size = 0;
    pthread_mutex_unlock(&nodes->lock);
}

/* The file's serial. If a save is under way, `settled` gets the text before it. */
static uint64_t peek(const struct request *request, const char *name, struct buf *settled, bool *unsettled) {
    struct nodes *nodes = request->mount->nodes;
    pthread_mutex_lock(&nodes->lock);
    const struct node *node = node_named(nodes, request->node, name);
    for (double until = clock_seconds() + EMPTY_SAVE_WAIT_SECONDS;
         node && node->save.emptied_and_closed && clock_seconds() < until;) {
        clock_wait(&nodes->settled, &nodes->lock, EMPTY_SAVE_WAIT_SECONDS);
        node = node_named(nodes, request->node, name);
    }
    uint64_t serial = node ? node->save.serial : 0;
    if ((*unsettled = node && node->save.unsettled)) {
        buf_truncate(settled, 0);
        buf_append(settled, buf_text(&node->save.settled), node->save.settled.len);
    }
    pthread_mutex_unlock(&nodes->lock);
    return serial;
}

bool save_read(const struct request *request, const char *name, struct saved_sql *sql) {
    const char *path = request_child_path(request, name);
    int fd = backing_open(&request->mount->tree.backing, path, O_RDONLY | O_NONBLOCK, 0);
    struct stat status = {0};
    bool is_there = fd >= 0 ? fstat(fd, &status) == 0
                            : errno == EACCES && backing_stat(&request->mount->tree.backing, path, &status) == 0;
    bool found = is_there && S_ISREG(status.st_mode);
    *sql = (struct saved_sql){.text.arena = request->arena,
                              .version = "refused",
                              .readable = found && fd >= 0 && request_may_read(request, &status)};
    bool unsettled = false;
    uint64_t serial = sql->readable ? peek(request, name, &sql->text, &unsettled) : 0;
    for (uint64_t before = ~serial; sql->readable && !unsettled && before != serial;) {
        before = serial;
        read_text(fd, &sql->text);
        serial = peek(request, name, &sql->text, &unsettled);
    }
    if (sql->readable)
        sql->version = unsettled ? NULL
                                 : arena_printf(request->arena, "%" PRIu64 " %ju %" PRId64, serial,
                                                (uintmax_t)status.st_ino, file_mtime_ns(&status));
    if (fd >= 0)
        close(fd);
    return found;
}
