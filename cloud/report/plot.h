/* A chart of lines, with its axes and its legend. */
#pragma once

#include "cloud/report/page.h"

/* It breaks at a value that is not finite. Without `x`, point i lies at first_x + i * x_step. */
typedef struct {
    const char *name; /* NULL leaves it out of the legend */
    size_t colour;    /* an index into a palette that colour-blind readers can tell apart */
    bool dashed;
    size_t count;
    const double *y;
    const double *x;
    double first_x;
    double x_step;
} PlotLine;

typedef struct {
    const char *x_title;
    const char *y_title;
    bool logarithmic; /* the y axis */
    bool wide;        /* for a section of the page's full width; else for one of a pair */
} Plot;

void put_plot(GString *page, const Plot *plot, const PlotLine *lines, size_t count);

/* A section with the training loss that a model's lineage holds, as "losses" over "steps". */
void put_loss_curve(GString *page, const json_t *lineage);
