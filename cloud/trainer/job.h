/* Runs one claimed job to its end: a release, a rejection, or a wait for data. */
#pragma once

#include "cloud/store/db.h"
#include "cloud/store/site.h"

/* Fails only if the outcome could not be stored. The lease then lapses, and the job is claimed again. */
[[nodiscard]] bool job_run(Db *db, const Site *site, const json_t *job, double lease_s, GError **error);
