/* Frames with their true masks, to train and to score a segmenter. docs/segmenter.md gives the layouts. */
#pragma once

#include "common/formats/image.h"
#include "common/tasks/vision/design.h"

typedef struct {
    char *name;
    Image *frame;
    Image *mask;
} Example;

/* Takes both images. */
Example *example_new(const char *name, Image *frame, Image *mask);

/* An empty array that owns the examples added to it. */
GPtrArray *examples_new(void);

/* From folders, and LabelMe files. Where the design has no classes or no frame size yet, it gets those of
 * the data. */
GPtrArray *examples_read(char *const *paths, SegmenterDesign *design, GError **error);

/* In the layout that examples_read() takes. */
[[nodiscard]] bool examples_write(const GPtrArray *examples, const SegmenterDesign *design,
                                  const char *folder, GError **error);
