#include "edge/agent.h"

#include "common/base/clock.h"
#include "common/base/command.h"
#include "common/base/files.h"
#include "common/base/stop.h"
#include "edge/updater.h"
#include "edge/uplink.h"

#include <unistd.h>

static AgentOptions given = AGENT_DEFAULTS;

const GOptionEntry agent_options[] = {
    {"data", 'd', 0, G_OPTION_ARG_FILENAME, &given.folder,
     "The agent's own folder: enrolment, spool and models", "DIR"},
    {"quota-mb", 0, 0, G_OPTION_ARG_DOUBLE, &given.quota_mb,
     "Past this size the spool drops its oldest records (4096)", "MB"},
    {"drain-s", 0, 0, G_OPTION_ARG_DOUBLE, &given.drain_s,
     "When input ends, how long to wait for a silent server (10)", "SECONDS"},
    {},
};

struct Agent {
    double drain_s;
    int folder_lock;
    char *folder;
    Bell changed;
    Credentials *credentials;
    Uplink uplink;
    Updater updater;
    Recorder *recorder;
    Link *uploading;
    Link *updating;
};

char *agent_credentials_path(const char *folder) {
    return g_build_filename(folder, AGENT_FILE, nullptr);
}

static bool open_folder(Agent *agent, const AgentOptions *options, const char *role, GError **error) {
    const char *folder = options->folder;
    if (!(options->quota_mb > 0 && options->quota_mb < 1e9 && options->drain_s >= 0 &&
          options->drain_s < 1e9))
        return FAIL_USAGE(error, "--quota-mb must be above 0, and --drain-s not below");
    agent->folder = g_strdup(folder);
    agent->folder_lock = folder_lock(folder, false, error);
    if (agent->folder_lock < 0)
        return false;
    agent->uplink.spool = spool_open(folder, (uint64_t)(options->quota_mb * 1e6), error);
    if (!agent->uplink.spool)
        return false;
    g_autofree char *path = agent_credentials_path(folder);
    if (!g_file_test(path, G_FILE_TEST_EXISTS)) {
        g_warning("%s is not enrolled, so records stay in its spool; see weldloop-edge enrol --help", folder);
        return true;
    }
    agent->credentials = credentials_read_file(path, error);
    if (agent->credentials && g_strcmp0(agent->credentials->role, role) != 0)
        return FAIL(error, ERROR_INVALID, "%s is not enrolled as a %s; each agent needs a folder of its own",
                    folder, role);
    agent->uplink.shelf =
        agent->credentials ? shelf_open(folder, agent->credentials, options == &given, error) : nullptr;
    return agent->uplink.shelf != nullptr;
}

Agent *agent_start(const AgentPlan *plan, GError **error) {
    const AgentOptions *options = plan->embedded ? plan->embedded : &given;
    if (!plan->embedded)
        stop_on_signals();
    g_autoptr(Agent) agent = g_new(Agent, 1);
    *agent = (Agent){options->drain_s, .folder_lock = -1, .changed = bell_new(),
                     .uplink.boot = secret_number() >> 1};
    Uplink *parts = &agent->uplink;
    if (options->folder && !open_folder(agent, options, plan->role, error))
        return nullptr;
    if (plan->loader ? !plan->own_model && !parts->shelf : !options->folder) {
        (void)FAIL_USAGE(error, plan->loader ? "give a model with --model, or an enrolled folder with --data"
                                             : "name the agent's folder with --data");
        return nullptr;
    }
    parts->health = health_new(parts->shelf ? shelf_last_known_time_us(parts->shelf) : 0);
    if (plan->loader) {
        parts->keeper =
            keeper_new(parts->shelf, plan->own_model, plan->loader, parts->health, &agent->changed, error);
        if (!parts->keeper)
            return nullptr;
    }
    if (parts->spool)
        agent->recorder =
            recorder_new(parts->spool, parts->boot, parts->health, &agent->changed, plan->lossless);
    if (agent->credentials)
        agent->uploading = link_start(
            &(LinkPlan){"upload", agent->credentials, parts->health, &agent->changed, uplink_turn, parts});
    agent->updater = (Updater){parts->shelf, parts->keeper, &agent->changed};
    if (agent->credentials && parts->keeper)
        agent->updating = link_start(
            &(LinkPlan){"update", agent->credentials, parts->health, nullptr, updater_turn, &agent->updater});
    return g_steal_pointer(&agent);
}

static void drain(Agent *agent) {
    int64_t least = INT64_MAX;
    int64_t deadline_us = 0;
    bell_ring(&agent->changed);
    do {
        int64_t waiting = spool_counts(agent->uplink.spool).waiting_chunks;
        if (waiting < least)
            deadline_us = clock_steady_us() + us_from_seconds(agent->drain_s);
        least = MIN(least, waiting);
    } while (least > 0 && clock_steady_us() < deadline_us && !stop_wait(5 * US_PER_MS));
}

void agent_stop(Agent *agent) {
    Uplink *parts = &agent->uplink;
    if (agent->updating)
        link_stop(agent->updating, nullptr);
    g_clear_pointer(&agent->recorder, recorder_free);
    if (agent->uploading) {
        drain(agent);
        link_stop(agent->uploading, uplink_farewell);
    }
    if (parts->spool && parts->health) {
        SpoolCounts counts = spool_counts(parts->spool);
        g_message("stopping with %" PRId64 " records waiting; in all %" PRId64 " were spooled and %" PRId64
                  " dropped",
                  counts.waiting, counts.spooled, counts.dropped);
    }
    g_clear_pointer(&parts->keeper, keeper_free);
    g_clear_pointer(&parts->shelf, shelf_close);
    g_clear_pointer(&parts->health, health_free);
    spool_close(parts->spool);
    credentials_free(agent->credentials);
    bell_clear(&agent->changed);
    if (agent->folder_lock >= 0)
        close(agent->folder_lock);
    g_free(agent->folder);
    g_free(agent);
}

Keeper *agent_keeper(const Agent *agent) {
    return agent->uplink.keeper;
}

Health *agent_health(const Agent *agent) {
    return agent->uplink.health;
}

const char *agent_cell(const Agent *agent) {
    return agent->credentials ? agent->credentials->cell : nullptr;
}

const char *agent_folder(const Agent *agent) {
    return agent->folder;
}

Recorder *agent_recorder(const Agent *agent) {
    return agent->recorder;
}
