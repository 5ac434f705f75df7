/* What the API lists and shows. */
#pragma once

#include "cloud/store/db.h"

enum { PAGE_DEFAULT = 50, PAGE_MOST = 1000 };

typedef struct {
    const char *noun;
    const char *list_view;
    const char *details_view;
    const char *filters[12]; /* columns that a query may ask to be equal */
    bool indexed;            /* it grows without end, so each filter has an index; the narrowest come first */
} Listing;

extern const Listing agent_listing, audit_listing, cell_listing, job_listing, line_listing, release_listing,
    rollout_listing, token_listing, weld_listing;

/* {"items": [...], "next": the `before` of the next page, or null}, newest first. `query` holds text: the
 * filters, `limit` and `before`. */
json_t *listing_page(Db *db, const Listing *listing, const json_t *query, GError **error);

json_t *listing_item(Db *db, const Listing *listing, int64_t id, GError **error);

/* Rows of name, help, and lines: all its samples, in Prometheus's text format. */
json_t *listing_gauges(Db *db, GError **error);
