/* A segmenter's evaluation as one HTML page, with its masks drawn over the frames. */
#pragma once

#include "cloud/report/page.h"
#include "common/tasks/vision/accuracy.h"

typedef struct {
    Eye *eye;
    const GPtrArray *examples;
    const double *ious; /* of each example */
    MaskScore score;
    MaskScore fixed; /* the baseline's */
} SegmenterTrial;

char *segmenter_report_html(const SegmenterTrial *trial, const char *model_name);
