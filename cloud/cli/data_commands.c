/* weldloop data. */
#include "cloud/cli/commands.h"
#include "cloud/cli/inspection.h"
#include "cloud/cli/remote.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/tasks/melt_pool/recording.h"
#include "common/tasks/melt_pool/records.h"

#define WELD_COLUMNS                                                                                         \
    "id cell name part condition started_at frames release worst_state alarm_count accuracy status purpose " \
    "reason"

static json_t *send_weld(const Remote *remote, Call *call, const Schema *schema, const Weld *weld,
                         GError **error) {
    g_autoptr(Chunk) chunk = weld_to_chunk(weld, schema);
    g_autoptr(GBytes) encoded = chunk_encode(chunk);
    g_autofree char *text = g_base64_encode(g_bytes_get_data(encoded, NULL), g_bytes_get_size(encoded));
    json_object_set_new(call->arguments, "chunk", json_string(text));
    json_object_set_new(call->arguments, "labels",
                        spans_from_labels(weld->labels, weld->frame_count, schema->classes));
    json_t *reply = call_send_json(remote, call, error);
    return reply ? reply : FAIL_NULL_WITHIN(error, "weld %s: ", weld->name);
}

static GPtrArray *read_named_recordings(Call *call, const Config *config, GError **error) {
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    const json_t *named = json_object_get(call->arguments, "file|dir");
    for (size_t i = 0; i < json_array_size(named); i++)
        g_strv_builder_add(builder, json_string_value(json_array_get(named, i)));
    json_object_del(call->arguments, "file|dir");
    g_auto(GStrv) paths = g_strv_builder_end(builder);
    return recording_read(paths, config, NEED_FEATURES | NEED_LABELS, error);
}

static bool import_welds(int argc, char **argv, GError **error) {
    static const Remote remote = {
        "Loads labelled recordings as prior data, for rounds to replay. Repeats are noticed, so it is safe "
        "to run again.",
        "/v1/welds",
        true,
        "id name condition frames purpose",
        {{"FILE|DIR", NULL, AS_LIST},
         GROUP_PARAMETER,
         {"config", "The schema file, if the model has its own"},
         {"condition", "Their working condition, where they name none"},
         {"reserve", "For the gate alone; only for welds that no model has trained on", AS_FLAG}}};
    g_autoptr(Call) call = call_prepare(&remote, argc, argv, error);
    if (!call)
        return false;
    g_autofree char *condition = call_take_text(call, "condition");
    g_autofree char *config_path = call_take_text(call, "config");
    g_autoptr(Config) config = config_new();
    if (!config_apply(config, config_path, NULL, error) ||
        (condition && !text_check_name("--condition", condition, error)))
        return false;
    g_autoptr(GPtrArray) welds = read_named_recordings(call, config, error);
    g_autoptr(json_t) imported = json_pack("{s[]}", "items");
    ProgressLine progress = {0};
    for (size_t i = 0; welds && i < welds->len; i++) {
        Weld *weld = welds->pdata[i];
        progress_show(&progress, "importing", (double)i / welds->len);
        if (condition && (g_str_equal(weld->condition, DEFAULT_CONDITION) ||
                          g_str_has_prefix(weld->condition, DEFAULT_CONDITION "@"))) {
            g_autofree char *named =
                g_strconcat(condition, weld->condition + strlen(DEFAULT_CONDITION), NULL);
            weld_set_condition(weld, named);
        }
        if (json_array_append_new(json_object_get(imported, "items"),
                                  send_weld(&remote, call, &config->schema, weld, error)) != 0)
            return false;
    }
    progress_end(&progress);
    if (welds)
        call_print(&remote, call, imported);
    return welds != NULL;
}

static bool export_weld(int argc, char **argv, GError **error) {
    static const Remote remote = {
        "Writes a weld's frames, verdicts and labels as CSV, which train and eval read.",
        "/v1/welds/%s/records",
        false,
        NULL,
        {{"ID"}, {"output", "The file to write, in place of standard output"}}};
    return remote_download(&remote, argc, argv, error);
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
    g_autofree char *path = call ? call_take_text(call, "file") : NULL;
    g_autofree char *weld_path = call ? g_path_get_dirname(call->path) : NULL;
    g_autoptr(json_t) weld = call ? client_call(call->client, weld_path, NULL, 60 * US_PER_S, error) : NULL;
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
static REMOTE_COMMAND(show_weld, "Shows a weld's alarms, labels and score.", "/v1/welds/%s", false, NULL,
                      {{"ID"}})
static REMOTE_COMMAND(exclude_weld, "Keeps a weld out of learning, the gate and rollouts.",
                      "/v1/welds/%s/exclude", true, WELD_COLUMNS, {{"ID"}})
static REMOTE_COMMAND(include_weld, "Undoes exclude.", "/v1/welds/%s/include", true, WELD_COLUMNS, {{"ID"}})

const Command data_commands[] = {
    {"import", "Load labelled recordings as prior data.", import_welds},
    {"list", "Find welds by cell, part or work order.", list_welds},
    {"show", "Show one weld.", show_weld},
    {"export", "Write one as CSV.", export_weld},
    {"correct", "Overrule the labeler.", correct_weld},
    {"inspect", "Upload inspection results, by distance along the seam.", inspect_weld},
    {"exclude", "Keep a weld out of learning.", exclude_weld},
    {"include", "Let it back in.", include_weld},
    {0},
};
