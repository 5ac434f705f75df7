/* Turns runs that have ended into corrected welds, and queues a round when one is due. */
#pragma once

#include "cloud/store/db.h"

/* Works until nothing is left, or a stop is requested. Any number of trainers may do so at once. */
[[nodiscard]] bool intake_run(Db *db, GError **error);
