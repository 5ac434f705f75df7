/* The handlers that the routes name. */
#pragma once

#include "cloud/api/request.h"

/* agent_routes.c */
Handler post_enrolment, post_status, post_batch, get_assignment, get_assigned_bundle;
GroupHandler store_statuses, store_batches;

/* access_routes.c */
Handler get_caller, post_invitation, post_agent_revoke, post_token, post_token_revoke;

/* cell_routes.c */
Handler get_cells, get_cell;

/* sample_routes.c */
Handler get_weld_samples, get_agent_samples;

/* model_routes.c */
Handler post_line_settings, post_release, get_release_bundle, get_release_comparison;
Handler post_job, post_job_cancel, post_job_retry;

/* rollout_routes.c */
Handler post_rollout, post_rollout_approve, post_rollout_pause, post_rollout_resume, post_rollout_abort;
Handler post_rollback, post_pin;

/* weld_routes.c */
Handler post_weld, post_weld_corrections, post_weld_exclude, post_weld_include;

/* export_route.c */
Handler get_weld_records;

/* monitoring_routes.c */
Handler get_health, get_readiness, get_metrics;

/* The item that the request names, as its route's listing shows it. */
Handler get_item;

/* A stored bundle, under the present key, as the raw reply. */
json_t *reply_with_bundle(Request *request, const char *hash, GError **error);
