/* Stands in for an agent's server, with its certificate, and gives orders that the real one never would. */
#pragma once

#include "cloud/keys/keys.h"
#include "tests/support/fleet.h"

typedef struct Impostor Impostor;

/* The agent comes to it from its next start on. The keys must outlive it. */
Impostor *impostor_for(const CellAgent *agent, const Keys *keys);
void impostor_free(Impostor *impostor);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Impostor, impostor_free)

/* Its answer to every poll from now on. */
void impostor_assign(Impostor *impostor, const SigningKey *key, const Assignment *assignment);
