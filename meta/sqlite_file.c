#include "meta/sqlite_file.h"

#include "base/file.h"
#include "base/text.h"

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#define VFS_NAME "cuboidfs-reader"
enum { BUSY_TIMEOUT_MS = 5000, LOG_HEADER_SIZE = 32, READ_VERSION_AT = 19, WAL_VERSION = 2 };

static sqlite3_vfs reader_vfs, *lockless_vfs;

static int open_to_read(sqlite3_vfs *vfs, const char *name, sqlite3_file *file, int flags, int *granted) {
    if (flags & SQLITE_OPEN_WAL)
        flags = (flags & ~(SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE)) | SQLITE_OPEN_READONLY;
    return lockless_vfs->xOpen(lockless_vfs, name, file, flags, granted);
}

static int delete_nothing(sqlite3_vfs *vfs, const char *name, int syncs) {
    return SQLITE_OK;
}

static void register_vfs(void) {
    lockless_vfs = sqlite3_vfs_find("unix-none");
    reader_vfs = *lockless_vfs;
    reader_vfs.zName = VFS_NAME;
    reader_vfs.xOpen = open_to_read;
    reader_vfs.xDelete = delete_nothing;
    sqlite3_vfs_register(&reader_vfs, 0);
}

static size_t read_start(const char *path, char *bytes, size_t size) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t got = fd < 0 ? 0 : read(fd, bytes, size);
    if (fd >= 0)
        close(fd);
    return got < 0 ? 0 : (size_t)got;
}

/* A commit only appends to the log. A checkpoint writes to the database, and a new start of the log to its header. */
static const char *state_of(const struct sqlite_file *file, bool *has_log) {
    char header[LOG_HEADER_SIZE];
    struct stat status;
    if (stat(file->path, &status) != 0)
        return "";
    file_wait_out_tick(file_ctime_ms(&status));
    size_t size = *has_log ? read_start(arena_printf(file->arena, "%s-wal", file->path), header, sizeof header) : 0;
    *has_log = size;
    return arena_printf(file->arena, "%s %s", file_fingerprint(file->arena, &status),
                        size ? text_digest(file->arena, header, size) : "immutable");
}

bool sqlite_file_open(struct arena *arena, const char *path, struct sqlite_file *file) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    char header[READ_VERSION_AT + 1];
    struct error ignored;
    const char *real = path_resolve(arena, path, NULL, NULL, &ignored);
    *file = (struct sqlite_file){.arena = arena, .path = real ? real : path};
    bool in_wal_mode =
             read_start(path, header, sizeof header) == sizeof header && header[READ_VERSION_AT] == WAL_VERSION,
         has_log = in_wal_mode;
    file->state = in_wal_mode ? state_of(file, &has_log) : NULL;
    pthread_once(&once, register_vfs);
    const char *how = in_wal_mode ? "?immutable=1" : "";
    const char *uri =
        arena_printf(arena, "file:%s%s", percent_encode(arena, file->path, "?#"), has_log ? "?vfs=" VFS_NAME : how);
    /* In exclusive mode, SQLite keeps the log's index in its own memory. */
    return sqlite3_open_v2(uri, &file->db, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, NULL) == SQLITE_OK &&
           sqlite3_db_config(file->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL) == SQLITE_OK &&
           sqlite3_busy_timeout(file->db, BUSY_TIMEOUT_MS) == SQLITE_OK &&
           sqlite3_exec(file->db, has_log ? "PRAGMA locking_mode = EXCLUSIVE; BEGIN" : "BEGIN", NULL, NULL, NULL) ==
               SQLITE_OK;
}

bool sqlite_file_was_disturbed(const struct sqlite_file *file) {
    bool has_log = file->state && !text_ends(file->state, "immutable");
    return file->state && !text_equal(file->state, state_of(file, &has_log));
}
