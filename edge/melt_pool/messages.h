/* The payloads of MQTT's topics, which docs/plant.md describes. */
#pragma once

#include "common/base/json.h"
#include "edge/melt_pool/panel.h"

/* `schema` may be NULL for an invalid verdict. */
json_t *message_verdict(const Reading *reading, const Schema *schema);

/* Takes `faults`, as health_faults() gives them. */
json_t *message_status(const PanelView *view, json_t *faults);

/* The last will, and the farewell. */
json_t *message_offline(void);

/* Input as lines for a Source: text stays as it is, and a JSON object becomes a row under a header. */
void message_to_lines(const char *payload, size_t length, GString *header, GString *lines);

/* An agent that restarts has missed a header, and would take the columns in the schema's order. So a sender
 * that has used one must repeat it: true for rows of text without one, once `*headed` has been set here. */
bool message_lacks_header(const char *payload, size_t length, bool *headed);
