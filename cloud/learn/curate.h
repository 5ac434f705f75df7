/* Which welds are kept for learning, and when a round is due. Pure functions, for any task. Welds are the
 * store's rows, newest first. A shelf is those of one condition, purpose and worst state. */
#pragma once

#include "cloud/store/lines.h"

enum { LEAST_WELDS_TO_SPLIT = 6 };

/* The ids of the welds to let go: the oldest of each full shelf, the oldest new ones of a cell that has too
 * many, and new ones that the gate has turned down again and again. Reserved ones stay for good. So the store
 * is bounded, and still covers every condition. */
json_t *curate_overflow(const json_t *welds);

/* Marks the new welds that a round must not train on with "held_out": a third of each shelf, where their
 * condition has enough. Those for which the gate still has room are marked "to_reserve" as well.
 * Conditions with too few to start a round then sit the round out, and are taken off the list: only
 * cross-validation could judge them, at many times the cost of the rest. */
void curate_hold_out(const LearningPolicy *policy, json_t *welds);

/* Why a round should start, or NULL. `news` is a row of jobs_idle_lines(). */
char *curate_round_reason(const LearningPolicy *policy, const json_t *news);
