/* An agent with all around it that can go wrong: a camera that waits for nobody, a link, a disk and a clock.
 */
#pragma once

#include "tests/support/ledger.h"
#include "tests/support/relay.h"

enum { STATION_DISK_MB = 64 };

typedef struct {
    Cell *cell;
    CellAgent *agent;
    Account *account;
    Relay *relay;
    int camera; /* its socket, or -1 */
    GString *heard;
} Station;

/* The agent has not started yet. Needs small_disks_enable(). */
Station station_new(Cell *cell, CellAgent *agent, Ledger *ledger);
void station_clear(Station *station);

/* Takes the verdicts so far, and sends one frame or its label, of a weld that started at the cell's
 * `arc_on_us`. While the agent does not listen, nothing is sent. */
void station_send(Station *station, const Weld *weld, size_t index);

/* Returns the status as waitpid() gives it. */
int station_stop(Station *station, int signal_number);
