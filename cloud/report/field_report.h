/* The page of `weldloop eval --report` for a field model. It needs no script, and nothing beside it. */
#pragma once

#include "common/tasks/field/evaluation.h"

typedef struct {
    const FieldModel *model;
    const char *model_name;
    const FieldEvaluation *evaluations; /* one of each ForecastKind */
    size_t steps;                       /* that they were rolled on for */
    FieldSequence layer;                /* the one to show, longer than a window */
    const char *layer_name;
} FieldReport;

char *field_report_html(const FieldReport *report);
