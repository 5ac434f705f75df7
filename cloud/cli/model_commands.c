/* weldloop group, release, job, rollout, rollback and pin. */
#include "cloud/cli/commands.h"
#include "cloud/cli/remote.h"
#include "common/base/files.h"
#include "common/bundle/bundle.h"

#define TASK_PARAMETER {"task", "The task, where a group has several"}
#define FORCE_PARAMETER {"force", "Swap now, even in the middle of a weld", AS_FLAG}

static REMOTE_COMMAND(list_groups, "Lists groups, with the settings that differ from the defaults.",
                      "/v1/lines", false, "id group task current_release bundle settings", {PAGE_PARAMETERS})
static REMOTE_COMMAND(
    set_group, "Changes settings, given as SECTION.KEY=VALUE, and shows them all. See docs/settings.md.",
    "/v1/lines", true, nullptr,
    {{"SETTINGS?", nullptr, AS_LIST},
     GROUP_PARAMETER,
     TASK_PARAMETER,
     {"create", "Make the group, if it is new", AS_FLAG}})

const Command group_commands[] = {
    {"list", "List groups and their releases.", list_groups},
    {"set", "Change a group's settings.", set_group},
    {},
};

static bool publish_release(int argc, char **argv, GError **error) {
    static const Remote remote = {"Signs a model that was trained offline, and starts its rollout.",
                                  "/v1/releases",
                                  true,
                                  "id group task bundle parent state",
                                  {{"MODEL"}, GROUP_PARAMETER}};
    g_autoptr(Call) call = call_prepare(&remote, argc, argv, error);
    g_autofree char *path = call ? call_take_text(call, "model") : nullptr;
    g_autoptr(GBytes) file = call ? file_read(path, BUNDLE_MOST_BYTES, error) : nullptr;
    g_autoptr(GBytes) body = file ? call_send(&remote, call, file, error) : nullptr;
    g_autoptr(json_t) reply = body ? json_parse_bytes(body, error) : nullptr;
    if (reply)
        call_print(&remote, call, reply);
    return reply != nullptr;
}

static bool download_release(int argc, char **argv, GError **error) {
    static const Remote remote = {"Writes a release's model file, for the offline commands.",
                                  "/v1/releases/%s/bundle",
                                  false,
                                  nullptr,
                                  {{"ID"}, {"output", "The file to write"}}};
    return remote_download(&remote, false, argc, argv, error);
}

static REMOTE_COMMAND(list_releases, "Lists releases.", "/v1/releases", false,
                      "id group bundle state parent job created_at requested_by withdrawn_reason",
                      {GROUP_PARAMETER, PAGE_PARAMETERS})
static REMOTE_COMMAND(show_release, "Shows a release's settings, lineage and gate results.",
                      "/v1/releases/%s", false, nullptr, {{"ID"}})
static REMOTE_COMMAND(compare_releases,
                      "Lists how a release (left) differs from another (right), by default its parent.",
                      "/v1/releases/%s/comparison", false, "what left right", {{"ID"}, {"WITH?"}})

const Command release_commands[] = {
    {"publish", "Sign a model file and roll it out.", publish_release},
    {"list", "List releases.", list_releases},
    {"show", "Show one, with its lineage.", show_release},
    {"compare", "List the differences between two.", compare_releases},
    {"download", "Fetch one as a model file.", download_release},
    {},
};

#define JOB_COLUMNS "id group state stage progress release created_at requested_by reason"

static REMOTE_COMMAND(list_jobs, "Lists rounds, with the gate's reasons.", "/v1/jobs", false, JOB_COLUMNS,
                      {GROUP_PARAMETER, {"state", "One state, such as running or rejected"}, PAGE_PARAMETERS})
static REMOTE_COMMAND(show_job, "Shows a round's progress, or its report.", "/v1/jobs/%s", false, nullptr,
                      {{"ID"}})
static REMOTE_COMMAND(start_job,
                      "Queues a round. Settings such as round.frozen_layers=1 carry over to its descendants.",
                      "/v1/jobs", true, JOB_COLUMNS,
                      {{"SETTINGS?", nullptr, AS_LIST}, GROUP_PARAMETER, TASK_PARAMETER})
static REMOTE_COMMAND(cancel_job, "Stops a round.", "/v1/jobs/%s/cancel", true, JOB_COLUMNS, {{"ID"}})
static REMOTE_COMMAND(retry_job, "Queues a round again that did not publish.", "/v1/jobs/%s/retry", true,
                      JOB_COLUMNS, {{"ID"}})

static bool schedule_jobs(int argc, char **argv, GError **error) {
    static const Remote remote = {
        "Starts a round every so many hours, if there are new welds. 0 ends the schedule.",
        "/v1/lines",
        true,
        nullptr,
        {{"HOURS"}, GROUP_PARAMETER, TASK_PARAMETER}};
    g_autoptr(Call) call = call_prepare(&remote, argc, argv, error);
    g_autofree char *hours = call ? call_take_text(call, "hours") : nullptr;
    if (call)
        json_object_set_new(call->arguments, "settings", json_pack("[s+]", "learning.every_hours=", hours));
    return call && call_finish(&remote, call, error);
}

const Command job_commands[] = {
    {"list", "List rounds.", list_jobs},
    {"show", "Show one, with the gate's figures.", show_job},
    {"start", "Queue a round now.", start_job},
    {"schedule", "Start rounds at intervals.", schedule_jobs},
    {"cancel", "Stop a round.", cancel_job},
    {"retry", "Queue one again.", retry_job},
    {},
};

#define ROLLOUT_COLUMNS "id group release from_release stage wave paused created_at reason"

static REMOTE_COMMAND(list_rollouts, "Lists rollouts, with what each is waiting for.", "/v1/rollouts", false,
                      ROLLOUT_COLUMNS, {GROUP_PARAMETER, PAGE_PARAMETERS})
static REMOTE_COMMAND(show_rollout, "Shows a rollout's evidence and cells.", "/v1/rollouts/%s", false,
                      nullptr, {{"ID"}})
static REMOTE_COMMAND(start_rollout, "Rolls out a release that is not current.", "/v1/rollouts", true,
                      ROLLOUT_COLUMNS, {{"RELEASE", nullptr, AS_NUMBER}})
static REMOTE_COMMAND(approve_rollout, "Allows the next step, once it has its evidence.",
                      "/v1/rollouts/%s/approve", true, ROLLOUT_COLUMNS, {{"ID"}})
static REMOTE_COMMAND(pause_rollout, "Holds a rollout where it is. Harm still rolls it back.",
                      "/v1/rollouts/%s/pause", true, ROLLOUT_COLUMNS, {{"ID"}})
static REMOTE_COMMAND(resume_rollout, "Lets a paused rollout go on.", "/v1/rollouts/%s/resume", true,
                      ROLLOUT_COLUMNS, {{"ID"}})
static REMOTE_COMMAND(
    abort_rollout,
    "Returns all cells to the release before. Unlike after a rollback, it may be started again.",
    "/v1/rollouts/%s/abort", true, ROLLOUT_COLUMNS, {{"ID"}})

const Command rollout_commands[] = {
    {"list", "List rollouts.", list_rollouts},        {"show", "Show one, with its evidence.", show_rollout},
    {"start", "Roll out a release.", start_rollout},  {"approve", "Allow the next step.", approve_rollout},
    {"pause", "Hold it where it is.", pause_rollout}, {"resume", "Let it go on.", resume_rollout},
    {"abort", "End it, and go back.", abort_rollout}, {},
};

REMOTE_COMMAND(rollback_command,
               "A group goes back from the release that is rolling out, or else from its current one, which "
               "is then never\n"
               "offered again. A single cell is pinned to the release before the one that it runs.",
               "/v1/rollbacks", true, "group cell from_release to_release",
               {{"cell", "One cell"},
                GROUP_PARAMETER,
                {"fleet", "Every group", AS_FLAG},
                {"release", "The one to withdraw; needed for a second step back within 10 minutes",
                 AS_NUMBER},
                TASK_PARAMETER,
                FORCE_PARAMETER})

REMOTE_COMMAND(pin_command, "Keeps a cell on a release, by default the one that it has, and out of rollouts.",
               "/v1/pins", true, nullptr,
               {{"CELL"}, {"RELEASE?", nullptr, AS_NUMBER}, GROUP_PARAMETER, TASK_PARAMETER, FORCE_PARAMETER})

bool unpin_command(int argc, char **argv, GError **error) {
    static const Remote remote = {"Lets a cell follow its group again.",
                                  "/v1/pins",
                                  true,
                                  nullptr,
                                  {{"CELL"}, GROUP_PARAMETER, TASK_PARAMETER}};
    g_autoptr(Call) call = call_prepare(&remote, argc, argv, error);
    if (call)
        json_object_set_new(call->arguments, "remove", json_true());
    return call && call_finish(&remote, call, error);
}
