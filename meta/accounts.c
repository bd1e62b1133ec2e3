#include "meta/accounts.h"

#include "base/document.h"
#include "base/file.h"
#include "base/text.h"
#include "base/tidy.h"

#include <ctype.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

bool account_check_name(const char *what, const char *name, struct error *err) {
    size_t length = strlen(name);
    bool is_plain = length && length <= LONGEST_ACCOUNT_NAME && utf8_valid_length(name, length) == length &&
                    !strchr("-.", *name) && name[strspn(name, "0123456789")];
    for (const unsigned char *c = (const unsigned char *)name; *c; c++)
        is_plain &= isalnum(*c) || *c >= 0x80 || strchr("_-.@", *c);
    if (!is_plain) {
        error_set(err, EINVAL, "a %s cannot be called \"%.100s\"", what, name);
        error_hint(
            err,
            "a name has up to %d letters, digits and the signs _ - . @; it is no number, and starts with no - or .",
            LONGEST_ACCOUNT_NAME);
    }
    return is_plain;
}

static struct account read_account(struct place place, const char *name) {
    struct error err;
    struct place password = place_required(place, "password");
    struct account account = {.name = name,
                              .groups = place_texts(place_key(place, "groups")),
                              .is_admin = place_bool(place_key(place, "admin"), false)};
    place_object(place, "password groups admin");
    if (!account_check_name("user", name, &err))
        place_fail(place, "%s", err.message);
    if (!scram_read(place.document->arena, place_text(password, ""), &account.verifier))
        place_fail(password, "this is no SCRAM-SHA-256 verifier; cuboidfs user add writes one");
    return account;
}

bool accounts_load(struct arena *arena, const char *path, accounts *list, struct error *err) {
    struct buf text = {.arena = arena};
    *list = (accounts){0};
    if (!file_read(path, DEFINITION_SIZE_LIMIT, &text, err))
        return err->code == ENOENT;
    if (!text.len)
        return true;
    struct document document = {.arena = arena, .file = path, .err = err};
    struct place root = document_parse(&document, text.bytes, text.len), users = place_key(root, "users");
    place_object(root, "users");
    strings names = place_object(users, NULL);
    EACH (name, names)
        PUSH(arena, *list, read_account(place_required(users, *name), *name));
    list->len = document.failed ? 0 : list->len;
    return !document.failed;
}

bool accounts_save(const char *path, accounts list, struct error *err) {
    struct arena *arena = arena_new();
    json_t *users = json_object(), *root = json_in_arena(arena, json_pack("{so}", "users", users));
    EACH (account, list)
        json_object_set_new(users, account->name,
                            json_pack("{sssosb}", "password", scram_spell(arena, &account->verifier), "groups",
                                      json_texts(account->groups), "admin", account->is_admin));
    int made = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR); /* its mode is kept */
    bool ok = (made >= 0 || errno == EEXIST || fail_errno(err, "cannot write %s", path)) && tidy_save(path, root, err);
    if (made >= 0)
        close(made);
    arena_free(arena);
    return ok;
}
