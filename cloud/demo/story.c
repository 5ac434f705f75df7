#include "cloud/demo/story.h"

#include "cloud/demo/cameras.h"
#include "cloud/demo/cell.h"
#include "cloud/demo/narrator.h"
#include "common/base/files.h"
#include "common/sim/weld_sim.h"
#include "common/tasks/melt_pool/recording.h"

enum {
    TRAINING_WELDS = 12,
    NEW_WELDS = 24,
    CHECK_WELDS = 6,
    WELD_S = 6,
    FILMED_WELD_S = 4,
    MOST_PROVING_WELDS = 40,
    MOST_TRIGGER_WELDS = 30
};
enum { PRIOR, NEW };
enum { BEFORE, AFTER };

typedef struct {
    const StoryPlan *plan;
    Plant *plant;
    Cell *cell;
    char *training_folder;
    GPtrArray *welds[2][2]; /* [PRIOR or NEW][BEFORE or AFTER] */
    Score scores[2][2];
    json_t *job;
} Story;

static GPtrArray *simulate(const Story *story, const char *condition, uint64_t series, size_t count) {
    return weld_simulate_series(condition, 10 * (uint64_t)story->plan->seed + series, count,
                                story->plan->filmed ? FILMED_WELD_S : WELD_S);
}

static bool simulate_welds(Story *story, const Config *config, GError **error) {
    g_autoptr(GPtrArray) training = simulate(story, "nominal", 0, TRAINING_WELDS);
    for (size_t when = BEFORE; when <= AFTER; when++) {
        story->welds[PRIOR][when] = simulate(story, "nominal", 1 + when, CHECK_WELDS);
        story->welds[NEW][when] = simulate(story, "gap", 3 + when,
                                           story->plan->filmed && when == AFTER ? NEW_WELDS / 2 : NEW_WELDS);
    }
    story->training_folder = g_build_filename(story->plant->folder, "training", nullptr);
    return (!story->plan->filmed || cameras_set_up(story->plant, story->plan->seed, training, error)) &&
           recording_write_all(story->training_folder, &config->schema, training, error);
}

static bool read_welds(Story *story, const Config *config, GError **error) {
    const char *folders[] = {story->plan->prior_folder, story->plan->new_folder};
    const char *conditions[] = {"prior", "new"};
    for (size_t age = PRIOR; age <= NEW; age++) {
        GPtrArray *welds = recording_read((char *[]){(char *)folders[age], nullptr}, config,
                                          NEED_FEATURES | NEED_LABELS, error);
        if (!welds)
            return false;
        for (size_t i = 0; i < welds->len; i++)
            weld_set_condition(welds->pdata[i], conditions[age]);
        story->welds[age][BEFORE] = welds;
        story->welds[age][AFTER] = g_ptr_array_ref(welds);
    }
    story->training_folder = g_build_filename(story->plant->folder, "training", nullptr);
    return recording_write_all(story->training_folder, &config->schema, story->welds[PRIOR][BEFORE], error);
}

static bool set_up(Story *story, GError **error) {
    Plant *plant = story->plant;
    g_autoptr(Config) config = config_new();
    if (!(story->plan->prior_folder ? read_welds(story, config, error)
                                    : simulate_welds(story, config, error)))
        return false;
    narrate("Training the first model on %s welds, and starting the server with its PostgreSQL.",
            story->plan->prior_folder ? "the prior" : "simulated");
    g_autofree char *model = g_build_filename(plant->folder, "first.model", nullptr);
    g_autofree char *seed = g_strdup_printf("training.seed=%d", story->plan->seed);
    /* Welds pass far faster than in a factory, so the round is told to wait for all of them. */
    g_autofree char *least_welds =
        g_strdup_printf("learning.least_welds=%u", MIN(story->welds[NEW][BEFORE]->len, MOST_TRIGGER_WELDS));
    g_autoptr(Process) training = plant_process(plant, "weldloop", "training");
    process_add(training, "train", "melt-pool", story->training_folder, "-o", model, "--set", seed, nullptr);
    if ((story->plan->filmed && !cameras_equip_training(plant, story->training_folder, training, error)) ||
        !process_start(training, error) || !plant_start_server(plant, error) ||
        !process_start(plant->trainer, error) || !(story->cell = cell_new(plant, "cell-1", nullptr, error)))
        return false;
    if (story->plan->filmed)
        cameras_equip_cell(plant, story->cell);
    if (!cell_start(story->cell, error) ||
        !plant_command(plant, error, "group", "set", least_welds, "learning.accuracy_floor=0.95", nullptr) ||
        !plant_command(plant, error, "data", "import", story->training_folder, nullptr))
        return false;
    narrate("The server, the trainer and a cell's two agents are running.");
    return process_finish(training, error) &&
           plant_command(plant, error, "release", "publish", model, nullptr);
}

static bool measure(Story *story, size_t age, size_t when, const char *what, GError **error) {
    const GPtrArray *welds = story->welds[age][when];
    Score *score = &story->scores[age][when];
    if (!cell_weld_all(story->cell, welds, score, error))
        return false;
    if (score_frame_count(score) == 0)
        return FAIL(error, ERROR_INVALID, "the recordings are too short to give a verdict");
    narrate("%s: %.1f%% right over %u weld%s, with model %s (always the commonest state: %.1f%%).", what,
            100 * score_accuracy(score), welds->len, welds->len == 1 ? "" : "s", story->cell->model,
            100 * score_majority_accuracy(score));
    return true;
}

static bool tell_of_labels(Story *story, GError **error) {
    g_autoptr(json_t) last = cell_await_weld(story->cell, story->plant, error);
    g_autoptr(json_t) page = last ? plant_get(story->plant, error, "/v1/welds?cell=cell-1&limit=%u",
                                              MIN(story->welds[NEW][BEFORE]->len, MOST_TRIGGER_WELDS))
                                  : nullptr;
    Score live = {};
    for (size_t i = 0; i < json_array_size(json_object_get(page, "items")); i++) {
        int64_t id = json_get_integer(json_array_get(json_object_get(page, "items"), i), "id");
        g_autoptr(json_t) weld = plant_get(story->plant, error, "/v1/welds/%" PRId64, id);
        if (!weld)
            return false;
        Score score = score_from_json(json_object_get(json_object_get(weld, "summary"), "score"));
        score_add(&live, &score);
    }
    if (page)
        narrate("The seam's labels correct %.0f of %" PRIu64 " verdicts: %" PRIu64
                " missed collapses, %" PRIu64 " false alarms.",
                (1 - score_accuracy(&live)) * (double)score_frame_count(&live), score_frame_count(&live),
                live.collapses - score_warned_collapses(&live), live.false_alarms);
    return page != nullptr;
}

static bool learn(Story *story, GError **error) {
    if (score_balanced_accuracy(&story->scores[NEW][BEFORE]) > 0.94) {
        narrate("The model copes too well for a round to start by itself, so one is requested.");
        if (!plant_command(story->plant, error, "job", "start", nullptr))
            g_clear_error(error);
    }
    story->job =
        narrate_round(story->plant, "prune, balance, replay 1:2, fine-tune with two layers frozen", error);
    return story->job != nullptr;
}

static bool roll_out(Story *story, GError **error) {
    g_autofree char *old = g_strdup(story->cell->model);
    const GPtrArray *welds = story->welds[NEW][BEFORE];
    for (size_t i = 0; g_str_equal(old, story->cell->model); i++) {
        g_autoptr(json_t) weld = cell_weld(story->cell, welds->pdata[i % welds->len], nullptr, nullptr, error)
                                     ? cell_await_weld(story->cell, story->plant, error)
                                     : nullptr;
        g_autoptr(json_t) page = weld ? plant_get(story->plant, error, "/v1/rollouts") : nullptr;
        if (!page)
            return false;
        if (i == MOST_PROVING_WELDS || json_get_text(first_item(page), "ended_at"))
            return FAIL(error, ERROR_CONFLICT, "the rollout did not go through: %s",
                        json_get_text(first_item(page), "reason"));
    }
    narrate("It has proved itself there. Between two welds the predictor swaps from %s to %s.", old,
            story->cell->model);
    return true;
}

static bool has_all_records(const json_t *agent, const void *context) {
    return json_get_integer(agent, "stored_records") >= ((const CellAgent *)context)->records_sent;
}

static int64_t count_stored(const Story *story, const CellAgent *agent, GError **error) {
    g_autofree char *path = g_strdup_printf("/v1/agents/%" PRId64, agent->id);
    g_autoptr(json_t) row = plant_await(story->plant, path, has_all_records, agent, error);
    return row ? json_get_integer(row, "stored_records") : -1;
}

static json_t *sum_up(const Story *story, GError **error) {
    const Cell *cell = story->cell;
    int64_t frames = count_stored(story, &cell->predictor, error);
    int64_t labels = frames < 0 ? -1 : count_stored(story, &cell->labeler, error);
    if (labels < 0)
        return nullptr;
    /* A labeler with a camera makes its own records, so there is no count to hold them against. */
    int64_t stored = frames + (story->plan->filmed ? 0 : labels);
    int64_t sent = cell->predictor.records_sent + cell->labeler.records_sent;
    bool recorded = story->plan->prior_folder != nullptr;
    narrate(story->plan->filmed ? "%" PRId64 " frames of the pool sent, %" PRId64
                                  " stored as features. No image left the cell."
                                : "%" PRId64 " records sent, %" PRId64 " stored.",
            sent, stored);
    puts(recorded ? "\nThe last two passes were over welds that the model has learned from. For how it does "
                    "on frames that it has\n"
                    "not seen, go by the gate's figure for the new welds."
                  : "\nAll welds were simulated. Each pass was over fresh ones, which the running model had "
                    "not seen.");
    return json_pack(
        "{sf sf sf sf sI sI ss sb sf sf sO sO sf}", "new_before", score_accuracy(&story->scores[NEW][BEFORE]),
        "new_after", score_accuracy(&story->scores[NEW][AFTER]), "prior_before",
        score_accuracy(&story->scores[PRIOR][BEFORE]), "prior_after",
        score_accuracy(&story->scores[PRIOR][AFTER]), "records_sent", (json_int_t)sent, "records_stored",
        (json_int_t)stored, "data", recorded ? "recorded" : "simulated", "second_pass_seen", recorded,
        "new_majority", score_majority_accuracy(&story->scores[NEW][AFTER]), "prior_majority",
        score_majority_accuracy(&story->scores[PRIOR][AFTER]), "gate_new",
        json_object_get(json_object_get(story->job, "report"), "new"), "gate_prior",
        json_object_get(json_object_get(story->job, "report"), "prior"), "seconds", narrated_s());
}

json_t *story_tell(const StoryPlan *plan, GError **error) {
    g_autoptr(Plant) plant = plant_new(plan->programs, error);
    Story story = {plan, plant};
    bool told = plant && set_up(&story, error) &&
                measure(&story, PRIOR, BEFORE, "Production as usual", error) &&
                measure(&story, NEW, BEFORE, "The working condition changes", error) &&
                tell_of_labels(&story, error) && learn(&story, error) && roll_out(&story, error) &&
                measure(&story, NEW, AFTER, "The new condition again", error) &&
                measure(&story, PRIOR, AFTER, "The old condition again", error);
    json_t *figures = told ? sum_up(&story, error) : nullptr;
    g_clear_pointer(&story.cell, cell_free);
    for (size_t age = PRIOR; age <= NEW; age++)
        for (size_t when = BEFORE; when <= AFTER; when++)
            g_clear_pointer(&story.welds[age][when], g_ptr_array_unref);
    g_free(story.training_folder);
    json_decref(story.job);
    return figures;
}
