/* The page that `weldloop eval --report` writes for a history model. */
#pragma once

#include "common/tasks/history/score.h"

char *history_report_html(const HistoryModel *model, const char *model_name, const GPtrArray *tracks,
                          const HistoryEvaluation *scores);
