#include "cloud/report/field_report.h"

#include "cloud/report/heat_map.h"
#include "cloud/report/plot.h"

#include <math.h>

enum { MOST_SLIDES = 70, POINTS = 3 };

/* The slider is a row of radio buttons, each of which shows the slide that follows it. */
static const char style[] =
    "<style>.maps{display:grid;grid-template-columns:repeat(3,1fr);gap:6px 14px}"
    ".stage{position:relative;display:grid}.stage>.maps{visibility:hidden}"
    ".track{display:flex;margin:12px 0 8px;background:linear-gradient(#c6ced6,#c6ced6) center/100% 4px no-repeat}"
    ".track input{appearance:none;flex:1;min-width:0;height:26px;margin:0;cursor:pointer;border-radius:4px}"
    ".track input:checked{background:#0072b2}.track input:hover{background:#56b4e9}"
    ".track .maps{display:none;position:absolute;top:0;left:0;right:0;pointer-events:none}"
    ".track:not(:hover) input:checked+.maps,.track input:hover+.maps{display:grid}"
    ".maps h3{margin:0;white-space:nowrap;overflow:hidden}</style>";

static double horizon_s(const FieldReport *report) {
    return (double)report->model->config->horizon_frames * report->model->config->interval_s;
}

static void put_scores(GString *page, const FieldReport *report) {
    section_begin(
        page, "Errors",
        "Of the worst node in each forecast, as a share of the range from room temperature to %g °C.",
        report->model->config->hottest_c);
    put(page,
        "<table><thead><tr><th></th><th>arc on: mean</th><th>worst</th><th>RMSE over metal</th><th>arc off: mean</th>"
        "<th>after %g s: mean</th></tr></thead>",
        (double)report->steps * report->model->config->interval_s);
    for (ForecastKind kind = 0; kind < FORECAST_KINDS; kind++) {
        const FieldEvaluation *scores = &report->evaluations[kind];
        put(page, "<tr><th>%s</th><td>%s</td><td>%s</td><td>%s K</td><td>%s</td><td>%s</td></tr>",
            forecast_methods[kind].name, percent(field_mean_max_error(&scores->arc_on)).text,
            percent(scores->arc_on.worst_error).text, decimal(field_rmse_k(&scores->arc_on), 1).text,
            percent(field_mean_max_error(&scores->arc_off)).text,
            percent(field_mean_max_error(&scores->rolled.steps[report->steps - 1])).text);
    }
    put(page, "</table>");
    section_end(page);
}

/* The layer's frames that have a forecast, and those forecasts. */
typedef struct {
    FieldSequence truth;
    float *forecast_k;
    size_t nodes;
    size_t rows_shown;
    ColourScale temperatures;
    ColourScale errors;
} Film;

static size_t top_metal_row(const FieldSequence *layer) {
    const size_t nodes = field_grid_nodes(&layer->grid);
    size_t node = nodes - 1;
    while (node > 0 && layer->deposit[(layer->frames - 1) * nodes + node] == 0)
        node--;
    return node / layer->grid.columns;
}

static Film film_new(const FieldReport *report) {
    const FieldConfig *config = report->model->config;
    const FieldSequence *layer = &report->layer;
    const size_t lead = config->known_frames + config->horizon_frames - 1;
    const size_t nodes = field_grid_nodes(&layer->grid);
    Film film = {field_sequence_view(layer, lead, layer->frames - lead),
                 g_new(float, layer->frames *nodes),
                 nodes,
                 MIN(top_metal_row(layer) + 4, layer->grid.rows),
                 {0, config->hottest_c, .unit = "°C"},
                 {-100, 100, true, "K"}};
    g_autoptr(FieldForecaster) forecaster = field_network_forecaster(report->model, layer);
    g_autofree float *steps_k = g_new(float, config->horizon_frames *nodes);
    for (size_t frame = 0; frame < film.truth.frames; frame++) {
        forecaster->forecast(forecaster, layer, frame + config->known_frames - 1, config->horizon_frames,
                             steps_k);
        memcpy(film.forecast_k + frame * nodes, steps_k + (config->horizon_frames - 1) * nodes,
               nodes * sizeof(float));
    }
    return film;
}

/* Of `from` less `less`, or in °C if that is NULL. */
static void put_map(GString *page, const Film *film, size_t frame, const float *from, const float *less,
                    const char *label) {
    const FieldGrid *grid = &film->truth.grid;
    g_autofree float *values = g_new(float, film->nodes);
    for (size_t node = 0, at = frame * film->nodes; node < film->nodes; node++, at++)
        values[node] =
            film->truth.deposit[at] > 0 ? from[at] - (less ? less[at] : (float)ZERO_CELSIUS_K) : NAN;
    double aspect =
        (double)grid->columns * grid->column_spacing_mm / ((double)film->rows_shown * grid->row_spacing_mm);
    put_heat_map(page, &(HeatMap){values, film->rows_shown, grid->columns, aspect},
                 less ? &film->errors : &film->temperatures, label);
}

static void put_slide(GString *page, const FieldReport *report, const Film *film, size_t frame) {
    const float *truth_k = film->truth.temperature_k;
    const size_t at = frame * film->nodes;
    put(page,
        "<div class='maps'><h3>True, at %.2f s</h3><h3>Forecast %g s earlier</h3><h3>Error: %s at worst</h3>",
        field_sequence_time_s(&film->truth, frame), horizon_s(report),
        percent(field_max_error(report->model->config, film->forecast_k + at, truth_k + at, film->nodes))
            .text);
    put_map(page, film, frame, truth_k, nullptr, "true temperatures");
    put_map(page, film, frame, film->forecast_k, nullptr, "forecast temperatures");
    put_map(page, film, frame, film->forecast_k, truth_k, "forecast less truth");
    put(page, "</div>");
}

static void put_maps(GString *page, const FieldReport *report, const Film *film) {
    const size_t stride = 1 + (film->truth.frames - 1) / MOST_SLIDES;
    const size_t first_shown = film->truth.frames / 5 / stride * stride;
    section_begin(page, "The field",
                  "%s, from the side. Move along the slider, or click it and use the arrow keys.",
                  report->layer_name);
    put(page, "<div class='stage'>");
    put_slide(page, report, film, 0); /* unseen: it holds the room for the others */
    put(page, "<div class='track' role='radiogroup' aria-label='time'>");
    for (size_t frame = 0; frame < film->truth.frames; frame += stride) {
        put(page, "<input type='radio' name='time' aria-label='%.2f s'",
            field_sequence_time_s(&film->truth, frame));
        g_string_append(page, frame == first_shown ? " checked=''/>" : "/>");
        put_slide(page, report, film, frame);
    }
    put(page, "</div></div><div class='maps'>");
    put_colour_scale(page, &film->temperatures);
    put_colour_scale(page, &film->temperatures);
    put_colour_scale(page, &film->errors);
    put(page, "</div>");
    section_end(page);
}

static void put_histories(GString *page, const FieldReport *report, const Film *film) {
    static const size_t depths[POINTS] = {0, 4, 10}; /* in rows beneath the top */
    const FieldSequence *truth = &film->truth;
    const size_t top = top_metal_row(truth);
    const size_t column = truth->grid.columns / 2;
    g_autofree double *values = g_new(double, truth->frames * 2 * POINTS);
    char names[POINTS][48];
    PlotLine lines[2 * POINTS];
    size_t count = 0;
    for (; count < G_N_ELEMENTS(lines) && depths[count / 2] <= top; count++) {
        size_t point = count / 2;
        size_t node = (top - depths[point]) * truth->grid.columns + column;
        bool forecast = count % 2;
        double *y = values + count * truth->frames;
        for (size_t frame = 0, at = node; frame < truth->frames; frame++, at += film->nodes)
            y[frame] = truth->deposit[at] > 0
                           ? (forecast ? film->forecast_k : truth->temperature_k)[at] - ZERO_CELSIUS_K
                           : NAN;
        g_snprintf(names[point], sizeof names[point], "%g mm above the plate",
                   field_grid_z_mm(&truth->grid, top - depths[point]));
        lines[count] = (PlotLine){
            forecast ? nullptr : names[point], point, forecast, truth->frames, y, .first_x = truth->start_s,
            .x_step = truth->interval_s};
    }
    section_begin(page, "Point histories",
                  "At x = %g mm. Solid lines are true, and dashed ones were forecast %g s earlier.",
                  field_grid_x_mm(&truth->grid, column), horizon_s(report));
    put_plot(page, &(Plot){"time, s", "°C", .wide = true}, lines, count);
    section_end(page);
}

static double error_percent(const FieldStepScore *step) {
    return 100 * field_mean_max_error(step);
}

static void put_by_horizon(GString *page, const FieldReport *report, const Plot *plot,
                           double (*figure)(const FieldStepScore *)) {
    const double interval_s = report->model->config->interval_s;
    double values[FORECAST_KINDS][FIELD_MOST_STEPS];
    PlotLine lines[FORECAST_KINDS];
    for (ForecastKind kind = 0; kind < FORECAST_KINDS; kind++) {
        for (size_t step = 0; step < report->steps; step++)
            values[kind][step] = figure(&report->evaluations[kind].rolled.steps[step]);
        lines[kind] = (PlotLine){
            forecast_methods[kind].name, kind, false, report->steps, values[kind], .first_x = interval_s,
            .x_step = interval_s};
    }
    put_plot(page, plot, lines, FORECAST_KINDS);
    section_end(page);
}

char *field_report_html(const FieldReport *report) {
    Film film = film_new(report);
    GString *page = g_string_new(nullptr);
    page_begin(page, report->model_name);
    g_string_append(page, style);
    put(page,
        "<h1>Evaluation of %s</h1><p>%s forecasts with the arc on, each %g s ahead, from past frames and the planned path. "
        "Only walls that the model was not trained on say how it will do on the line.</p>\n",
        report->model_name, grouped((uint64_t)report->evaluations->arc_on.windows).text, horizon_s(report));
    put_scores(page, report);
    put_maps(page, report, &film);
    put_histories(page, report, &film);
    put(page, "<div class='pair'>");
    section_begin(page, "Error against horizon", "Beyond %g s the model is fed its own forecasts.",
                  horizon_s(report));
    put_by_horizon(page, report, &(Plot){"seconds ahead", "worst node, % of the range"}, error_percent);
    section_begin(page, "KL divergence against horizon",
                  "How differently the heat is spread over the nodes.");
    put_by_horizon(page, report, &(Plot){"seconds ahead", "KL divergence", .logarithmic = true},
                   field_divergence);
    put(page, "</div>");
    put_loss_curve(page, report->model->lineage);
    put(page, "<footer><p>Variant %s, model %s, weldloop " WELDLOOP_VERSION ".</p></footer>\n",
        field_variant_names[report->model->config->variant], report->model->hash.text);
    page_end(page);
    g_free(film.forecast_k);
    return g_string_free(page, FALSE);
}
