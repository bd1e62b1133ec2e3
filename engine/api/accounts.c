#include "engine/api/accounts.h"

#include "base/file.h"
#include "base/text.h"
#include "meta/accounts.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

enum { FIRST_PASSWORD_BYTES = 12 };

bool accounts_list(struct arena *arena, const char *path, accounts *list, struct error *err) {
    return accounts_load(arena, path, list, err);
}

static void unlock(void *folder) {
    close(*(int *)folder);
}

/* The file is replaced, so its folder is locked; until the arena is freed. */
static bool load_to_change(struct arena *arena, const char *path, accounts *list, struct error *err) {
    int folder = open(path_folder(arena, path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return fail_errno(err, "cannot open %s", path_folder(arena, path));
    arena_defer(arena, unlock, arena_copy(arena, &folder, sizeof folder));
    flock(folder, LOCK_EX);
    return accounts_load(arena, path, list, err);
}

static size_t place_of(accounts list, const char *name) {
    size_t i = 0;
    while (i < list.len && !text_equal(list.at[i].name, name))
        i++;
    return i;
}

static bool check_new(struct account account, const char *password, struct error *err) {
    EACH (group, account.groups)
        if (!account_check_name("group", *group, err))
            return false;
    return account_check_name("user", account.name, err) &&
           ((*password && strlen(password) <= LONGEST_PASSWORD) ||
            fail(err, EINVAL, "a password has 1 to %d bytes", LONGEST_PASSWORD));
}

bool accounts_add(const char *path, struct account account, const char *password, bool *existed, struct error *err) {
    struct arena *arena = arena_new();
    accounts list;
    bool ok = check_new(account, password, err) && load_to_change(arena, path, &list, err);
    if (ok) {
        size_t place = place_of(list, account.name);
        account.verifier = scram_new(arena, password);
        *existed = place < list.len;
        if (!*existed)
            PUSH(arena, list, account);
        else if (account.is_admin || account.groups.len)
            list.at[place] = account;
        else
            list.at[place].verifier = account.verifier;
        ok = accounts_save(path, list, err);
    }
    arena_free(arena);
    return ok;
}

bool accounts_remove(const char *path, const char *name, struct error *err) {
    struct arena *arena = arena_new();
    accounts list, others = {0};
    bool ok = load_to_change(arena, path, &list, err) &&
              (place_of(list, name) < list.len || fail(err, ENOENT, "there is no user %s", name));
    for (size_t i = 0; ok && i < list.len; i++)
        if (!text_equal(list.at[i].name, name))
            PUSH(arena, others, list.at[i]);
    ok = ok && accounts_save(path, others, err);
    arena_free(arena);
    return ok;
}

bool accounts_add_first(struct arena *arena, const char *path, const char *name, const char **password,
                        struct error *err) {
    struct arena *passing = arena_new();
    accounts list;
    bool ok = load_to_change(passing, path, &list, err);
    *password = NULL;
    if (ok && !list.len) {
        struct scram_key random = scram_random();
        struct buf digits = {.arena = arena}; /* they need no quoting in a URL or a shell */
        for (size_t i = 0; i < FIRST_PASSWORD_BYTES; i++)
            buf_printf(&digits, "%02x", random.bytes[i]);
        PUSH(passing, list,
             (struct account){.name = name, .is_admin = true, .verifier = scram_new(passing, digits.bytes)});
        ok = accounts_save(path, list, err);
        *password = digits.bytes;
    }
    arena_free(passing);
    return ok;
}
