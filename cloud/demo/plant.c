#include "cloud/demo/plant.h"

#include "common/base/clock.h"
#include "common/base/files.h"
#include "common/base/stop.h"

static const int64_t patience_us = 120 * US_PER_S;
static const int64_t poll_us = 25 * US_PER_MS;

Process *plant_process(const Plant *plant, const char *program, const char *name) {
    g_autofree char *path = g_build_filename(plant->programs, program, nullptr);
    g_autofree char *log = g_strdup_printf("%s/%s.log", plant->folder, name);
    g_autofree char *credentials = g_build_filename(plant->data, OPERATOR_FILE, nullptr);
    Process *process = process_new(log, path, nullptr);
    process->environment = g_environ_setenv(process->environment, "WELDLOOP_CREDENTIALS", credentials, TRUE);
    return process;
}

Plant *plant_new(const char *programs, GError **error) {
    char *folder = g_dir_make_tmp("weldloop-XXXXXX", error);
    if (!folder)
        return nullptr;
    Plant *plant = g_new(Plant, 1);
    *plant = (Plant){g_strdup(programs), folder, g_build_filename(folder, "cloud", nullptr)};
    plant->server = plant_process(plant, "weldloop-server", "server");
    plant->trainer = plant_process(plant, "weldloop-trainer", "trainer");
    process_add(plant->server, "--data", plant->data, "--listen", "127.0.0.1:0", nullptr);
    process_add(plant->trainer, "--data", plant->data, nullptr);
    return plant;
}

void plant_free(Plant *plant) {
    process_free(plant->trainer);
    process_free(plant->server);
    client_free(plant->client);
    credentials_free(plant->credentials);
    folder_remove(plant->folder);
    g_free(plant->programs);
    g_free(plant->folder);
    g_free(plant->data);
    g_free(plant);
}

/* The last --listen wins, so a restart takes the port that the first start was given. */
static bool meet_server(Plant *plant) {
    g_autofree char *path = g_build_filename(plant->data, OPERATOR_FILE, nullptr);
    if (!plant->credentials && (plant->credentials = credentials_read_file(path, nullptr))) {
        plant->client = client_new(plant->credentials, nullptr);
        process_add(plant->server, "--listen", plant->credentials->url + strlen("https://"), nullptr);
    }
    g_autoptr(json_t) ready =
        plant->client ? client_call(plant->client, "/v1/lines", nullptr, US_PER_S, nullptr) : nullptr;
    return ready != nullptr;
}

bool plant_start_server(Plant *plant, GError **error) {
    if (!plant->server->pid && !process_start(plant->server, error))
        return false;
    while (!meet_server(plant))
        if (!process_check_alive(plant->server, error) ||
            (stop_wait(poll_us) && !FAIL(error, ERROR_CONFLICT, "interrupted")))
            return false;
    return true;
}

bool plant_command(const Plant *plant, GError **error, ...) {
    g_autoptr(Process) process = plant_process(plant, "weldloop", "command");
    va_list arguments;
    va_start(arguments, error);
    for (const char *argument; (argument = va_arg(arguments, const char *));)
        process_add(process, argument, nullptr);
    va_end(arguments);
    remove(process->log_path);
    return process_start(process, error) && process_finish(process, error);
}

json_t *plant_get(const Plant *plant, GError **error, const char *path_format, ...) {
    va_list arguments;
    va_start(arguments, path_format);
    g_autofree char *path = g_strdup_vprintf(path_format, arguments);
    va_end(arguments);
    return client_call(plant->client, path, nullptr, patience_us, error);
}

json_t *plant_post(const Plant *plant, const char *path, json_t *body, GError **error) {
    g_autoptr(json_t) taken = body;
    return client_call(plant->client, path, taken, patience_us, error);
}

json_t *plant_await(const Plant *plant, const char *path,
                    bool (*holds)(const json_t *reply, const void *context), const void *context,
                    GError **error) {
    for (int64_t deadline_us = clock_steady_us() + patience_us;;) {
        g_autoptr(GError) problem = nullptr;
        g_autoptr(json_t) reply = plant_get(plant, &problem, "%s", path);
        if (reply && holds(reply, context))
            return g_steal_pointer(&reply);
        if (clock_steady_us() > deadline_us || stop_wait(poll_us)) {
            g_autofree char *last = reply ? json_text(reply) : g_strdup(problem->message);
            return FAIL_NULL(error, ERROR_UNAVAILABLE, "gave up waiting on %s, which last said: %.1500s",
                             path, last);
        }
    }
}

int64_t plant_enrol(const Plant *plant, json_t *invitation, const char *folder, GError **error) {
    g_autofree char *path = g_strconcat(folder, ".invitation", nullptr);
    g_autoptr(Process) enrolling = plant_process(plant, "weldloop-edge", "enrol");
    process_add(enrolling, "enrol", "--data", folder, path, nullptr);
    g_autoptr(json_t) invited = plant_post(plant, "/v1/invitations", invitation, error);
    if (!invited || !file_write_text(path, json_get_text(invited, "invitation"), FILE_PRIVATE, error) ||
        !process_start(enrolling, error) || !process_finish(enrolling, error))
        return 0;
    g_autoptr(json_t) page = plant_get(plant, error, "/v1/agents?limit=1");
    return json_get_integer(first_item(page), "id");
}

json_t *first_item(const json_t *page) {
    return json_array_get(json_object_get(page, "items"), 0);
}
