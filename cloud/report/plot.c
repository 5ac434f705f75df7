#include "cloud/report/plot.h"

#include <math.h>

enum { HEIGHT = 270, LEFT = 62, RIGHT = 16, TOP = 10, BOTTOM = 42 };

static const char *const palette[] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                      "#e69f00", "#1c2630", "#56b4e9"};

typedef struct {
    double low;
    double high;
    double step;
    double from; /* in the chart's units, of `low` and of `high` */
    double to;
} Axis;

static double place(const Axis *axis, double value) {
    return axis->from + (value - axis->low) / (axis->high - axis->low) * (axis->to - axis->from);
}

static double x_of(const PlotLine *line, size_t i) {
    return line->x ? line->x[i] : line->first_x + (double)i * line->x_step;
}

static double y_of(const Plot *plot, const PlotLine *line, size_t i) {
    return plot->logarithmic ? log10(line->y[i]) : line->y[i];
}

static void take_in(Axis *axis, double value) {
    axis->low = fmin(axis->low, value);
    axis->high = fmax(axis->high, value);
}

static void choose_step(Axis *axis, double most_steps, double least_step) {
    if (!(axis->high > axis->low)) {
        axis->low = isfinite(axis->low) ? axis->low : 0;
        axis->high = axis->low + 1;
    }
    axis->step = fmax(round_step(axis->high - axis->low, most_steps), least_step);
}

static void put_axes(GString *page, const Plot *plot, const Axis *x, const Axis *y) {
    for (long tick = lround(y->low / y->step); tick <= lround(y->high / y->step); tick++) {
        double value = (double)tick * y->step;
        put(page, "<path class='grid' d='M%g %.1fH%g'/><text class='end' x='%g' y='%.1f'>%g</text>", x->from,
            place(y, value), x->to, x->from - 6, place(y, value) + 4,
            plot->logarithmic ? pow(10, value) : value);
    }
    for (long tick = lround(ceil(x->low / x->step)); (double)tick * x->step <= x->high; tick++)
        put(page, "<text class='middle' x='%.1f' y='%g'>%g</text>", place(x, (double)tick * x->step),
            y->from + 17, (double)tick * x->step);
    put(page, "<text class='middle' x='%g' y='%d'>%s</text>", (x->from + x->to) / 2, HEIGHT - 5,
        plot->x_title);
    put(page, "<text class='middle' transform='translate(11 %g) rotate(-90)'>%s</text>",
        (y->from + y->to) / 2, plot->y_title);
}

static const char *colour_of(const PlotLine *line) {
    return palette[line->colour % G_N_ELEMENTS(palette)];
}

static void put_line(GString *page, const Plot *plot, const PlotLine *line, const Axis *x, const Axis *y) {
    put(page, "<path fill='none' stroke='%s' stroke-width='1.8' stroke-dasharray='%s' d='", colour_of(line),
        line->dashed ? "5 3" : "none");
    for (size_t i = 0; i < line->count; i++)
        if (isfinite(y_of(plot, line, i)))
            g_string_append_printf(page, "%c%.1f %.1f",
                                   i > 0 && isfinite(y_of(plot, line, i - 1)) ? 'L' : 'M',
                                   place(x, x_of(line, i)), place(y, y_of(plot, line, i)));
    put(page, "'/>");
}

void put_plot(GString *page, const Plot *plot, const PlotLine *lines, size_t count) {
    const double width = plot->wide ? 1000 : 470;
    Axis x = {INFINITY, -INFINITY, .from = LEFT, .to = width - RIGHT};
    Axis y = {plot->logarithmic ? INFINITY : 0, -INFINITY, .from = HEIGHT - BOTTOM, .to = TOP};
    put(page, "<div class='legend'>");
    for (const PlotLine *line = lines; line < lines + count; line++) {
        if (line->name)
            put_key(page, "bar", colour_of(line), line->name);
        for (size_t i = 0; i < line->count; i++)
            if (isfinite(y_of(plot, line, i))) {
                take_in(&x, x_of(line, i));
                take_in(&y, y_of(plot, line, i));
            }
    }
    put(page, "</div>");
    choose_step(&x, width / 60, 0);
    choose_step(&y, 6, plot->logarithmic ? 1 : 0);
    y.low = floor(y.low / y.step) * y.step;
    y.high = ceil(y.high / y.step) * y.step;
    g_autofree char *label = g_strdup_printf("%s against %s", plot->y_title, plot->x_title);
    chart_begin(page, width, HEIGHT, label);
    put_axes(page, plot, &x, &y);
    for (size_t i = 0; i < count; i++)
        put_line(page, plot, &lines[i], &x, &y);
    put(page, "</svg>\n");
}

void put_loss_curve(GString *page, const json_t *lineage) {
    const json_t *losses = json_object_get(lineage, "losses");
    const size_t count = json_array_size(losses);
    if (count == 0)
        return;
    g_autofree double *values = g_new(double, count);
    for (size_t i = 0; i < count; i++)
        values[i] = json_number_value(json_array_get(losses, i));
    const double step = json_get_number(lineage, "steps") / (double)count;
    section_begin(page, "Training loss",
                  "Of the model's latest training, on the batches that it learned from.");
    put_plot(page, &(Plot){"step", "loss", .logarithmic = true, .wide = true},
             &(PlotLine){.count = count, .y = values, .first_x = step, .x_step = step}, 1);
    section_end(page);
}
