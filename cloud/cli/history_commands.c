/* `eval` and `predict` for a history model. */
#include "cloud/cli/commands.h"
#include "cloud/cli/model_use.h"
#include "cloud/report/history_report.h"
#include "common/tasks/history/model_file.h"
#include "common/tasks/history/outlook.h"
#include "common/tasks/history/track_files.h"

#include <math.h>

/* Warns of those that lie outside the trained range. */
static bool check_tracks(const HistoryModel *model, const GPtrArray *tracks, GError **error) {
    if (!history_config_check_tracks(model->config, tracks, error))
        return false;
    for (size_t i = 0; i < tracks->len; i++) {
        const Track *track = tracks->pdata[i];
        g_autofree char *outside = history_outside_range(model, track);
        if (outside)
            fprintf(stderr, "warning: %s is %s\n", track->name, outside);
    }
    return true;
}

static void print_row(const char *name, const HistoryScore *score) {
    printf("%-20s%7.2f%%%9.3f%12.1f%%\n", name, 100 * history_mape(score), history_r2(score),
           100 * history_within_tenth(score));
}

static void print_table(const HistoryEvaluation *scores, size_t tracks) {
    printf("%.0f temperatures of %zu track%s, in kelvin.\n\n%-20s%8s%10s%14s\n", scores->all.count, tracks,
           tracks == 1 ? "" : "s", "", "MAPE", "R²", "within ±10%");
    print_row("APIDL", &scores->all);
    for (size_t point = 0; point < scores->points; point++) {
        g_autofree char *name = track_point_name(point, scores->points);
        g_autofree char *indented = g_strconcat("  ", name, nullptr);
        print_row(indented, &scores->by_point[point]);
    }
    print_row("its equation alone", &scores->equation);
    print_row("mean after the beam", &scores->trivial);
}

static void print_json(const HistoryEvaluation *scores) {
    g_autoptr(json_t) json = history_score_to_json(&scores->all);
    json_t *points = json_array();
    for (size_t point = 0; point < scores->points; point++)
        json_array_append_new(points, history_score_to_json(&scores->by_point[point]));
    json_object_update_new(json, json_pack("{so so so}", "points", points, "equation",
                                           history_score_to_json(&scores->equation), "trivial",
                                           history_score_to_json(&scores->trivial)));
    json_print(json);
}

bool eval_history_command(int argc, char **argv, GError **error) {
    Usage usage = {
        "--model MODEL FILE|DIR...",
        "Scores a history model on measured tracks. Only those that it was not trained on say how it will do.",
        .least_operands = 1, .most_operands = -1};
    ModelUse use;
    char **paths = eval_parse(&usage, argc, argv, &use, error);
    g_autoptr(HistoryModel) model = paths ? history_model_read_file(use.model_path, error) : nullptr;
    g_autoptr(GPtrArray) tracks =
        model ? tracks_read(paths, &(TrackDefaults){model->config->length_mm}, error) : nullptr;
    if (!tracks || !check_tracks(model, tracks, error))
        return false;
    const HistoryEvaluation scores = history_evaluate(model, tracks);
    if (use.as_json)
        print_json(&scores);
    else
        print_table(&scores, tracks->len);
    g_autofree char *name = model_use_name(&use);
    return !use.page_path ||
           model_use_write_page(&use, history_report_html(model, name, tracks, &scores), error);
}

static void print_map(const HistoryModel *model, const Scan *like) {
    g_autofree ProcessMap *map = process_map_new(model, like);
    puts("power_w,speed_m_s,spot_um,peak_k,molten_ms");
    for (size_t power = 0; power < PROCESS_MAP_SIDE; power++)
        for (size_t speed = 0; speed < PROCESS_MAP_SIDE; speed++) {
            const Scan *scan = &map->scans[power][speed];
            const HistoryOutlook *outlook = &map->outlooks[power][speed];
            printf("%.5g,%.5g,%.5g,%.0f,%.3f\n", scan->power_w, scan->speed_m_s, scan->spot_um,
                   outlook->peak_k, outlook->molten_ms);
        }
}

static bool print_histories(const HistoryModel *model, const GPtrArray *tracks, GError **error) {
    g_autoptr(GString) text = track_table_header(model->config->points);
    for (size_t i = 0; i < tracks->len; i++) {
        g_autoptr(Track) forecast = history_forecast(model, tracks->pdata[i], error);
        if (!forecast)
            return false;
        track_table_append(text, forecast);
    }
    fputs(text->str, stdout);
    return true;
}

/* A map sets power and speed itself, and has a default for the spot. */
static GPtrArray *asked_track(const HistoryModel *model, const Scan *asked, bool for_map, GError **error) {
    Scan scan = history_central_scan(model);
    if (!for_map) {
        scan.power_w = asked->power_w;
        scan.speed_m_s = asked->speed_m_s;
    }
    if (!for_map || !isnan(asked->spot_um))
        scan.spot_um = asked->spot_um;
    if (isnan(scan.power_w + scan.speed_m_s + scan.spot_um)) {
        (void)FAIL_USAGE(error, "give --power-w, --speed-m-s and --spot-um, or a table of them");
        return nullptr;
    }
    if (!scan_check(&scan, error))
        return nullptr;
    GPtrArray *tracks = tracks_new();
    g_ptr_array_add(tracks, track_new("forecast", &scan));
    return tracks;
}

bool predict_history_command(int argc, char **argv, GError **error) {
    Scan asked = {NAN, NAN, NAN};
    gboolean as_map = FALSE;
    const GOptionEntry options[] = {
        {"power-w", 0, 0, G_OPTION_ARG_DOUBLE, &asked.power_w, "The laser's power", "WATTS"},
        {"speed-m-s", 0, 0, G_OPTION_ARG_DOUBLE, &asked.speed_m_s, "Its speed", "M/S"},
        {"spot-um", 0, 0, G_OPTION_ARG_DOUBLE, &asked.spot_um, "Its spot's diameter", "MICROMETRES"},
        {"map", 0, 0, G_OPTION_ARG_NONE, &as_map,
         "Write peak temperature and time above melting, over powers and speeds", nullptr},
        {},
    };
    Usage usage = {
        "--model MODEL [FILE|DIR...]",
        "Writes the temperature history of a laser track as CSV, for the given settings or for each run in the files.",
        options,
        nullptr,
        0,
        -1};
    ModelUse use;
    char **paths = predict_parse(&usage, argc, argv, &use, error);
    if (!paths)
        return false;
    if (*paths && (as_map || !isnan(fmax(asked.power_w, fmax(asked.speed_m_s, asked.spot_um)))))
        return FAIL_USAGE(error, "give files or options, not both");
    if (as_map && !isnan(fmax(asked.power_w, asked.speed_m_s)))
        return FAIL_USAGE(error, "--map goes over all powers and speeds, and takes only --spot-um");
    g_autoptr(HistoryModel) model = history_model_read_file(use.model_path, error);
    if (!model)
        return false;
    const TrackDefaults defaults = {model->config->length_mm, model->config->points};
    g_autoptr(GPtrArray) tracks =
        *paths ? tracks_read(paths, &defaults, error) : asked_track(model, &asked, as_map, error);
    if (!tracks || !check_tracks(model, tracks, error))
        return false;
    if (as_map)
        print_map(model, &((const Track *)tracks->pdata[0])->scan);
    return as_map || print_histories(model, tracks, error);
}
