#include "server/http/tickets.h"

#include "base/clock.h"
#include "base/text.h"

#include <stdio.h>

enum { MOST_TICKETS = 4096, MOST_OF_AN_ACCOUNT = 64 };

struct ticket {
    struct scram_key signature; /* of its text */
    struct scram_key stored;    /* of the account's password then */
    char name[LONGEST_ACCOUNT_NAME + 1];
    double lapses_at; /* 0 for a free place */
};

struct tickets {
    struct scram_key secret;
    pthread_mutex_t lock;
    size_t count;
    struct ticket all[MOST_TICKETS];
};

struct tickets *tickets_new(void) {
    struct tickets *tickets = heap_alloc(sizeof *tickets);
    tickets->secret = scram_random();
    pthread_mutex_init(&tickets->lock, NULL);
    return tickets;
}

/* An account that logs in again and again pushes out only its own. */
static struct ticket *place_for(struct tickets *tickets, const char *name) {
    struct ticket *oldest = tickets->all, *oldest_own = NULL;
    size_t own = 0;
    for (struct ticket *each = tickets->all; each < tickets->all + tickets->count; each++) {
        oldest = each->lapses_at < oldest->lapses_at ? each : oldest;
        if (!text_equal(each->name, name))
            continue;
        own++;
        oldest_own = !oldest_own || each->lapses_at < oldest_own->lapses_at ? each : oldest_own;
    }
    if (own >= MOST_OF_AN_ACCOUNT)
        return oldest_own;
    return tickets->count < MOST_TICKETS ? &tickets->all[tickets->count++] : oldest;
}

const char *ticket_issue(struct tickets *tickets, struct arena *arena, const struct account *account) {
    struct scram_key random = scram_random();
    const char *text = base64_of(arena, random.bytes, sizeof random.bytes);
    struct ticket ticket = {.signature = scram_sign(tickets->secret, text),
                            .stored = account->verifier.stored,
                            .lapses_at = clock_seconds() + TICKET_IDLE_SECONDS};
    snprintf(ticket.name, sizeof ticket.name, "%s", account->name);
    pthread_mutex_lock(&tickets->lock);
    *place_for(tickets, account->name) = ticket;
    pthread_mutex_unlock(&tickets->lock);
    return text;
}

/* Gives it as it was; one that has lapsed stays so. */
static struct ticket set_lapse(struct tickets *tickets, const char *text, double lapses_at) {
    struct scram_key signature = scram_sign(tickets->secret, text);
    struct ticket found = {0};
    double now = clock_seconds();
    pthread_mutex_lock(&tickets->lock);
    for (struct ticket *each = tickets->all; each < tickets->all + tickets->count && !found.lapses_at; each++) {
        if (each->lapses_at > now && scram_keys_equal(each->signature, signature)) {
            found = *each;
            each->lapses_at = lapses_at;
        }
    }
    pthread_mutex_unlock(&tickets->lock);
    return found;
}

bool ticket_find(struct tickets *tickets, struct logins *logins, struct arena *arena, const char *text,
                 struct account *account) {
    struct ticket ticket = set_lapse(tickets, text, clock_seconds() + TICKET_IDLE_SECONDS);
    return ticket.lapses_at && logins_find(logins, arena, ticket.name, account) &&
           scram_keys_equal(ticket.stored, account->verifier.stored);
}

void ticket_revoke(struct tickets *tickets, const char *text) {
    set_lapse(tickets, text, 0);
}
