/* What a client needs to reach the server, and to know that it is the right one. */
#pragma once

#include "common/wire/statements.h"

/* Where a server leaves the admin's credentials, and where the command line looks for them. */
#define DEFAULT_DATA_FOLDER "weldloop-data"
#define OPERATOR_FILE "operator.json"

/* In an agent's folder. */
#define AGENT_FILE "credentials.json"
#define AGENT_MODELS_FOLDER "models"

typedef struct {
    char *url;
    char *authority; /* the certificate that the server's must lead to */
    char *cell;      /* these two are an agent's, and NULL for an operator */
    char *role;
    Hex token;
    Trust trust;       /* the signing key at the time of issue */
    int64_t issued_us; /* by the server's clock */
} Credentials;

void credentials_free(Credentials *credentials);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Credentials, credentials_free)

json_t *credentials_to_json(const Credentials *credentials);

Credentials *credentials_read_file(const char *path, GError **error);
[[nodiscard]] bool credentials_write_file(const Credentials *credentials, const char *path, GError **error);

/* An invitation is credentials whose token works once, to enrol. As text it is one word, easy to paste. */
char *invitation_encode(const Credentials *credentials);
Credentials *invitation_decode(const char *text, GError **error);
