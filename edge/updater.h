/* Holds a long poll for the agent's assignment, and puts what it can verify on the shelf. */
#pragma once

#include "edge/keeper.h"
#include "edge/link.h"

typedef struct {
    Shelf *shelf;
    Keeper *keeper;
    const Bell *changed; /* rung when there is news for the status */
    bool reached;        /* the last turn went well */
} Updater;

/* Its context is an Updater. */
LinkTurn updater_turn;
