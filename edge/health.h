/* What an agent's threads know about the server's clock and about their own faults. Any thread may call. */
#pragma once

#include "common/client/client.h"

typedef struct Health Health;

/* `last_known_us` is the latest time that the server is known to have shown. */
Health *health_new(int64_t last_known_us);
void health_free(Health *health);

void health_take_clock_sample(Health *health, ClockSample sample);

/* The same until the machine starts again, as is the steady clock's origin. */
uint64_t health_machine_boot(const Health *health);

/* False until the server has answered. */
bool health_server_minus_steady(Health *health, int64_t *offset_us);

/* A time that has surely come, to start from after a restart. It follows the server's at no more than twice
 * real speed: if one wrong answer could carry it years ahead, every certificate would look expired from then
 * on. */
int64_t health_known_time_us(Health *health);

/* The time by which to judge certificates: the earlier of the device's and the server's, or if the device's
 * is not believable, the known time. */
int64_t health_trusted_time_us(Health *health);

/* Takes the outcome of the latest attempt at `subject`, a literal; NULL is success. Logs changes. */
void health_report(Health *health, const char *subject, const GError *error);

/* The present faults, as a list of sentences. */
json_t *health_faults(Health *health);
