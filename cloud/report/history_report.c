#include "cloud/report/history_report.h"

#include "cloud/report/heat_map.h"
#include "cloud/report/plot.h"
#include "common/tasks/history/outlook.h"
#include "common/tasks/history/track_table.h"

#include <math.h>

enum { MOST_TRACKS_SHOWN = 6, POINTS_SHOWN = 3, MOST_CURVES = 8, TICKS = 5 };

static const char style[] =
    "<style>.map{display:grid;grid-template-columns:auto 1fr;gap:4px 8px;font-size:13px}"
    ".ticks{display:flex;justify-content:space-between}.ticks.up{flex-direction:column-reverse;text-align:right}</style>";

static void put_score(GString *page, const char *name, const HistoryScore *score) {
    put(page, "<tr><th>%s</th><td>%s%%</td><td>%s</td><td>%s</td></tr>", name,
        decimal(100 * history_mape(score), 2).text, decimal(history_r2(score), 3).text,
        percent(history_within_tenth(score)).text);
}

static void put_scores(GString *page, const HistoryEvaluation *scores) {
    section_begin(page, "Errors", "MAPE is the mean error as a share of the measured temperature in kelvin.");
    put(page, "<table><thead><tr><th></th><th>MAPE</th><th>R²</th><th>within ±10%%</th></tr></thead>");
    put_score(page, "APIDL", &scores->all);
    for (size_t point = 0; point < scores->points; point++) {
        g_autofree char *name = track_point_name(point, scores->points);
        g_autofree char *label = g_strconcat("APIDL at ", name, nullptr);
        put_score(page, label, &scores->by_point[point]);
    }
    put_score(page, "its equation alone", &scores->equation);
    put_score(page, "mean after the beam", &scores->trivial);
    put(page, "</table>");
    section_end(page);
}

static void put_track(GString *page, const HistoryModel *model, const Track *track) {
    const Scan *scan = &track->scan;
    const size_t samples = track_samples(track);
    const size_t shown = MIN(POINTS_SHOWN, scan->points);
    g_autofree float *forecast_k = history_predict_track(model, track);
    g_autofree double *values = g_new(double, 3 * shown * samples);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    PlotLine histories[2 * POINTS_SHOWN];
    PlotLine deviations[POINTS_SHOWN];
    for (size_t i = 0; i < shown; i++) {
        const size_t point = i * (scan->points - 1) / MAX(1, shown - 1);
        double *measured = values + 3 * i * samples;
        double *forecast = measured + samples;
        double *deviation = forecast + samples;
        for (size_t sample = 0; sample < samples; sample++) {
            measured[sample] = track_temperatures_k(track, sample)[point];
            forecast[sample] = forecast_k[sample * scan->points + point];
            deviation[sample] = 100 * (forecast[sample] / measured[sample] - 1);
        }
        g_ptr_array_add(names, track_point_name(point, scan->points));
        histories[2 * i] = (PlotLine){names->pdata[i], i, false, samples, measured, track_times_ms(track)};
        histories[2 * i + 1] = (PlotLine){nullptr, i, true, samples, forecast, track_times_ms(track)};
        deviations[i] = (PlotLine){names->pdata[i], i, false, samples, deviation, track_times_ms(track)};
    }
    g_autofree char *outside = history_outside_range(model, track);
    put(page, "<div class='pair'>");
    section_begin(page, track->name, "%.4g W, %.3g m/s, %.4g µm. Solid is measured, dashed is forecast.",
                  scan->power_w, scan->speed_m_s, scan->spot_um);
    put_plot(page, &(Plot){"time since laser on, ms", "K"}, histories, 2 * shown);
    if (outside)
        put(page, "<p>This track is %s.</p>", outside);
    section_end(page);
    section_begin(page, "Its deviations", "Forecast less measurement, as a share of the measurement.");
    put_plot(page, &(Plot){"time since laser on, ms", "%"}, deviations, shown);
    section_end(page);
    put(page, "</div>");
}

static void put_ticks(GString *page, const char *direction, double least, double most, const char *unit) {
    put(page, "<div class='ticks %s'>", direction);
    for (int tick = 0; tick < TICKS; tick++)
        put(page, "<span>%.3g %s</span>", least + (most - least) * tick / (TICKS - 1), unit);
    put(page, "</div>");
}

static void put_map(GString *page, const ProcessMap *map, bool peaks) {
    enum { LAST = PROCESS_MAP_SIDE - 1 };
    const char *title = peaks ? "Peak temperature" : "Time above melting";
    float values[PROCESS_MAP_SIDE][PROCESS_MAP_SIDE];
    ColourScale scale = {INFINITY, -INFINITY, .unit = peaks ? "K" : "µs"};
    for (size_t power = 0; power <= LAST; power++)
        for (size_t speed = 0; speed <= LAST; speed++) {
            const HistoryOutlook *outlook = &map->outlooks[power][speed];
            values[power][speed] = (float)(peaks ? outlook->peak_k : 1000 * outlook->molten_ms);
            scale.low = fmin(scale.low, values[power][speed]);
            scale.high = fmax(scale.high, values[power][speed]);
        }
    const double step = round_step(fmax(scale.high - scale.low, 20), 20);
    scale.low = step * floor(scale.low / step);
    scale.high = step * (floor(scale.high / step) + 1);
    section_begin(page, title, "At the middle point, as the camera would read it, with a spot of %.4g µm.",
                  map->scans[0][0].spot_um);
    put(page, "<div class='map'>");
    put_ticks(page, "up", map->scans[0][0].power_w, map->scans[LAST][0].power_w, "W");
    put_heat_map(page, &(HeatMap){values[0], PROCESS_MAP_SIDE, PROCESS_MAP_SIDE, 1.4}, &scale, title);
    put(page, "<div></div>");
    put_ticks(page, "along", map->scans[0][0].speed_m_s, map->scans[0][LAST].speed_m_s, "m/s");
    put(page, "<div></div><div>");
    put_colour_scale(page, &scale);
    put(page, "</div></div>");
    section_end(page);
}

static void put_learning_curve(GString *page, const json_t *curve) {
    const json_t *sizes = json_object_get(curve, "tracks");
    const size_t count = MIN(json_array_size(sizes), MOST_CURVES);
    double tracks[MOST_CURVES];
    double errors[MOST_CURVES][MOST_CURVES];
    PlotLine lines[MOST_CURVES];
    size_t line = 0;
    const char *method = nullptr;
    json_t *mapes = nullptr;
    json_object_foreach (json_object_get(curve, "mape"), method, mapes) {
        for (size_t i = 0; i < count; i++) {
            tracks[i] = json_number_value(json_array_get(sizes, i));
            errors[line][i] = 100 * json_number_value(json_array_get(mapes, i));
        }
        lines[line] = (PlotLine){method, line, false, count, errors[line], tracks};
        if (++line == MOST_CURVES)
            break;
    }
    section_begin(
        page, "Learning curve",
        "Each method was trained on the first of the training tracks, and scored on their last fifth.");
    put_plot(page, &(Plot){"tracks trained on", "MAPE, %", .logarithmic = true, .wide = true}, lines, line);
    section_end(page);
}

char *history_report_html(const HistoryModel *model, const char *model_name, const GPtrArray *tracks,
                          const HistoryEvaluation *scores) {
    GString *page = g_string_new(nullptr);
    page_begin(page, model_name);
    g_string_append(page, style);
    put(page,
        "<h1>Evaluation of %s</h1><p>%s temperatures of %u track%s, each forecast from the laser's settings alone. Only tracks "
        "that the model was not trained on say how it will do.</p>\n",
        model_name, grouped((uint64_t)scores->all.count).text, tracks->len, tracks->len == 1 ? "" : "s");
    put_scores(page, scores);
    const Scan central = history_central_scan(model);
    g_autofree ProcessMap *map = process_map_new(model, &central);
    put(page, "<div class='pair'>");
    put_map(page, map, true);
    put_map(page, map, false);
    put(page, "</div>");
    const size_t shown = MIN(tracks->len, MOST_TRACKS_SHOWN);
    for (size_t i = 0; i < shown; i++)
        put_track(page, model, tracks->pdata[i * tracks->len / shown]);
    if (json_object_get(model->lineage, "learning_curve"))
        put_learning_curve(page, json_object_get(model->lineage, "learning_curve"));
    put_loss_curve(page, model->lineage);
    put(page, "<footer><p>Model %s, weldloop " WELDLOOP_VERSION ".</p></footer>\n", model->hash.text);
    page_end(page);
    return g_string_free(page, FALSE);
}
