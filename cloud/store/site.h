/* Where the cloud's programs find the database and the keys: --data, --database and --keys. */
#pragma once

#include "common/client/credentials.h"

extern const GOptionEntry site_options[];

typedef struct {
    const char *data_folder;
    char *keys_folder;
    char *conninfo;
    bool private_cluster;
} Site;

/* After those options have been parsed. */
Site *site_from_options(GError **error);
void site_free(Site *site);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Site, site_free)
