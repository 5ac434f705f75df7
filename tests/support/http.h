/* Requests to the test's plant as any HTTP client would make them, through the curl program. */
#pragma once

#include "tests/support/fleet.h"

typedef struct {
    int status;
    const char *body;
} Reply;

/* `token` and `body` may be NULL; a body of @PATH is that file. `header` is one more, or NULL. */
Reply http_request(const char *method, const char *path, const char *token, const char *body,
                   const char *header);

const char *token_of(const CellAgent *agent);

/* Posts one batch with these chunks (of Chunk), and returns the receipt. */
json_t *post_chunks(const CellAgent *agent, const GPtrArray *chunks);
