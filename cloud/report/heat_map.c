#include "cloud/report/heat_map.h"

#include "common/formats/image.h"

#include <math.h>

enum { STOPS = 5, CHANNELS = 3 };

/* Lightness rises along the first, and falls both ways from the second's middle. */
static const uint8_t glowing[STOPS][CHANNELS] = {
    {12, 8, 38}, {96, 24, 110}, {196, 58, 78}, {248, 148, 20}, {252, 250, 180}};
static const uint8_t diverging[STOPS][CHANNELS] = {
    {24, 78, 150}, {120, 172, 214}, {255, 255, 255}, {236, 142, 110}, {160, 22, 36}};
static const uint8_t blank[CHANNELS] = {226, 231, 236};

static void colour_at(const ColourScale *scale, double value, uint8_t *rgb) {
    if (isnan(value)) {
        memcpy(rgb, blank, CHANNELS);
        return;
    }
    const uint8_t (*stops)[CHANNELS] = scale->diverging ? diverging : glowing;
    double place = fmin(fmax((value - scale->low) / (scale->high - scale->low), 0), 1) * (STOPS - 1);
    size_t below = MIN((size_t)place, STOPS - 2);
    for (size_t i = 0; i < CHANNELS; i++)
        rgb[i] = (uint8_t)lround(stops[below][i] +
                                 (place - (double)below) * (stops[below + 1][i] - stops[below][i]));
}

void put_heat_map(GString *page, const HeatMap *map, const ColourScale *scale, const char *label) {
    g_autofree uint8_t *rgb = g_new(uint8_t, map->rows * map->columns * CHANNELS);
    for (size_t i = 0; i < map->rows * map->columns; i++)
        colour_at(scale, map->values[(map->rows - 1 - i / map->columns) * map->columns + i % map->columns],
                  rgb + i * CHANNELS);
    g_autoptr(GBytes) png = image_encode_rgb_png(rgb, map->rows, map->columns);
    g_autofree char *text = g_base64_encode(g_bytes_get_data(png, nullptr), g_bytes_get_size(png));
    put(page,
        "<img alt='%s' style='display:block;width:100%%;aspect-ratio:%.3f;image-rendering:pixelated' src='data:image/png;base64,%s'/>",
        label, map->aspect, text);
}

void put_colour_scale(GString *page, const ColourScale *scale) {
    put(page,
        "<div style='font-size:12px;color:#55626e'><div style='height:10px;background:linear-gradient(90deg");
    for (size_t stop = 0; stop < STOPS; stop++) {
        const uint8_t *rgb = scale->diverging ? diverging[stop] : glowing[stop];
        put(page, ",rgb(%d %d %d)", rgb[0], rgb[1], rgb[2]);
    }
    put(page,
        ")'></div><div style='display:flex;justify-content:space-between'><span>%.0f</span><span>%.0f</span><span>%.0f %s</span></div></div>",
        scale->low, (scale->low + scale->high) / 2, scale->high, scale->unit);
}
