#include "cloud/report/segmenter_report.h"

#include "cloud/report/plot.h"
#include "common/base/order.h"
#include "common/tasks/vision/measures.h"
#include "common/tasks/vision/overlay.h"

#include <math.h>

enum { SHOWN = 6, PICTURE_COLUMNS = 560 };

static void put_overlay(GString *page, const SegmenterTrial *trial, size_t index) {
    const Example *example = trial->examples->pdata[index];
    g_autoptr(Image) found = eye_mask(trial->eye, example->frame, nullptr);
    g_autoptr(Overlay) overlay = overlay_new(example->frame, PICTURE_COLUMNS);
    overlay_tint(overlay, found);
    overlay_outline(overlay, example->mask, 0xffffff);
    g_autoptr(GBytes) png = overlay_png(overlay);
    g_autofree char *encoded = g_base64_encode(g_bytes_get_data(png, nullptr), g_bytes_get_size(png));
    put(page,
        "<figure style='margin:0'><img style='width:100%%' alt='Overlay' src='data:image/png;base64,%s'>"
        "<figcaption>%s: IoU %s</figcaption></figure>\n",
        encoded, example->name, decimal(trial->ious[index], 3).text);
}

static void put_overlays(GString *page, const SegmenterTrial *trial, const char *heading,
                         const size_t *indexes, size_t count) {
    const SegmenterDesign *design = eye_segmenter(trial->eye)->design;
    section_begin(page, heading, "Colours are what the segmenter finds. White lines are the true borders.");
    put(page, "<div class='legend'>");
    for (size_t i = 0; design->classes[i]; i++) {
        g_autofree char *colour = g_strdup_printf("#%06x", overlay_colour(i));
        put_key(page, "", colour, design->classes[i]);
    }
    put(page,
        "</div><div style='display:grid;gap:12px;grid-template-columns:repeat(auto-fill,minmax(290px,1fr))'>");
    for (size_t i = 0; i < count; i++)
        put_overlay(page, trial, indexes[i]);
    put(page, "</div>");
    section_end(page);
}

/* A frame with nothing in either mask is flawless. */
static int worse_first(const void *left, const void *right, void *ious) {
    const double a = fmin(((const double *)ious)[*(const size_t *)left], 1),
                 b = fmin(((const double *)ious)[*(const size_t *)right], 1);
    return order_of(a, b);
}

static void put_pictures(GString *page, const SegmenterTrial *trial) {
    const size_t count = trial->examples->len, shown = MIN(count, SHOWN);
    g_autofree size_t *order = g_new(size_t, count);
    for (size_t i = 0; i < count; i++)
        order[i] = i;
    size_t spread[SHOWN];
    for (size_t i = 0; i < shown; i++)
        spread[i] = (2 * i + 1) * count / (2 * shown);
    qsort_r(order, count, sizeof *order, worse_first, (void *)trial->ious);
    put_overlays(page, trial, "The worst frames", order, shown);
    if (count > shown)
        put_overlays(page, trial, "Frames from start to end", spread, shown);
}

static void put_features(GString *page, const SegmenterTrial *trial) {
    const SegmenterDesign *design = eye_segmenter(trial->eye)->design;
    const char *const *names = measure_names(design);
    struct {
        double frames, truth, bias, error;
    } sums[MOST_MEASURES] = {};
    for (size_t e = 0; e < trial->examples->len; e++) {
        const Example *example = trial->examples->pdata[e];
        float found[MOST_MEASURES], truth[MOST_MEASURES];
        measure(design, eye_look(trial->eye, example->frame, nullptr), found);
        measure_mask(design, example->mask, truth);
        for (size_t i = 0; names[i]; i++)
            if (isfinite(found[i] - truth[i])) {
                sums[i].frames++;
                sums[i].truth += truth[i];
                sums[i].bias += found[i] - truth[i];
                sums[i].error += fabsf(found[i] - truth[i]);
            }
    }
    section_begin(page, "Features", "From the segmenter, against those of the true masks. Lengths are in %s.",
                  design->camera.pixel_mm > 0 ? "millimetres" : "pixels");
    put(page, "<table><tr><th>Feature<th>True mean<th>Mean error<th>Bias");
    for (size_t i = 0; names[i]; i++)
        put(page, "<tr><th>%s<td>%s<td>%s<td>%s", names[i], decimal(sums[i].truth / sums[i].frames, 2).text,
            percent(sums[i].error / sums[i].truth).text, percent(sums[i].bias / sums[i].truth).text);
    put(page, "</table>");
    section_end(page);
}

char *segmenter_report_html(const SegmenterTrial *trial, const char *model_name) {
    const Segmenter *segmenter = eye_segmenter(trial->eye);
    const SegmenterDesign *design = segmenter->design;
    GString *page = g_string_new(nullptr);
    page_begin(page, model_name);
    put(page,
        "<h1>Evaluation of %s</h1><p>%s frames of %zu×%zu pixels. IoU is the area that both masks mark, over the area "
        "that either does. Only frames that the segmenter was not trained on say how it will do on the line.</p>\n<div class='tiles'>",
        model_name, grouped(trial->examples->len).text, design->camera.columns, design->camera.rows);
    for (size_t kind = 1; kind < design_class_count(design); kind++)
        put(page, "<div class='tile'>IoU of %s<b>%s</b><span>the best fixed mask: %s</span></div>",
            design->classes[kind - 1], decimal(overlap_iou(trial->score.classes[kind]), 3).text,
            decimal(overlap_iou(trial->fixed.classes[kind]), 3).text);
    put(page, "</div>");
    put_pictures(page, trial);
    section_begin(page, "Frame by frame", "The mean IoU of the classes that either mask has.");
    put_plot(page, &(Plot){"frame", "IoU", .wide = true},
             &(PlotLine){.count = trial->examples->len, .y = trial->ious, .x_step = 1}, 1);
    section_end(page);
    if (*measure_names(design))
        put_features(page, trial);
    put(page,
        "<footer><p>The network has width %zu, and sees %zu×%zu pixels. Segmenter %u, calibration %u, weldloop " WELDLOOP_VERSION
        ".</p></footer>\n",
        design->width, design_columns(design), design_rows(design), segmenter->version,
        segmenter->calibration);
    page_end(page);
    return g_string_free(page, FALSE);
}
