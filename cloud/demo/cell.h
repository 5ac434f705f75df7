/* One cell of a Plant: both agents as real processes, and the cameras that feed their sockets. */
#pragma once

#include "cloud/demo/plant.h"
#include "common/sim/seam_camera.h"
#include "common/tasks/melt_pool/score.h"

typedef struct {
    Process *process;
    char *folder;
    char *socket_path;
    int64_t id;
    FILE *input; /* to its socket; NULL until the next weld connects */
    FILE *output;
    int64_t clock_error_us; /* of the device, for a test that has given it a wrong clock */
    int64_t records_sent;
} CellAgent;

typedef struct {
    char *name;
    Config *config;
    CellAgent predictor;
    CellAgent labeler;
    SeamCamera camera; /* flawless, unless changed */
    bool filmed;       /* its agents get images, not features and states */
    size_t welds;
    int64_t arc_on_us;
    char model[16]; /* the start of its hash, from the latest verdict */
} Cell;

/* Enrols both agents, ready to be started. `group` may be NULL. */
Cell *cell_new(const Plant *plant, const char *name, const char *group, GError **error);
void cell_free(Cell *cell);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Cell, cell_free)

/* Before it starts: gives it cameras. The predictor's model must have a segmenter. */
void cell_film(Cell *cell, const char *seam_segmenter);

/* Starts those of its agents that are not running. */
[[nodiscard]] bool cell_start(Cell *cell, GError **error);

/* Returns the status as waitpid() gives it. */
int cell_agent_stop(CellAgent *agent, int signal_number);

/* Plays a weld at full speed, and adds the agent's own verdicts to `score`, which may be NULL. `seen` is what
 * the seam camera reports, frame by frame; NULL gives the weld's true labels. */
[[nodiscard]] bool cell_weld(Cell *cell, const Weld *weld, const int8_t *seen, Score *score, GError **error);
[[nodiscard]] bool cell_weld_all(Cell *cell, const GPtrArray *welds, Score *score, GError **error);

/* The same step by step, for a controller that acts on the verdicts. */
[[nodiscard]] bool cell_start_weld(Cell *cell, GError **error);
void cell_send_frame(Cell *cell, const Weld *weld, size_t index);
[[nodiscard]] bool cell_read_verdict(Cell *cell, Verdict *verdict, GError **error);
[[nodiscard]] bool cell_end_weld(Cell *cell, const Weld *weld, const int8_t *seen, GError **error);

/* Connects a camera that starts with this line, unless one is connected. A weld does so by itself. */
[[nodiscard]] bool cell_connect(CellAgent *agent, const char *header, GError **error);

/* Waits until the trainer has dealt with the cell's latest weld and its labels. Returns that weld. */
json_t *cell_await_weld(const Cell *cell, const Plant *plant, GError **error);
