/* The smallest model of each task, untrained, and data that fits. What is not owned is made once and kept. */
#pragma once

#include "common/tasks/history/model.h"
#include "common/tasks/melt_pool/model.h"
#include "common/tasks/vision/segmenter.h"

/* Two that the segmenter measures, and one from X-rays. */
#define TINY_FEATURES "pool_length,inlet_area,xray"
enum { TINY_SIDE = 16 };

Segmenter *tiny_segmenter(void);
const HistoryModel *tiny_history_model(void);

/* With the segmenter and a saddle model inside. */
const Model *tiny_model(void);

GBytes *tiny_model_file(const char *task);

/* The caller owns these: a frame for the segmenter, a predictor's whole run, and an upload of it. */
GBytes *tiny_frame_png(void);
GBytes *tiny_chunk(uint64_t run);
GBytes *tiny_batch(uint64_t run);
