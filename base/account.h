/* One of the server's users. */
#pragma once

#include "base/scram.h"

enum { LONGEST_ACCOUNT_NAME = 63, LONGEST_PASSWORD = 1024 };

struct account {
    const char *name;
    strings groups;
    bool is_admin;
    struct scram_verifier verifier;
};
typedef VEC(struct account) accounts;
