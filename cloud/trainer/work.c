/* The trainer as a service: one thread corrects welds, and another runs jobs. */
#include "cloud/store/jobs.h"
#include "cloud/torch/session.h"
#include "cloud/trainer/commands.h"
#include "cloud/trainer/intake.h"
#include "cloud/trainer/job.h"
#include "common/base/clock.h"
#include "common/base/stop.h"

#include <malloc.h>

typedef struct Worker {
    const char *subject;
    const Site *site;
    double lease_s;
    bool (*turn)(const struct Worker *worker, Db *db, GError **error);
} Worker;

static bool correct_welds([[maybe_unused]] const Worker *worker, Db *db, GError **error) {
    return intake_run(db, error);
}

static bool run_jobs(const Worker *worker, Db *db, GError **error) {
    while (!stop_requested()) {
        g_autoptr(json_t) job = job_claim(db, worker->lease_s, error);
        if (!json_is_object(job))
            return job != nullptr;
        bool stored = job_run(db, worker->site, job, worker->lease_s, error);
        /* Else the trainer would hold on to what its largest round took. */
        malloc_trim(0);
        if (!stored)
            return false;
    }
    return true;
}

static void *work(void *context) {
    const Worker *worker = context;
    g_autoptr(Db) db = db_new(worker->site->conninfo, WORK_CHANNEL);
    FaultLog fault = {worker->subject};
    while (!stop_requested()) {
        g_autoptr(GError) error = nullptr;
        bool worked = db_check_version(db, &error) && worker->turn(worker, db, &error);
        if (error && worker->site->private_cluster &&
            g_str_has_prefix(error->message, "database: connection"))
            g_prefix_error(&error, "is weldloop-server running on %s? ", worker->site->data_folder);
        fault_log_update(&fault, error);
        /* Lapsed leases and silent runs notify nobody, so the wait is short. */
        [[maybe_unused]] g_autoptr(GPtrArray) news = db_wait(db, worked ? US_PER_S : 200 * US_PER_MS);
    }
    g_free(fault.message);
    return nullptr;
}

bool work_command(int argc, char **argv, GError **error) {
    g_autofree char *device = nullptr;
    double lease_s = 30;
    const GOptionEntry options[] = {
        {"device", 0, 0, G_OPTION_ARG_STRING, &device, "Where libtorch runs: cpu (the default) or cuda",
         "NAME"},
        {"lease-s", 0, 0, G_OPTION_ARG_DOUBLE, &lease_s,
         "How soon a dead trainer's job moves to another (30)", "SECONDS"},
        {},
    };
    if (!command_parse(&(Usage){"", "Corrects welds as they end, and runs the queue's rounds.", options,
                                site_options, .service = "trainer"},
                       argc, argv, error))
        return false;
    if (!(lease_s >= 1 && lease_s <= 3600))
        return FAIL_USAGE(error, "--lease-s is from 1 to 3600");
    g_autoptr(Site) site = site_from_options(error);
    if (!site || (device && !torch_choose_device(device, error)))
        return false;
    stop_on_signals();
    g_message("working");
    GThread *intake =
        g_thread_new("intake", work, &(Worker){"correcting welds", site, lease_s, correct_welds});
    work(&(Worker){"running jobs", site, lease_s, run_jobs});
    g_thread_join(intake);
    g_message("stopped");
    return true;
}
