/* A private PostgreSQL cluster in a data folder. It listens only on a socket there, which other users
 * cannot reach, and it ends with the process that started it, even after kill -9. */
#pragma once

#include "common/base/error.h"

/* How this process and its children reach the folder's cluster, once someone runs it. */
char *cluster_conninfo(const char *data_folder, GError **error);

typedef struct Cluster Cluster;

/* Creates it on first use. Run by root, it belongs to the user postgres. Call all three from the main thread.
 */
Cluster *cluster_start(const char *data_folder, GError **error);
void cluster_stop(Cluster *cluster);

/* Starts it again if it has died. */
void cluster_tend(Cluster *cluster);

/* The path of one of PostgreSQL's programs. */
char *cluster_program(const char *name, GError **error);
