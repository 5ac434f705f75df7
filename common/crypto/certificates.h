/* TLS certificates under the installation's own authority. All are PEM text. An identity is a private
 * key followed by its certificate, and then by any that vouch for it. */
#pragma once

#include "common/base/error.h"

#include <stdint.h>

/* An identity that never expires, since every agent pins it. */
char *authority_generate(void);

/* The first certificate alone, without the key. */
char *identity_certificate(const char *identity, GError **error);

/* A server's identity for these host names and addresses. It counts as valid from 1970, so that a device
 * with a slow clock can still connect. */
char *identity_issue(const char *authority, const char *const *hosts, int valid_days, GError **error);

/* A plant's own identity, whose last certificate is its authority's. Our authority vouches for that one
 * in the result, so agents accept it with no change on their side. */
char *identity_adopt(const char *authority, const char *identity, GError **error);

typedef struct {
    bool ours; /* issued directly by the authority */
    int days_left;
    GStrv hosts;
} IdentityFacts;

[[nodiscard]] bool identity_describe(const char *authority, const char *identity, IdentityFacts *facts,
                                     GError **error);
