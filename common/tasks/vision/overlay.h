/* A frame with outlines drawn over it, for people to check. */
#pragma once

#include "common/formats/image.h"
#include "common/tasks/vision/camera.h"

typedef struct Overlay Overlay;

/* The frame at its full contrast, scaled to that many columns. */
Overlay *overlay_new(const Image *frame, size_t columns);
void overlay_free(Overlay *overlay);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Overlay, overlay_free)

/* Colours are 0xRRGGBB. These stay apart for colour-blind readers, and repeat after seven. */
uint32_t overlay_colour(size_t index);

/* Tints each class with overlay_colour(class - 1). */
void overlay_tint(Overlay *overlay, const Image *mask);

/* Draws the borders between a mask's classes. */
void overlay_outline(Overlay *overlay, const Image *mask, uint32_t colour);

/* In the frame's pixels. */
void overlay_line(Overlay *overlay, Point from, Point to, uint32_t colour);
void overlay_ring(Overlay *overlay, Point centre, double radius, uint32_t colour);

GBytes *overlay_png(const Overlay *overlay);
