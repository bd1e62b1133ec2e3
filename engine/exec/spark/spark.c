#include "engine/exec/spark/spark.h"

#include "base/clock.h"
#include "base/document.h"
#include "base/embed.h"
#include "base/file.h"
#include "base/map.h"
#include "base/text.h"
#include "engine/project/scratch.h"

#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define POLL_SECONDS 0.01
#define RESTART_SECONDS 10.0
#define STOP_SECONDS 15.0
enum { LARGEST_REPLY = 1 << 30 };

EMBED(driver_script, "engine/exec/spark/driver.py");
EMBED(launch_script, "engine/exec/spark/launch.sh");

struct session {
    struct scratch scratch;
    pid_t launcher; /* 0 when it is not running */
    int lifeline;   /* its standard input */
    double started_at;
    unsigned starts;
};

struct sparks {
    struct arena *arena;
    const char *folder;
    pthread_mutex_t lock; /* guards all below, and the arena */
    struct map sessions;  /* by master and options */
    unsigned requests;
};

struct sparks *sparks_new(const char *builders_store) {
    struct arena *arena = arena_new();
    struct sparks *sparks = NEW(arena, struct sparks);
    *sparks = (struct sparks){.arena = arena,
                              .folder = path_join(arena, builders_store, SPARK_FOLDER),
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              .sessions.arena = arena,
                              .requests = 0};
    return sparks;
}

static void end_session(struct session *session) {
    if (!session->launcher)
        return;
    close(session->lifeline);
    for (double until = clock_seconds() + STOP_SECONDS; waitpid(session->launcher, NULL, WNOHANG) == 0;
         clock_sleep(POLL_SECONDS))
        if (clock_seconds() > until)
            kill(-session->launcher, SIGKILL);
    scratch_release(&session->scratch);
    session->launcher = 0;
}

void sparks_free(struct sparks *sparks) {
    size_t cursor = 0;
    for (struct session *session; (session = map_next(&sparks->sessions, &cursor));)
        end_session(session);
    arena_free(sparks->arena);
}

static bool spawn(struct session *session, strings words, const char *log, struct error *err) {
    int pipe_ends[2];
    if (pipe2(pipe_ends, O_CLOEXEC) != 0)
        return fail_errno(err, "cannot start spark-submit");
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, pipe_ends[0], STDIN_FILENO);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, log, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
    posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);
    errno = posix_spawnp(&session->launcher, "sh", &files, &attributes, (char *const *)words.at, environ);
    bool ok = !errno || fail_errno(err, "cannot start spark-submit");
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    close(pipe_ends[0]);
    session->lifeline = pipe_ends[1];
    if (!ok)
        close(session->lifeline);
    return ok;
}

static const char *log_path(struct spark_call call) {
    return path_join(call.arena, call.sparks->folder, "spark-submit.log");
}

struct shipment {
    struct spark_call call;
    const char *folder;
};

/* Links one loaded object into the shipment. The C library must be each machine's own. Returns nonzero on failure. */
static int ship(struct dl_phdr_info *object, size_t size, void *context) {
    static const char *const own[] = {"ld-", "libc.so", "libm.so", "libdl.so", "libpthread.so", "librt.so"};
    const struct shipment *to = context;
    struct arena *arena = to->call.arena;
    bool program = !*object->dlpi_name;
    const char *slash = strrchr(object->dlpi_name, '/');
    if (!program && !slash)
        return 0;
    const char *name = program ? "cuboidfs" : slash + 1;
    for (size_t i = 0; i < COUNT_OF(own); i++)
        if (text_starts(name, own[i]))
            return 0;
    const char *file = program ? arena_printf(arena, "/proc/%d/exe", getpid()) : object->dlpi_name;
    return symlink(file, path_join(arena, to->folder, name)) != 0 &&
           !fail_errno(to->call.err, "cannot write in %s", to->folder);
}

static bool start_session(struct spark_call call, struct session *session) {
    struct arena *arena = call.arena;
    session->started_at = clock_seconds();
    session->starts++;
    if (!scratch_claim(call.sparks->arena, call.sparks->folder, &session->scratch, call.err))
        return false;
    const char *folder = session->scratch.folder, *launcher = path_join(arena, folder, "launch.sh");
    const char *fixed[] = {"sh", launcher, folder, "--master", call.settings->master};
    struct shipment shipment = {.call = call, .folder = path_join(arena, folder, "ship")};
    strings words = {0};
    for (size_t i = 0; i < COUNT_OF(fixed) + call.settings->options.len; i++)
        PUSH(arena, words, i < COUNT_OF(fixed) ? fixed[i] : call.settings->options.at[i - COUNT_OF(fixed)]);
    PUSH(arena, words, NULL);
    bool ok = folder_make(shipment.folder, 0700, call.err) && dl_iterate_phdr(ship, &shipment) == 0 &&
              file_replace(launcher, launch_script, strlen(launch_script), call.err) &&
              file_replace(path_join(arena, folder, "driver.py"), driver_script, strlen(driver_script), call.err) &&
              spawn(session, words, log_path(call), call.err);
    if (!ok)
        scratch_release(&session->scratch);
    return ok;
}

static bool is_running(struct session *session) {
    siginfo_t ended = {0};
    if (session->launcher &&
        (waitid(P_PID, (id_t)session->launcher, &ended, WEXITED | WNOHANG | WNOWAIT) != 0 || ended.si_pid))
        end_session(session);
    return session->launcher;
}

/* A place in a running session. */
struct slot {
    struct session *session;
    unsigned start;
    const char *path;
};

static bool take_slot(struct spark_call call, bool patient, struct slot *slot) {
    struct sparks *sparks = call.sparks;
    const char *key =
        arena_printf(call.arena, "%s\n%s", call.settings->master, text_join(call.arena, call.settings->options, "\n"));
    pthread_mutex_lock(&sparks->lock);
    struct session *session = map_get(&sparks->sessions, key);
    if (!session)
        map_put(&sparks->sessions, arena_text(sparks->arena, key), session = NEW(sparks->arena, struct session));
    bool ok = is_running(session) ||
              ((patient || !session->starts || clock_seconds() > session->started_at + RESTART_SECONDS) &&
               start_session(call, session));
    if (ok)
        *slot = (struct slot){.session = session,
                              .start = session->starts,
                              .path = arena_printf(call.arena, "%s/%u", session->scratch.folder, sparks->requests++)};
    pthread_mutex_unlock(&sparks->lock);
    return ok;
}

const char *spark_if_ready(struct spark_call call) {
    struct slot slot;
    return take_slot(call, false, &slot) &&
                   access(path_join(call.arena, path_folder(call.arena, slot.path), "ready"), F_OK) == 0
               ? slot.path
               : NULL;
}

static bool fail_lost(struct spark_call call) {
    enum { MOST_OF_LOG = 64 << 20 };
    struct buf log = {.arena = call.arena};
    file_read(log_path(call), MOST_OF_LOG, &log, call.err);
    strings lines = text_split(call.arena, buf_text(&log), "\n");
    static const char *const marks[] = {"Error", "ERROR", "Exception"}; /* the last tells most */
    const char *cause = lines.len ? lines.at[lines.len - 1] : "it said nothing";
    for (size_t m = 0; m < COUNT_OF(marks); m++)
        for (size_t i = lines.len; i--;)
            cause = strstr(lines.at[i], marks[m]) ? lines.at[i] : cause;
    error_set(call.err, EIO, "the Spark session ended: %.*s", (int)utf8_valid_length(cause, strlen(cause)), cause);
    error_hint(call.err, "its output is in %s", log_path(call));
    return false;
}

static bool is_still_there(struct spark_call call, const struct slot *slot, bool give_up) {
    pthread_mutex_lock(&call.sparks->lock);
    if (give_up && slot->session->starts == slot->start)
        end_session(slot->session);
    bool there = is_running(slot->session) && slot->session->starts == slot->start;
    pthread_mutex_unlock(&call.sparks->lock);
    return there;
}

json_t *spark_run(struct spark_call call, json_t *tasks) {
    struct slot slot;
    if (!take_slot(call, true, &slot))
        return NULL;
    const char *request = arena_printf(call.arena, "%s.request", slot.path),
               *reply_path = arena_printf(call.arena, "%s.reply", slot.path);
    for (size_t i = 0; i < json_array_size(tasks); i++)
        json_object_set_new(json_array_get(tasks, i), "ticket", json_string(request));
    struct buf text = {.arena = call.arena}, reply = text;
    json_append(&text, tasks, JSON_COMPACT);
    bool ok = file_replace(request, text.bytes, text.len, call.err);
    while (ok && access(reply_path, F_OK) != 0) {
        clock_sleep(POLL_SECONDS);
        ok = cancel_allows(call.cancel, call.err) && (is_still_there(call, &slot, false) || fail_lost(call));
    }
    json_t *json = ok && file_read(reply_path, LARGEST_REPLY, &reply, call.err)
                       ? json_in_arena(call.arena, json_loads(buf_text(&reply), 0, NULL))
                       : NULL;
    unlink(request);
    unlink(reply_path);
    json_t *results = json_object_get(json, "results");
    const char *cause = json_string_value(json_object_get(json, "error"));
    cause = cause && text_starts(cause, "cuboidfs: ") ? cause + strlen("cuboidfs: ") : cause;
    if (ok && json_array_size(results) != json_array_size(tasks))
        error_set(call.err, cause && strstr(cause, "changed while") ? ESTALE : EIO, "on Spark: %s",
                  cause ? cause : "the reply cannot be read");
    is_still_there(call, &slot, json_is_true(json_object_get(json, "lost")));
    return json_array_size(results) == json_array_size(tasks) ? results : NULL;
}
