#include "server/door/logins.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/map.h"
#include "base/text.h"
#include "engine/api/accounts.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define FIRST_DELAY_SECONDS 0.25
#define LONGEST_DELAY_SECONDS 4.0
#define LONGEST_WAIT_SECONDS 10.0
#define FORGOTTEN_AFTER_SECONDS 600.0
enum { FREE_FOR_A_NAME = 3, FREE_FOR_A_HOST = 30, PENALTIES = 4096 };

/* Of a name from one host, or of a host. Two that share a place share their delays. */
struct penalty {
    unsigned failures;
    double failed_at, next_turn;
};

struct entry {
    struct account account;
    struct scram_key last_right; /* a signature of the password, or zeroes */
};

struct logins {
    const char *path;
    struct scram_key secret;
    _Atomic uint64_t failures;
    pthread_mutex_t lock; /* for the rest */
    struct map entries;   /* by name, in an arena of its own */
    struct stat file;
    uint64_t version;
    struct penalty penalties[PENALTIES];
};

static bool is_unchanged(const struct stat *a, const struct stat *b) {
    return a->st_ino == b->st_ino && a->st_size == b->st_size && file_mtime_ns(a) == file_mtime_ns(b) &&
           a->st_ctim.tv_sec == b->st_ctim.tv_sec && a->st_ctim.tv_nsec == b->st_ctim.tv_nsec;
}

/* With the lock held. A file with a mistake lets nobody in. */
static bool refresh(struct logins *logins, struct error *err) {
    struct stat now;
    accounts list;
    if (stat(logins->path, &now) != 0)
        now = (struct stat){0};
    if (logins->version && is_unchanged(&now, &logins->file))
        return true;
    arena_free(logins->entries.arena);
    struct arena *arena = arena_new();
    logins->entries = (struct map){.arena = arena};
    logins->file = now;
    logins->version++;
    bool ok = accounts_list(arena, logins->path, &list, err);
    EACH (account, list)
        map_put(&logins->entries, account->name,
                arena_copy(arena, &(struct entry){.account = *account}, sizeof(struct entry)));
    return ok;
}

static void lock_fresh(struct logins *logins) {
    struct error err;
    pthread_mutex_lock(&logins->lock);
    if (!refresh(logins, &err))
        log_error(LOG_WARNING, &err);
}

struct logins *logins_open(const char *path, struct error *err) {
    struct logins *logins = heap_alloc(sizeof *logins);
    logins->path = path;
    logins->secret = scram_random();
    pthread_mutex_init(&logins->lock, NULL);
    if (refresh(logins, err))
        return logins;
    logins_close(logins);
    return NULL;
}

void logins_close(struct logins *logins) {
    if (logins)
        arena_free(logins->entries.arena);
    free(logins);
}

uint64_t logins_version(struct logins *logins) {
    lock_fresh(logins);
    uint64_t version = logins->version;
    pthread_mutex_unlock(&logins->lock);
    return version;
}

bool logins_find(struct logins *logins, struct arena *arena, const char *name, struct account *account) {
    *account = (struct account){.name = arena_text(arena, name)};
    lock_fresh(logins);
    const struct entry *entry = map_get(&logins->entries, name);
    if (entry) {
        account->is_admin = entry->account.is_admin;
        account->verifier = entry->account.verifier;
        account->verifier.salt = arena_text(arena, account->verifier.salt);
        EACH (group, entry->account.groups)
            PUSH(arena, account->groups, arena_text(arena, *group));
    }
    pthread_mutex_unlock(&logins->lock);
    if (!entry)
        account->verifier = scram_decoy(arena, logins->secret, name);
    return entry;
}

struct principal principal_of_account(const struct account *account, const char *door) {
    return (struct principal){.user = NO_UNIX_USER,
                              .account = account->name,
                              .account_groups = account->groups,
                              .is_admin = account->is_admin,
                              .door = door};
}

/* With the lock held; NULL if the account has changed since it was found. */
static struct entry *entry_of(struct logins *logins, const struct account *account) {
    struct entry *entry = map_get(&logins->entries, account->name);
    return entry && scram_keys_equal(entry->account.verifier.stored, account->verifier.stored) ? entry : NULL;
}

bool logins_password_fits(struct logins *logins, const struct account *account, const char *password) {
    struct scram_key signature = scram_sign(logins->secret, password);
    pthread_mutex_lock(&logins->lock);
    struct entry *entry = entry_of(logins, account);
    bool is_known = entry && scram_keys_equal(entry->last_right, signature);
    pthread_mutex_unlock(&logins->lock);
    if (is_known || strlen(password) > LONGEST_PASSWORD || !scram_fits(&account->verifier, password))
        return is_known;
    pthread_mutex_lock(&logins->lock);
    if ((entry = entry_of(logins, account)))
        entry->last_right = signature;
    pthread_mutex_unlock(&logins->lock);
    return true;
}

static struct penalty *penalty_of(struct logins *logins, const char *host, const char *name) {
    struct scram_key hash = scram_sign(scram_sign(logins->secret, host), name);
    return &logins->penalties[(hash.bytes[0] << 8 | hash.bytes[1]) % PENALTIES];
}

static void add_failure(struct penalty *penalty, unsigned free_failures, double turn) {
    penalty->failures = (turn > penalty->failed_at + FORGOTTEN_AFTER_SECONDS ? 0 : penalty->failures) + 1;
    penalty->failed_at = turn;
    if (penalty->failures >= free_failures)
        penalty->next_turn =
            turn + fmin(FIRST_DELAY_SECONDS * exp2(penalty->failures - free_failures), LONGEST_DELAY_SECONDS);
}

bool logins_admit(struct logins *logins, struct attempt attempt, struct error *err) {
    struct penalty *of_name = penalty_of(logins, attempt.host, attempt.name),
                   *of_host = penalty_of(logins, attempt.host, "");
    pthread_mutex_lock(&logins->lock);
    double now = clock_seconds(), turn = fmax(now, fmax(of_name->next_turn, of_host->next_turn));
    bool has_a_turn = turn <= now + LONGEST_WAIT_SECONDS;
    if (has_a_turn && !attempt.is_right) {
        add_failure(of_name, FREE_FOR_A_NAME, turn);
        add_failure(of_host, FREE_FOR_A_HOST, turn);
    }
    pthread_mutex_unlock(&logins->lock);
    while (has_a_turn && clock_seconds() < turn && !cancel_fired(attempt.cancel))
        clock_sleep(fmin(turn - clock_seconds(), FIRST_DELAY_SECONDS));
    if (!has_a_turn || clock_seconds() < turn)
        return fail(err, EAGAIN, "there have been too many wrong passwords; try again in %.0f seconds",
                    LONGEST_WAIT_SECONDS);
    if (attempt.is_right)
        return true;
    logins->failures++;
    log_line(LOG_INFO, "a login from %s has failed", attempt.host); /* what is typed as a name may be a password */
    return fail(err, EACCES, "password authentication failed for user \"%.*s\"",
                (int)text_clip(attempt.name, LONGEST_ACCOUNT_NAME), attempt.name);
}

uint64_t logins_count_failures(const struct logins *logins) {
    return logins->failures;
}
