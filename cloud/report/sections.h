/* The report's sections. Each appends itself to the page. */
#pragma once

#include "cloud/report/importance.h"
#include "cloud/report/page.h"

/* tables.c */
void put_headline(GString *page, const Score *total);
void put_states(GString *page, const Score *total, const Schema *schema);
void put_conditions(GString *page, const GPtrArray *welds, const Score *scores);

/* timeline.c: `scores` has one for each weld. */
void put_timelines(GString *page, const Subject *subject, const GPtrArray *welds, const Score *scores);

/* bars.c */
void put_lead_times(GString *page, const Score *total);
void put_importance(GString *page, const Importances *importances, const Schema *schema);

/* maps.c */
void put_maps(GString *page, const Subject *subject, const GPtrArray *welds, Random *random);
