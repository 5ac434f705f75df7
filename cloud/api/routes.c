#include "cloud/api/handlers.h"
#include "common/bundle/bundle.h"
#include "common/wire/batch.h"

enum { STATUS_BYTES = 64 << 10, SMALL = 256 << 10, WELD_BYTES = 128 << 20 };

static json_t *get_page(Request *request, GError **error) {
    return listing_page(request->db, request->route->listing, request->query, error);
}

json_t *get_item(Request *request, GError **error) {
    return listing_item(request->db, request->route->listing, request->id, error);
}

/* clang-format off */
const Route routes[] = {
    {"GET",  "/healthz",                       ROLE_NOBODY,   get_health},
    {"GET",  "/readyz",                        ROLE_NOBODY,   get_readiness},
    {"GET",  "/metrics",                       ROLE_VIEWER,   get_metrics},

    {"POST", "/v1/enrolment",                  ROLE_INVITED,  post_enrolment, BODY_JSON, SMALL, "enrol agent"},
    {"POST", "/v1/status",                     ROLE_AGENT,    post_status, BODY_JSON, STATUS_BYTES, .group_handler = store_statuses, .lane = LANE_STATUSES},
    {"POST", "/v1/batches",                    ROLE_AGENT,    post_batch, BODY_RAW, BATCH_MOST_BYTES, .group_handler = store_batches, .lane = LANE_BATCHES},
    {"GET",  "/v1/assignment",                 ROLE_AGENT,    get_assignment},
    {"GET",  "/v1/assignment/bundles/{hash}",  ROLE_AGENT,    get_assigned_bundle},

    {"GET",  "/v1/me",                          ROLE_VIEWER,   get_caller},
    {"GET",  "/v1/cells",                       ROLE_VIEWER,   get_cells},
    {"GET",  "/v1/cells/{id}",                  ROLE_VIEWER,   get_cell},
    {"GET",  "/v1/agents",                     ROLE_VIEWER,   get_page, .listing = &agent_listing},
    {"GET",  "/v1/agents/{id}",                ROLE_VIEWER,   get_item, .listing = &agent_listing},
    {"GET",  "/v1/agents/{id}/samples",         ROLE_VIEWER,   get_agent_samples},
    {"POST", "/v1/agents/{id}/revoke",         ROLE_ADMIN,    post_agent_revoke, BODY_JSON, SMALL, "revoke agent"},
    {"POST", "/v1/invitations",                ROLE_ADMIN,    post_invitation, BODY_JSON, SMALL, "invite agent"},
    {"GET",  "/v1/tokens",                     ROLE_ADMIN,    get_page, .listing = &token_listing},
    {"POST", "/v1/tokens",                     ROLE_ADMIN,    post_token, BODY_JSON, SMALL, "create token"},
    {"POST", "/v1/tokens/{id}/revoke",         ROLE_ADMIN,    post_token_revoke, BODY_JSON, SMALL, "revoke token"},
    {"GET",  "/v1/audit",                      ROLE_VIEWER,   get_page, .listing = &audit_listing},

    {"GET",  "/v1/lines",                      ROLE_VIEWER,   get_page, .listing = &line_listing},
    {"POST", "/v1/lines",                      ROLE_ADMIN,    post_line_settings, BODY_JSON, SMALL, "set group"},
    {"GET",  "/v1/releases",                   ROLE_VIEWER,   get_page, .listing = &release_listing},
    {"POST", "/v1/releases",                   ROLE_OPERATOR, post_release, BODY_RAW, BUNDLE_MOST_BYTES, "publish release", &release_listing},
    {"GET",  "/v1/releases/{id}",              ROLE_VIEWER,   get_item, .listing = &release_listing},
    {"GET",  "/v1/releases/{id}/bundle",       ROLE_VIEWER,   get_release_bundle},
    {"GET",  "/v1/releases/{id}/comparison",   ROLE_VIEWER,   get_release_comparison},
    {"GET",  "/v1/jobs",                       ROLE_VIEWER,   get_page, .listing = &job_listing},
    {"POST", "/v1/jobs",                       ROLE_OPERATOR, post_job, BODY_JSON, SMALL, "queue job", &job_listing},
    {"GET",  "/v1/jobs/{id}",                  ROLE_VIEWER,   get_item, .listing = &job_listing},
    {"POST", "/v1/jobs/{id}/cancel",           ROLE_OPERATOR, post_job_cancel, BODY_JSON, SMALL, "cancel job", &job_listing},
    {"POST", "/v1/jobs/{id}/retry",            ROLE_OPERATOR, post_job_retry, BODY_JSON, SMALL, "retry job", &job_listing},

    {"GET",  "/v1/rollouts",                   ROLE_VIEWER,   get_page, .listing = &rollout_listing},
    {"POST", "/v1/rollouts",                   ROLE_OPERATOR, post_rollout, BODY_JSON, SMALL, "start rollout", &rollout_listing},
    {"GET",  "/v1/rollouts/{id}",              ROLE_VIEWER,   get_item, .listing = &rollout_listing},
    {"POST", "/v1/rollouts/{id}/approve",      ROLE_OPERATOR, post_rollout_approve, BODY_JSON, SMALL, "approve rollout", &rollout_listing},
    {"POST", "/v1/rollouts/{id}/pause",        ROLE_OPERATOR, post_rollout_pause, BODY_JSON, SMALL, "pause rollout", &rollout_listing},
    {"POST", "/v1/rollouts/{id}/resume",       ROLE_OPERATOR, post_rollout_resume, BODY_JSON, SMALL, "resume rollout", &rollout_listing},
    {"POST", "/v1/rollouts/{id}/abort",        ROLE_OPERATOR, post_rollout_abort, BODY_JSON, SMALL, "abort rollout", &rollout_listing},
    {"POST", "/v1/rollbacks",                  ROLE_OPERATOR, post_rollback, BODY_JSON, SMALL, "roll back"},
    {"POST", "/v1/pins",                       ROLE_OPERATOR, post_pin, BODY_JSON, SMALL, "set pin"},

    {"GET",  "/v1/welds",                      ROLE_VIEWER,   get_page, .listing = &weld_listing},
    {"POST", "/v1/welds",                      ROLE_OPERATOR, post_weld, BODY_RAW, WELD_BYTES, "import weld"},
    {"GET",  "/v1/welds/{id}",                 ROLE_VIEWER,   get_item, .listing = &weld_listing},
    {"GET",  "/v1/welds/{id}/records",         ROLE_VIEWER,   get_weld_records},
    {"GET",  "/v1/welds/{id}/samples",          ROLE_VIEWER,   get_weld_samples},
    {"POST", "/v1/welds/{id}/corrections",     ROLE_OPERATOR, post_weld_corrections, BODY_JSON, SMALL, "correct weld", &weld_listing},
    {"POST", "/v1/welds/{id}/exclude",         ROLE_OPERATOR, post_weld_exclude, BODY_JSON, SMALL, "exclude weld", &weld_listing},
    {"POST", "/v1/welds/{id}/include",         ROLE_OPERATOR, post_weld_include, BODY_JSON, SMALL, "include weld", &weld_listing},
    {},
};
/* clang-format on */
