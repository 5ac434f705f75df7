#include "common/models/vgg_unet.h"

#include "common/graph/images.h"

#define ENCODER_PREFIX "features."

/* torchvision numbers its convolutions, ReLUs and poolings in one sequence. */
static const struct {
    size_t first_layer;
    size_t convolutions;
    size_t widths;
} blocks[VGG_BLOCKS] = {{0, 2, 1}, {5, 2, 2}, {10, 3, 4}, {17, 3, 8}, {24, 3, 8}};

static Value convolve(Graph *g, const char *prefix, size_t layer, Value x, size_t channels) {
    g_autofree char *name = g_strdup_printf("%s%zu", prefix, layer);
    return graph_relu(g, graph_conv(g, name, x, channels, 3));
}

Value vgg_unet(Graph *g, Value image, size_t width, size_t classes) {
    Value x = image, skips[VGG_BLOCKS];
    for (size_t b = 0; b < VGG_BLOCKS; b++) {
        x = b ? graph_max_pool(g, x) : x;
        for (size_t i = 0; i < blocks[b].convolutions; i++)
            x = convolve(g, ENCODER_PREFIX, blocks[b].first_layer + 2 * i, x, width * blocks[b].widths);
        skips[b] = x;
    }
    for (size_t b = VGG_BLOCKS - 1, layer = 0; b-- > 0;) {
        x = graph_concat(g, skips[b], graph_upsample(g, x));
        x = convolve(g, "decoder.", layer++, x, width * blocks[b].widths);
        x = convolve(g, "decoder.", layer++, x, width * blocks[b ? b - 1 : 0].widths);
    }
    return graph_conv(g, "head", x, classes, 1);
}

size_t vgg_block_of(const char *parameter) {
    if (!g_str_has_prefix(parameter, ENCODER_PREFIX))
        return VGG_BLOCKS;
    size_t layer = g_ascii_strtoull(parameter + strlen(ENCODER_PREFIX), nullptr, 10), block = VGG_BLOCKS - 1;
    while (layer < blocks[block].first_layer)
        block--;
    return block;
}
