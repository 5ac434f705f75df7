#include "common/client/doctor.h"

#include "common/base/clock.h"
#include "common/client/client.h"
#include "common/tasks/task.h"

#include <errno.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum { CERTIFICATE_WARNING_DAYS = 30 };
static const int64_t timeout_us = 10 * US_PER_S;
static const double tolerated_clock_error_s = 2;
static const double least_free_gb = 0.1;
static const double comfortable_free_gb = 5;

typedef enum { FINE, WARNING, FAULT } Grade;

typedef struct {
    json_t *findings;
    int faults;
    const char *folder;
    Credentials *credentials;
    Client *client;
} Visit;

/* `advice` is shown unless all is fine. Returns whether the checks that build on this one can go on. */
G_GNUC_PRINTF(5, 6)
static bool find(Visit *visit, const char *check, Grade grade, const char *advice, const char *format, ...) {
    static const char *const grades[] = {"ok", "warning", "fault"};
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *found = g_utf8_make_valid(text, -1);
    json_array_append_new(visit->findings,
                          json_pack("{ss ss ss ss?}", "check", check, "grade", grades[grade], "found", found,
                                    "advice", grade == FINE ? nullptr : advice));
    visit->faults += grade == FAULT;
    return grade != FAULT;
}

static void check_disk(Visit *visit) {
    struct statvfs disk;
    if (access(visit->folder, R_OK | W_OK | X_OK) != 0 || statvfs(visit->folder, &disk) != 0) {
        find(visit, "disk", FAULT, "Check the path, and run this as the user that runs the service.",
             "%s: %s", visit->folder, g_strerror(errno));
        return;
    }
    double free_gb = (double)disk.f_bavail * (double)disk.f_frsize / 1e9;
    find(visit, "disk",
         free_gb < least_free_gb         ? FAULT
         : free_gb < comfortable_free_gb ? WARNING
                                         : FINE,
         "Make room, or lower the agent's quota-mb or the server's budget-gb.", "%.1f GB are free for %s",
         free_gb, visit->folder);
}

static bool check_credentials(Visit *visit, const char *path) {
    g_autoptr(GError) error = nullptr;
    struct stat status;
    visit->credentials = credentials_read_file(path, &error);
    if (!visit->credentials)
        return find(
            visit, "credentials", FAULT,
            "Enrol an agent's folder with weldloop-edge enrol. Name an operator's file with --credentials.",
            "%s", error->message);
    bool exposed = stat(path, &status) == 0 && status.st_mode & S_IRWXO;
    return find(visit, "credentials", exposed ? WARNING : FINE, "Keep it private, with chmod 600.", "%s%s",
                path, exposed ? " is open to every user" : "");
}

static void check_clock(Visit *visit, ClockSample sample) {
    double ahead_s = seconds_from_us(clock_wall_us() - clock_steady_us() - sample.offset_us);
    bool wrong = fabs(ahead_s) > tolerated_clock_error_s + seconds_from_us(sample.uncertainty_us);
    if (sample.valid)
        find(
            visit, "clock", wrong ? WARNING : FINE,
            "Agents correct for it, but logs will mislead. Turn on time synchronisation: timedatectl set-ntp true",
            "%.3f s %s the server's", fabs(ahead_s), ahead_s > 0 ? "ahead of" : "behind");
}

/* Certificates are judged by the server's time, as agents do, so that a wrong clock shows as just that. */
static bool check_server(Visit *visit) {
    g_autoptr(GError) error = nullptr;
    client_assume_time(visit->client, visit->credentials->issued_us);
    int64_t expiry_us = 0;
    if (!client_greet(visit->client, &expiry_us, &error))
        return error_is(error, ERROR_DENIED)
                   ? find(
                         visit, "certificate", FAULT,
                         "The server's url must be a name in its certificate. If its keys were made anew, enrol again.",
                         "%s", error->message)
                   : find(
                         visit, "server", FAULT,
                         "Is it running? For other machines it needs listen = 0.0.0.0:8443, a url, and an open port.",
                         "%s", error->message);
    find(visit, "server", FINE, nullptr, "%s answers", visit->credentials->url);
    ClockSample sample = client_clock_sample(visit->client);
    int64_t now_us = sample.valid ? clock_steady_us() + sample.offset_us : clock_wall_us();
    double days = seconds_from_us(expiry_us - now_us) / 86400;
    find(visit, "certificate",
         days < 0                          ? FAULT
         : days < CERTIFICATE_WARNING_DAYS ? WARNING
                                           : FINE,
         "Replace it with weldloop-server rotate certificate.", "it has %.0f days left", floor(days));
    check_clock(visit, sample);
    g_autoptr(json_t) ready = client_call(visit->client, "/readyz", nullptr, timeout_us, &error);
    return find(visit, "database", ready ? FINE : FAULT, "See the server's log, and PostgreSQL's.", "%s",
                ready ? "the server reaches it" : error->message);
}

static json_t *check_access(Visit *visit, const char *path) {
    g_autoptr(GError) error = nullptr;
    json_t *reply = client_call(visit->client, path, nullptr, timeout_us, &error);
    find(visit, "access", reply ? FINE : FAULT, "Ask an admin for a new invitation or token.", "%s",
         reply ? "the server accepts the credentials" : error->message);
    return reply;
}

static void check_model_file(Visit *visit, const char *path, const char *advice) {
    g_autoptr(GError) error = nullptr;
    g_autoptr(Bundle) bundle = bundle_read_file(path, &error);
    if (bundle && task_check_bundle(bundle, &error))
        find(visit, "model", FINE, nullptr, "%s model %.12s reproduces its test vectors here",
             bundle_task(bundle), bundle->hash.text);
    else
        find(visit, "model", FAULT, advice, "%s", error->message);
}

static void check_agent(Visit *visit) {
    Trust trust = visit->credentials->trust;
    g_autofree char *question = g_strdup_printf("/v1/assignment?generation=%" PRId64, trust.generation);
    g_autoptr(json_t) orders = check_access(visit, question);
    const char *role = visit->credentials->role;
    if (!orders || g_strcmp0(role, task_default(role)->model_role) != 0)
        return;
    const json_t *handovers = json_object_get(orders, "handovers");
    for (size_t i = 0; i < json_array_size(handovers); i++)
        if (!handover_follow(json_string_value(json_array_get(handovers, i)), &trust, nullptr))
            break;
    g_autoptr(GError) error = nullptr;
    Assignment assignment = {.agent = digest_text(visit->credentials->token.text)};
    const char *statement = json_get_text(orders, "assignment");
    if (statement && !assignment_accept(statement, &trust, &assignment, &error)) {
        find(visit, "model", FAULT, "The server has other keys than at enrolment; enrol again.", "%s",
             error->message);
        return;
    }
    g_autofree char *path =
        g_build_filename(visit->folder, AGENT_MODELS_FOLDER, assignment.active.text, nullptr);
    if (!*assignment.active.text)
        find(visit, "model", FAULT, "Publish one to the cell's group: weldloop release publish MODEL",
             "the server has assigned none");
    else if (!g_file_test(path, G_FILE_TEST_EXISTS))
        find(visit, "model", WARNING, "Start the agent, which fetches it.",
             "%.12s is assigned, and not here yet", assignment.active.text);
    else
        check_model_file(visit, path,
                         "weldloop agent list shows what the agent made of it; see weldloop rollback.");
}

static json_t *list(const Visit *visit, const char *path) {
    g_autoptr(json_t) page = client_call(visit->client, path, nullptr, timeout_us, nullptr);
    return json_incref(json_object_get(page, "items"));
}

static void check_fleet(Visit *visit) {
    g_autoptr(json_t) caller = check_access(visit, "/v1/me");
    g_autoptr(json_t) lines = caller ? list(visit, "/v1/lines?limit=1000") : nullptr;
    g_autoptr(json_t) cells = lines ? list(visit, "/v1/cells?limit=1000") : nullptr;
    if (!cells)
        return;
    size_t index = 0;
    json_t *item = nullptr;
    json_array_foreach (lines, index, item) {
        int64_t release = json_get_integer(item, "current_release");
        find(visit, "model", release ? FINE : WARNING, "Publish one: weldloop release publish MODEL",
             "group %s has %s %s release", json_get_text(item, "group"), release ? "a" : "no",
             json_get_text(item, "task"));
    }
    size_t troubled = 0;
    json_array_foreach (cells, index, item)
        troubled += json_array_size(json_object_get(item, "attention")) > 0;
    find(visit, "cells", troubled ? WARNING : FINE, "The console, at the server's address, says why.",
         "%zu of %zu need attention", troubled, json_array_size(cells));
}

static void examine(Visit *visit, const char *credentials_path) {
    if (visit->folder)
        check_disk(visit);
    if (!credentials_path || !check_credentials(visit, credentials_path))
        return;
    g_autoptr(Client) client = client_new(visit->credentials, nullptr);
    visit->client = client;
    if (check_server(visit))
        (visit->credentials->role && visit->folder ? check_agent : check_fleet)(visit);
}

static char *credentials_in(const char *folder) {
    g_autofree char *operator_path = g_build_filename(folder, OPERATOR_FILE, nullptr);
    return g_file_test(operator_path, G_FILE_TEST_EXISTS) ? g_steal_pointer(&operator_path)
                                                          : g_build_filename(folder, AGENT_FILE, nullptr);
}

static void print_findings(const json_t *findings) {
    size_t index = 0;
    json_t *finding = nullptr;
    json_array_foreach (findings, index, finding) {
        printf("%-8s %-12s %s\n", json_get_text(finding, "grade"), json_get_text(finding, "check"),
               json_get_text(finding, "found"));
        if (json_get_text(finding, "advice"))
            printf("%-21s %s\n", "", json_get_text(finding, "advice"));
    }
}

bool doctor_command(int argc, char **argv, GError **error) {
    g_autofree char *folder = nullptr;
    g_autofree char *credentials = nullptr;
    g_autofree char *model = nullptr;
    gboolean as_json = FALSE;
    const GOptionEntry options[] = {
        {"data", 'd', 0, G_OPTION_ARG_FILENAME, &folder, "An agent's folder, or the server's", "DIR"},
        {"credentials", 0, 0, G_OPTION_ARG_FILENAME, &credentials,
         "An operator's, or set WELDLOOP_CREDENTIALS", "FILE"},
        {"model", 'm', 0, G_OPTION_ARG_FILENAME, &model, "A model file to try on this machine", "MODEL"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &as_json, "Report as one line of JSON", nullptr},
        {},
    };
    if (!command_parse(
            &(Usage){"", "Checks the disk, the server, its certificate, the clock and the model.", options},
            argc, argv, error))
        return false;
    if (!folder && !credentials && !model && !(credentials = g_strdup(g_getenv("WELDLOOP_CREDENTIALS"))))
        folder = g_strdup(DEFAULT_DATA_FOLDER);
    if (folder && !credentials)
        credentials = credentials_in(folder);
    g_autoptr(json_t) report = json_pack("{s[]}", "items");
    Visit visit = {json_object_get(report, "items"), .folder = folder};
    examine(&visit, credentials);
    credentials_free(visit.credentials);
    if (model)
        check_model_file(&visit, model, "Copy the file again, or train it anew with this version.");
    if (as_json)
        json_print(report);
    else
        print_findings(visit.findings);
    fflush(stdout);
    return visit.faults == 0 || FAIL(error, ERROR_UNAVAILABLE, "%d of the checks failed", visit.faults);
}
