/* Sockets on this machine. */
#pragma once

#include "tests/support/fleet.h"

#include <netinet/in.h>

struct sockaddr_in loopback_address(int port);

/* On a port that the system picks. Returns the socket. */
int listen_on_loopback(int *port);

/* On loopback, as text. */
const char *free_port(void);

int connect_to_port(const char *port);

/* A Unix socket with these further SOCK_ flags, or -1 if nobody listens there. */
int connect_to_path(const char *path, int flags);

/* From its next start on, the agent looks for its server there. */
void direct_agent_to(const CellAgent *agent, int port);
