/* Three accounts of every record, none of which rests on an agent's or the server's own counts: what the
 * camera sent, what was committed to the spool, and what the database holds. */
#pragma once

#include "tests/support/fleet.h"

typedef struct Ledger Ledger;

/* One agent's part of it. */
typedef struct Account Account;

Ledger *ledger_new(void);

/* Before the agent first starts. Its spool gets a trigger, which copies each chunk in the commit that adds
 * it. */
Account *ledger_open_account(Ledger *ledger, const CellAgent *agent);

/* A record is known by its weld and time. `values` are its first ones, and `state` is the truth about it. */
void account_note_sent(Account *account, const char *weld, int64_t time_us, const float *values, size_t count,
                       int state);
void account_note_kill(Account *account);

/* When a full disk ends. */
void account_note_full_disk(Account *account, int64_t since_us);

/* The start of the hash that a verdict named. */
void account_note_model(Account *account, const char *model);

/* Releases that were asked for under this name carry no true signature. */
#define FORGER "forger"

typedef struct {
    int64_t sent;
    int64_t spooled;
    int64_t lost;       /* spooled, and not stored */
    int64_t duplicated; /* stored more than once */
    int64_t altered;    /* stored, and not as it was sent */
    int64_t unspooled_at_kill;
    int64_t unspooled_on_full_disk; /* with no kill to blame, so the agent must have counted them */
    int64_t unspooled_without_cause;
    int64_t longest_lost_to_a_kill_us; /* where the disk had room */
    int64_t activations;               /* changes of the model that gives an agent's verdicts */
    int64_t unverified_activations; /* models that drove or shadowed an agent, and were never truly signed */
    int64_t corrected_welds;
    int64_t misaligned_welds; /* of those, with labels more than 50 ms from their frames */
} Audit;

/* Once the agents have stopped. */
Audit ledger_audit(Ledger *ledger);
