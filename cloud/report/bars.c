/* The two bar charts. */
#include "cloud/report/sections.h"

#include <math.h>

/* In the chart's units. */
enum {
    WIDTH = 470,
    NAME_WIDTH = 176,
    BAR_WIDTH = 240,
    ROW_HEIGHT = 22,
    BAR_HEIGHT = 14,
    MOST_NAME_CHARACTERS = 26
};

static const char good_colour[] = "#3f8fcf";
static const char bad_colour[] = "#8c1515";

typedef struct {
    const char *name;
    double share; /* of the longest bar */
    Figure value;
    const char *colour;
} Bar;

static void put_bars(GString *page, const char *label, const Bar *bars, size_t count) {
    chart_begin(page, WIDTH, (double)count * ROW_HEIGHT, label);
    put(page, "<path class='grid' d='M%d 0V%zu'/>", NAME_WIDTH, count * ROW_HEIGHT);
    for (size_t i = 0; i < count; i++) {
        const size_t top = i * ROW_HEIGHT + (ROW_HEIGHT - BAR_HEIGHT) / 2;
        const double length = BAR_WIDTH * fmax(bars[i].share, 0);
        const long characters = g_utf8_strlen(bars[i].name, -1);
        g_autofree char *name = g_utf8_substring(bars[i].name, 0, MIN(characters, MOST_NAME_CHARACTERS));
        put(page, "<text class='end ink' x='%d' y='%zu'><title>%s</title>%s%s</text>", NAME_WIDTH - 8,
            top + 11, bars[i].name, name, characters > MOST_NAME_CHARACTERS ? "…" : "");
        put(page, "<rect x='%d' y='%zu' width='%.1f' height='%d' fill='%s'/><text x='%.1f' y='%zu'>%s</text>",
            NAME_WIDTH, top, length, BAR_HEIGHT, bars[i].colour, NAME_WIDTH + length + 6, top + 11,
            bars[i].value.text);
    }
    put(page, "</svg>");
}

void put_lead_times(GString *page, const Score *total) {
    static const int edges_ms[] = {0, WARNING_MS, 100, 200, 300, 500, 750, 1000, 1500};
    enum { RANGES = G_N_ELEMENTS(edges_ms) };
    const double median_ms = score_median_lead_ms(total);
    if (total->collapses == 0) {
        section_begin(page, "Lead times", "No weld collapsed while the model was giving verdicts.");
        section_end(page);
        return;
    }
    /* The first count is of the collapses that had no alarm. */
    uint64_t counts[1 + RANGES] = {total->collapses};
    for (size_t bin = 0, range = 0; bin < LEAD_BINS; bin++) {
        range += range < RANGES && (int)bin * LEAD_BIN_MS >= edges_ms[range];
        counts[range] += total->leads[bin];
        counts[0] -= total->leads[bin];
    }
    uint64_t most = 0;
    Figure names[1 + RANGES] = {{"no alarm"}};
    for (size_t i = 0; i <= RANGES; i++) {
        most = MAX(most, counts[i]);
        if (i == RANGES)
            g_snprintf(names[i].text, sizeof names[i].text, "%d ms or more", edges_ms[i - 1]);
        else if (i > 0)
            g_snprintf(names[i].text, sizeof names[i].text, "%d to %d ms", edges_ms[i - 1], edges_ms[i]);
    }
    Bar bars[1 + RANGES];
    for (size_t i = 0; i <= RANGES; i++)
        bars[i] = (Bar){names[i].text, (double)counts[i] / (double)most, grouped(counts[i]),
                        i <= 1 ? bad_colour : good_colour};
    section_begin(
        page, "Lead times",
        "Collapses, by how long before them the alarm came. The first two rows count as missed. The "
        "median lead of the alarms is %s ms.",
        decimal(median_ms, 0).text);
    put_bars(page, "Collapses by lead time", bars, G_N_ELEMENTS(bars));
    section_end(page);
}

void put_importance(GString *page, const Importances *importances, const Schema *schema) {
    /* Against a least scale, so that noise does not look like a finding. */
    const double longest = fmax(importances->inputs[0].loss, 0.02);
    Bar bars[MAX_FEATURES];
    for (size_t i = 0; i < importances->count; i++) {
        const Importance *input = &importances->inputs[i];
        bars[i] = (Bar){schema->features[input->feature], input->loss / longest,
                        decimal(100 * input->loss, 1), good_colour};
    }
    section_begin(
        page, "Feature importance",
        "Points of balanced accuracy lost when one feature is shuffled, from %s on a sample of %s frames. "
        "Features that move together can cover for each other.",
        percent(importances->intact).text, grouped(importances->frames).text);
    put_bars(page, "Accuracy lost by feature", bars, importances->count);
    section_end(page);
}
