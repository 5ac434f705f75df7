/* weldloop data import: recordings of any task become welds on the server. */
#include "cloud/cli/commands.h"
#include "cloud/cli/remote.h"
#include "common/base/log.h"
#include "common/tasks/field/records.h"
#include "common/tasks/field/walls.h"
#include "common/tasks/history/config.h"
#include "common/tasks/history/records.h"
#include "common/tasks/history/track_files.h"
#include "common/tasks/melt_pool/recording.h"
#include "common/tasks/melt_pool/records.h"

typedef struct {
    const Remote *remote;
    Call *call;
    const char *config_path; /* these two may be NULL */
    const char *condition;
    json_t *imported;
    ProgressLine progress;
} Import;

/* Takes both. Without `labels`, the records are their own. */
static bool send_weld(Import *import, Chunk *records, json_t *labels, double done, GError **error) {
    g_autoptr(Chunk) chunk = records;
    char *condition = chunk->head.condition;
    if (import->condition &&
        (g_str_equal(condition, DEFAULT_CONDITION) || g_str_has_prefix(condition, DEFAULT_CONDITION "@"))) {
        g_autofree char *named =
            g_strconcat(import->condition, condition + strlen(DEFAULT_CONDITION), nullptr);
        g_strlcpy(condition, named, NAME_SIZE);
    }
    progress_show(&import->progress, "importing", done);
    g_autoptr(GBytes) encoded = chunk_encode(chunk);
    g_autofree char *text = g_base64_encode(g_bytes_get_data(encoded, nullptr), g_bytes_get_size(encoded));
    json_object_set_new(import->call->arguments, "chunk", json_string(text));
    json_object_set_new(import->call->arguments, "labels", labels ? labels : json_pack("[[in]]", 0));
    json_t *reply = call_send_json(import->remote, import->call, error);
    return json_array_append_new(import->imported, reply) == 0 ||
           FAIL_WITHIN(error, "weld %s: ", chunk->head.weld);
}

static bool import_melt_pool(Import *import, char **paths, GError **error) {
    g_autoptr(Config) config = config_new();
    g_autoptr(GPtrArray) welds = config_apply(config, import->config_path, nullptr, error)
                                     ? recording_read(paths, config, NEED_FEATURES | NEED_LABELS, error)
                                     : nullptr;
    for (size_t i = 0; welds && i < welds->len; i++) {
        const Weld *weld = welds->pdata[i];
        json_t *labels = spans_from_labels(weld->labels, weld->frame_count, config->schema.classes);
        if (!send_weld(import, weld_to_chunk(weld, &config->schema), labels, (double)i / welds->len, error))
            return false;
    }
    return welds != nullptr;
}

static bool holds_walls(const char *path) {
    g_autoptr(GPtrArray) folders = field_recordings_at(path, nullptr);
    return folders && folders->len > 0;
}

static bool import_walls(Import *import, char **paths, GError **error) {
    g_autoptr(FieldWalls) walls = field_walls_load(paths, ALL_LAYERS, nullptr, error);
    for (size_t i = 0; walls && i < walls->layers->len; i++)
        if (!send_weld(import, field_sequence_to_chunk(walls->layers->pdata[i], walls->names->pdata[i]),
                       nullptr, (double)i / walls->layers->len, error))
            return false;
    return walls != nullptr;
}

static bool import_tracks(Import *import, char **paths, GError **error) {
    g_autoptr(HistoryConfig) config = history_config_new();
    if (import->config_path && !settings_read_file(history_settings, import->config_path, config, error))
        return false;
    g_autoptr(GPtrArray) tracks = tracks_read(paths, &(TrackDefaults){config->length_mm}, error);
    for (size_t i = 0; tracks && i < tracks->len; i++)
        if (!send_weld(import, track_to_chunk(tracks->pdata[i], nullptr, nullptr), nullptr,
                       (double)i / tracks->len, error))
            return false;
    return tracks != nullptr;
}

/* The first path decides. The last importer takes whatever the others do not. */
static const struct {
    bool (*recognises)(const char *path);
    bool (*import)(Import *import, char **paths, GError **error);
} importers[] = {
    {holds_walls, import_walls},
    {tracks_recognised, import_tracks},
    {nullptr, import_melt_pool},
};

static GStrv take_paths(Call *call) {
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    const json_t *named = json_object_get(call->arguments, "file|dir");
    for (size_t i = 0; i < json_array_size(named); i++)
        g_strv_builder_add(builder, json_string_value(json_array_get(named, i)));
    json_object_del(call->arguments, "file|dir");
    return g_strv_builder_end(builder);
}

bool import_data_command(int argc, char **argv, GError **error) {
    static const Remote remote = {
        "Loads labelled recordings as prior data, for rounds to replay. Repeats are noticed, so it is safe "
        "to run again.",
        "/v1/welds",
        true,
        "id name condition frames purpose",
        {{"FILE|DIR", nullptr, AS_LIST},
         GROUP_PARAMETER,
         {"config", "The schema file, if the model has its own"},
         {"condition", "Their working condition, where they name none"},
         {"reserve", "For the gate alone; only for welds that no model has trained on", AS_FLAG}}};
    g_autoptr(Call) call = call_prepare(&remote, argc, argv, error);
    if (!call)
        return false;
    g_autofree char *condition = call_take_text(call, "condition");
    g_autofree char *config_path = call_take_text(call, "config");
    g_auto(GStrv) paths = take_paths(call);
    if (condition && !text_check_name("--condition", condition, error))
        return false;
    size_t chosen = 0;
    while (importers[chosen].recognises && !(*paths && importers[chosen].recognises(*paths)))
        chosen++;
    g_autoptr(json_t) page = json_pack("{s[]}", "items");
    Import import = {&remote, call, config_path, condition, json_object_get(page, "items")};
    bool imported = importers[chosen].import(&import, paths, error);
    progress_end(&import.progress);
    if (imported)
        call_print(&remote, call, page);
    return imported;
}
