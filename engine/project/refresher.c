#include "engine/project/refresher.h"

#include "base/clock.h"
#include "engine/project/project.h"

struct refresher {
    struct workspace *workspace;
    struct cancel stop;
    pthread_mutex_t lock; /* for the next */
    pthread_cond_t stopped;
    pthread_t threads[2]; /* following must not wait for a large source */
    size_t thread_count;
};

/* False once it is told to stop. */
static bool rest(struct refresher *refresher, double seconds) {
    pthread_mutex_lock(&refresher->lock);
    if (!cancel_fired(&refresher->stop))
        clock_wait(&refresher->stopped, &refresher->lock, seconds);
    pthread_mutex_unlock(&refresher->lock);
    return !cancel_fired(&refresher->stop);
}

static void *refresh(void *context) {
    struct refresher *refresher = context;
    do {
        struct arena *arena = arena_new();
        strings names = workspace_project_names(refresher->workspace, arena);
        EACH (name, names) {
            struct project *project = workspace_project(refresher->workspace, *name);
            if (project && !cancel_fired(&refresher->stop))
                project_refresh(project, &refresher->stop);
        }
        arena_free(arena);
    } while (rest(refresher, REFRESH_SECONDS));
    return NULL;
}

static void *follow(void *context) {
    struct refresher *refresher = context;
    while (rest(refresher, FOLLOW_SECONDS))
        workspace_follow(refresher->workspace);
    return NULL;
}

static bool start_thread(struct refresher *refresher, void *(*work)(void *), struct error *err) {
    if ((errno = pthread_create(&refresher->threads[refresher->thread_count], NULL, work, refresher)) != 0)
        return fail_errno(err, "cannot start a thread");
    refresher->thread_count++;
    return true;
}

struct refresher *refresher_start(struct workspace *workspace, struct error *err) {
    struct refresher *refresher = heap_alloc(sizeof *refresher);
    *refresher = (struct refresher){
        .workspace = workspace, .lock = PTHREAD_MUTEX_INITIALIZER, .stopped = PTHREAD_COND_INITIALIZER};
    if (start_thread(refresher, refresh, err) && (!workspace->options.follows || start_thread(refresher, follow, err)))
        return refresher;
    refresher_stop(refresher);
    return NULL;
}

void refresher_stop(struct refresher *refresher) {
    if (!refresher)
        return;
    pthread_mutex_lock(&refresher->lock);
    refresher->stop.requested = true;
    pthread_cond_broadcast(&refresher->stopped);
    pthread_mutex_unlock(&refresher->lock);
    while (refresher->thread_count)
        pthread_join(refresher->threads[--refresher->thread_count], NULL);
    free(refresher);
}
