/* Feeds an agent with lines of text, or with frames: from recordings, a socket, MQTT or standard input. */
#pragma once

#include "edge/melt_pool/feed.h"
#include "edge/melt_pool/ports.h"

/* Where input comes from, and what it leaves unsaid. */
extern const GOptionEntry input_options[];

/* The rest is for after those options have been parsed. `recordings` are the command's operands, if any. */
[[nodiscard]] bool input_check_options(char **recordings, GError **error);

/* After that, for a camera that need not run at the schema's rate: frames without times need --rate-hz. */
[[nodiscard]] bool input_assume_no_rate(GError **error);

/* Whether the input can be made to wait, as a file or a pipe can. */
bool input_can_wait(void);

/* Runs until the input ends or a stop is requested. A bad row ends a recording with an error; in live
 * input it is logged and missed, as a bad image is anywhere. */
[[nodiscard]] bool input_run(char **recordings, const FeedPlan *plan, RowNeeds needs, Ports *ports,
                             GError **error);
