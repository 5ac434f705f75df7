/* weldloop data. */
#include "cloud/cli/commands.h"
#include "cloud/cli/inspection.h"
#include "cloud/cli/remote.h"
#include "common/base/clock.h"

#define WELD_COLUMNS                                                                                         \
    "id cell name part condition started_at frames release worst_state alarm_count accuracy status purpose " \
    "reason"

static bool export_weld(int argc, char **argv, GError **error) {
    static const Remote remote = {
        "Writes a weld's frames, verdicts and labels as CSV, which train and eval read.",
        "/v1/welds/%s/records",
        false,
        nullptr,
        {{"ID"}, {"output", "The file to write, in place of standard output"}}};
    return remote_download(&remote, true, argc, argv, error);
}

static bool correct_weld(int argc, char **argv, GError **error) {
    static const Remote remote = {
        "Overrules the labeler, for the whole weld or a stretch. The STATE \"unknown\" takes labels away.",
        "/v1/welds/%s/corrections",
        true,
        "id cell name status",
        {{"ID"},
         {"STATE"},
         {"from-mm", "From here along the seam", AS_NUMBER},
         {"to-mm", "Up to here", AS_NUMBER},
         {"from-s", "From this long after the weld's start", AS_NUMBER},
         {"to-s", "Up to this long", AS_NUMBER}}};
    g_autoptr(Call) call = call_prepare(&remote, argc, argv, error);
    if (!call)
        return false;
    json_object_set_new(call->arguments, "state", inspection_state(json_get_text(call->arguments, "state")));
    call->arguments = json_pack("{s[o]}", "stretches", call->arguments);
    return call_finish(&remote, call, error);
}

static bool inspect_weld(int argc, char **argv, GError **error) {
    static const Remote remote = {
        "Uploads inspection results, which overrule the labeler: a table of from_mm, to_mm and state.",
        "/v1/welds/%s/corrections",
        true,
        "id cell name status",
        {{"ID"}, {"FILE"}}};
    g_autoptr(Call) call = call_prepare(&remote, argc, argv, error);
    g_autofree char *path = call ? call_take_text(call, "file") : nullptr;
    g_autofree char *weld_path = call ? g_path_get_dirname(call->path) : nullptr;
    g_autoptr(json_t) weld =
        call ? client_call(call->client, weld_path, nullptr, 60 * US_PER_S, error) : nullptr;
    return weld &&
           json_object_set_new(call->arguments, "stretches",
                               inspection_read(path, json_get_text(weld, "name"), error)) == 0 &&
           call_finish(&remote, call, error);
}

static REMOTE_COMMAND(list_welds, "Lists welds, with the release that watched each.", "/v1/welds", false,
                      WELD_COLUMNS,
                      {GROUP_PARAMETER,
                       {"cell", "One cell"},
                       {"name", "The controller's weld id"},
                       {"part", "A part id"},
                       {"work-order", "A work order"},
                       {"condition", "A working condition"},
                       {"status", "corrected, unlabelled, set_aside, doubted, excluded or pending"},
                       {"purpose", "new, prior or reserved"},
                       PAGE_PARAMETERS})
static REMOTE_COMMAND(show_weld, "Shows a weld's alarms, labels and score.", "/v1/welds/%s", false, nullptr,
                      {{"ID"}})
static REMOTE_COMMAND(exclude_weld, "Keeps a weld out of learning, the gate and rollouts.",
                      "/v1/welds/%s/exclude", true, WELD_COLUMNS, {{"ID"}})
static REMOTE_COMMAND(include_weld, "Undoes exclude.", "/v1/welds/%s/include", true, WELD_COLUMNS, {{"ID"}})

const Command data_commands[] = {
    {"import", "Load labelled recordings as prior data.", import_data_command},
    {"list", "Find welds by cell, part or work order.", list_welds},
    {"show", "Show one weld.", show_weld},
    {"export", "Write one as CSV.", export_weld},
    {"correct", "Overrule the labeler.", correct_weld},
    {"inspect", "Upload inspection results, by distance along the seam.", inspect_weld},
    {"exclude", "Keep a weld out of learning.", exclude_weld},
    {"include", "Let it back in.", include_weld},
    {},
};
