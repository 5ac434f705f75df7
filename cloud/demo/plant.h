/* A whole installation on this machine, as real processes in a temporary folder. The demo, the tests and the
 * benchmarks all run on it. */
#pragma once

#include "cloud/demo/process.h"
#include "common/client/client.h"

typedef struct {
    char *programs; /* the folder that holds ours */
    char *folder;
    char *data; /* the server's data folder */
    Process *server;
    Process *trainer;
    Credentials *credentials; /* the admin's, once the server has started */
    Client *client;
} Plant;

/* The server and the trainer are ready to be started, and can be given more arguments first. */
Plant *plant_new(const char *programs, GError **error);

/* Stops both, and removes the folder. Cells must be freed first. */
void plant_free(Plant *plant);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Plant, plant_free)

/* One of our programs, logging to NAME.log in the folder, with the admin's credentials in its environment. */
Process *plant_process(const Plant *plant, const char *program, const char *name);

/* Returns once it answers. A restart keeps the port. */
[[nodiscard]] bool plant_start_server(Plant *plant, GError **error);

/* Runs `weldloop` with these arguments, which end with NULL. */
bool plant_command(const Plant *plant, GError **error, ...) G_GNUC_NULL_TERMINATED;

json_t *plant_get(const Plant *plant, GError **error, const char *path_format, ...) G_GNUC_PRINTF(3, 4);

/* Takes the body. */
json_t *plant_post(const Plant *plant, const char *path, json_t *body, GError **error);

/* Asks again and again until `holds` is true of the reply, which it returns. An unreachable server is
 * waited for too. */
json_t *plant_await(const Plant *plant, const char *path,
                    bool (*holds)(const json_t *reply, const void *context), const void *context,
                    GError **error);

/* Takes the body of the invitation, and enrols an agent in the folder. Returns its id, or 0. */
int64_t plant_enrol(const Plant *plant, json_t *invitation, const char *folder, GError **error);

/* The first of a list's items, or NULL. */
json_t *first_item(const json_t *page);
