/* What the report's sections share: text, numbers, colours and the frame of a chart. */
#pragma once

#include "common/tasks/melt_pool/config.h"

/* Appends markup. Every argument is escaped, so users' text is safe in elements and in attributes. */
void put(GString *page, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Short text by value, for use as an argument. NaN becomes a dash. */
typedef struct {
    char text[32];
} Figure;

Figure percent(double fraction);
Figure decimal(double value, int places);
Figure grouped(uint64_t count);
Figure duration(double seconds);

/* From blue through amber to dark red. They differ in lightness too, so colour-blind readers and a
 * monochrome printer tell them apart. */
Figure state_colour(size_t state, size_t classes);

/* The least of 1, 2 and 5 times a power of ten that covers `span` in at most `most_steps`. */
double round_step(double span, double most_steps);

/* Everything up to the body's content, and everything after it. */
void page_begin(GString *page, const char *title);
void page_end(GString *page);

/* A section with its heading, and a line on how to read it. */
void section_begin(GString *page, const char *heading, const char *format, ...) G_GNUC_PRINTF(3, 4);
void section_end(GString *page);

/* The caller closes the <svg>. `label` is for screen readers. */
void chart_begin(GString *page, double width, double height, const char *label);

/* One entry of a legend. `mark` is a CSS class, or "" for a plain square. */
void put_key(GString *page, const char *mark, const char *colour, const char *text);
