/* The session's threads, from the first request to the last. */
#include "fs/mount/operations.h"

#include "base/clock.h"
#include "fs/mount/polls.h"
#include "fs/mount/runs.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <unistd.h>

#define DRAIN_SECONDS 5.0
#define LINGER_SECONDS 150e-6
enum { MOST_THREADS = 1024, SPARE_THREADS = 4 };

/* A query holds its thread, so there is always one more waiting for the kernel. libfuse's own loop keeps every
 * thread that it ever made in that queue, and each request then wakes the coldest. */
struct pool {
    struct mount *mount;
    int ended;    /* readable once the session is over */
    int requests; /* an epoll set: of the kernel's device, unless a thread lingers there */
    atomic_bool has_a_lingerer;
    pthread_mutex_t lock;
    pthread_cond_t emptied;
    pthread_t all[MOST_THREADS];
    size_t threads, listening;
    atomic_bool closing;
};

static void start(void *context, struct fuse_conn_info *connection) {
    connection->want &= ~(unsigned)(FUSE_CAP_READDIRPLUS | FUSE_CAP_READDIRPLUS_AUTO | FUSE_CAP_HANDLE_KILLPRIV);
}

const struct fuse_lowlevel_ops mount_operations = {
    .init = start,
    .lookup = op_lookup,
    .forget = op_forget,
    .getattr = op_getattr,
    .setattr = op_setattr,
    .readlink = op_readlink,
    .mkdir = op_mkdir,
    .unlink = op_unlink,
    .rmdir = op_rmdir,
    .symlink = op_symlink,
    .rename = op_rename,
    .link = op_link,
    .open = op_open,
    .read = op_read,
    .write = op_write,
    .flush = op_flush,
    .release = op_release,
    .fsync = op_fsync,
    .opendir = op_opendir,
    .readdir = op_readdir,
    .releasedir = op_releasedir,
    .statfs = op_statfs,
    .create = op_create,
    .poll = op_poll,
};

static void *work(void *context);

/* With the lock held. */
static void add_thread(struct pool *pool) {
    if (pool->threads < MOST_THREADS && pthread_create(&pool->all[pool->threads], NULL, work, pool) == 0) {
        pthread_detach(pool->all[pool->threads++]);
        pool->listening++;
    }
}

static void watch_device(const struct pool *pool, int operation, uint32_t events) {
    epoll_ctl(pool->requests, operation, fuse_session_fd(pool->mount->session),
              &(struct epoll_event){.events = events});
}

/* A query is a dozen requests in a row, and waking a thread for each takes longer than all its work. So one thread
 * keeps asking for a moment, and meanwhile the others are not woken. */
static int receive(struct pool *pool, struct fuse_buf *buffer) {
    struct fuse_session *session = pool->mount->session;
    int received = fuse_session_receive_buf(session, buffer);
    if (received == -EAGAIN && !atomic_exchange(&pool->has_a_lingerer, true)) {
        watch_device(pool, EPOLL_CTL_MOD, 0);
        for (double until = clock_seconds() + LINGER_SECONDS; received == -EAGAIN && clock_seconds() < until;) {
            sched_yield();
            received = fuse_session_receive_buf(session, buffer);
        }
        watch_device(pool, EPOLL_CTL_MOD, EPOLLIN);
        pool->has_a_lingerer = false;
    }
    while (received == -EAGAIN && !pool->closing) {
        epoll_wait(pool->requests, &(struct epoll_event){0}, 1, -1);
        received = fuse_session_receive_buf(session, buffer);
    }
    return received;
}

static void *work(void *context) {
    struct pool *pool = context;
    struct fuse_buf buffer = {0};
    for (bool wanted = true; wanted && !pool->closing;) {
        int received = receive(pool, &buffer);
        if (received == -EINTR || received == -EAGAIN)
            continue;
        pthread_mutex_lock(&pool->lock);
        if (--pool->listening == 0 && received > 0)
            add_thread(pool);
        pthread_mutex_unlock(&pool->lock);
        if (received <= 0) {
            eventfd_write(pool->ended, 1);
            break;
        }
        fuse_session_process_buf(pool->mount->session, &buffer);
        pthread_mutex_lock(&pool->lock);
        wanted = pool->listening < SPARE_THREADS;
        pool->listening += wanted;
        pthread_mutex_unlock(&pool->lock);
    }
    free(buffer.mem);
    pthread_mutex_lock(&pool->lock);
    size_t own = 0;
    while (!pthread_equal(pool->all[own], pthread_self()))
        own++;
    pool->all[own] = pool->all[--pool->threads];
    if (!pool->threads)
        pthread_cond_signal(&pool->emptied);
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

static void wait_for_end(struct pool *pool, int signals) {
    struct pollfd events[] = {{.fd = pool->ended, .events = POLLIN}, {.fd = signals, .events = POLLIN}};
    while (poll(events, COUNT_OF(events), -1) < 0)
        ;
    for (double until = clock_seconds() + DRAIN_SECONDS;
         !events[0].revents && !runs_are_idle(pool->mount->runs) && clock_seconds() < until;)
        clock_sleep(0.01);
}

sigset_t mount_stop_signals(void) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGHUP);
    return signals;
}

static void wake(int signal) {
}

/* Only a signal wakes a thread that waits for the kernel. */
static void close_pool(struct pool *pool) {
    sigaction(SIGURG, &(struct sigaction){.sa_handler = wake}, NULL);
    pool->closing = true;
    pthread_mutex_lock(&pool->lock);
    while (pool->threads) {
        for (size_t i = 0; i < pool->threads; i++)
            pthread_kill(pool->all[i], SIGURG);
        clock_wait(&pool->emptied, &pool->lock, 0.01);
    }
    pthread_mutex_unlock(&pool->lock);
}

bool mount_serve(struct mount *mount, struct error *err) {
    sigset_t stop = mount_stop_signals();
    int signals = signalfd(-1, &stop, SFD_CLOEXEC);
    struct pool pool = {.mount = mount,
                        .ended = eventfd(0, EFD_CLOEXEC),
                        .requests = epoll_create1(EPOLL_CLOEXEC),
                        .lock = PTHREAD_MUTEX_INITIALIZER,
                        .emptied = PTHREAD_COND_INITIALIZER};
    fcntl(fuse_session_fd(mount->session), F_SETFL, O_NONBLOCK);
    watch_device(&pool, EPOLL_CTL_ADD, EPOLLIN);
    clock_gettime(CLOCK_REALTIME, &mount->began);
    mount->nodes = nodes_new();
    bool ok = (mount->polls = polls_start(mount, err)) && (mount->runs = runs_start(mount, err));
    if (ok) {
        pthread_mutex_lock(&pool.lock);
        add_thread(&pool);
        pthread_mutex_unlock(&pool.lock);
        wait_for_end(&pool, signals);
        runs_stop(mount->runs);
    }
    close_pool(&pool);
    if (mount->polls)
        polls_stop(mount->polls);
    nodes_free(mount->nodes);
    if (ok)
        runs_free(mount->runs);
    close(pool.requests);
    close(pool.ended);
    close(signals);
    return ok;
}
