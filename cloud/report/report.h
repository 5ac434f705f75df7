/* A model's evaluation as one HTML page, which has no scripts and loads nothing. */
#pragma once

#include "cloud/report/subject.h"

/* `scores` has one for each weld, and at least one frame among them. The same inputs give the same page.
 * Its size is bounded, and so is the sample that its costly analyses run on. */
char *report_html(const Subject *subject, const char *model_name, const GPtrArray *welds,
                  const Score *scores);
