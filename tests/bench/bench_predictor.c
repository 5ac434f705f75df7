/* The 4x64 predictor against its peers, with the same weights and rows. Our times run from the raw frame or
 * file, and so include the features; the peers' cover the network alone. `live`, `batch` or `memory` runs one
 * part. */
#include "common/tasks/melt_pool/model_file.h"
#include "common/tasks/melt_pool/predictor.h"
#include "common/tasks/melt_pool/recording.h"
#include "tests/support/fleet.h"
#include "tests/support/peer.h"
#include "tests/support/timing.h"

#include <math.h>

enum { FRAMES = 1000, CLASSES = 3, TURNS = 20, PACED_FRAMES = 25, PERIOD_US = 10000 };
enum { BATCH_FRAMES = 1000000, BATCH_TURNS = 2, CHECKED_EVERY = 100 };

static json_t *report;

static Peer start_peer(const char *script, const Model *model, const Weld *weld) {
    const size_t width = features_width(model->config);
    const Inputs inputs = config_inputs(model->config);
    g_autoptr(Tensors) tensors = tensors_new();
    float *rows = tensors_add(tensors, "rows", SHAPE(weld->frame_count, width))->data;
    Features features = features_start(model->config, &model->scaling);
    for (size_t frame = 0; frame < weld->frame_count; frame++) {
        float values[MAX_FEATURES];
        for (size_t i = 0; i < inputs.count; i++)
            values[i] = weld_frame(weld, frame).features[inputs.features[i]];
        features_step(&features, values, rows + frame * width);
    }
    return peer_start(script, model->weights, tensors);
}

static double largest_difference(const Peer *peer, Predictor *predictor, const Weld *weld, size_t window) {
    g_autoptr(GArray) theirs = g_array_new(FALSE, FALSE, sizeof(float));
    g_autofree Verdict *ours = g_new(Verdict, FRAMES);
    for (size_t i = 0; i < FRAMES; i++) {
        Frame frame = weld_frame(weld, i);
        ours[i] = *predictor_push(predictor, &frame);
    }
    peer_read(peer, theirs);
    assert_int_equal(theirs->len, (FRAMES + 1 - window) * CLASSES);
    double largest = 0;
    for (size_t i = 0; i < theirs->len; i++) {
        float probability = ours[window - 1 + i / CLASSES].probabilities[i % CLASSES];
        assert_all_near(&probability, &g_array_index(theirs, float, i), 1, 1e-4);
        largest = fmax(largest, fabsf(probability - g_array_index(theirs, float, i)));
    }
    return largest;
}

typedef struct {
    double peer_us;
    double verdict_us;
    double whole_us;
} Medians;

static Medians race(const Peer *peer, Predictor *predictor, const Weld *weld, size_t count, int pause_us) {
    g_autoptr(GArray) theirs = g_array_new(FALSE, FALSE, sizeof(float));
    g_autoptr(GArray) verdicts = g_array_new(FALSE, FALSE, sizeof(float));
    g_autoptr(GArray) wholes = g_array_new(FALSE, FALSE, sizeof(float));
    static int64_t frames = FRAMES;
    for (size_t turn = 0; turn < TURNS; turn++) {
        peer_ask(peer, "%zu %d", count, pause_us);
        peer_read(peer, theirs);
        for (size_t i = 0; i < count; i++, frames++) {
            Frame frame = weld_frame(weld, frames % FRAMES);
            frame.time_us = frames * PERIOD_US;
            if (pause_us)
                g_usleep(pause_us);
            double start_us = now_us();
            int state = predictor_push(predictor, &frame)->state;
            float verdict_us = (float)(now_us() - start_us);
            predictor_prepare(predictor);
            float whole_us = (float)(now_us() - start_us);
            assert_int_not_equal(state, STATE_NONE);
            g_array_append_val(verdicts, verdict_us);
            g_array_append_val(wholes, whole_us);
        }
    }
    return (Medians){median(theirs), median(verdicts), median(wholes)};
}

/* Simulated frames without their dropouts, so that both sides see the same windows. */
static Weld *unbroken_weld(size_t frames) {
    g_autoptr(GPtrArray) welds = weld_simulate_series("nominal", 1, 8 + frames / 300, 6);
    Weld *weld = weld_new("bench", "nominal", ((const Weld *)welds->pdata[0])->feature_count);
    for (size_t w = 0; w < welds->len; w++)
        for (size_t i = 0; i < ((const Weld *)welds->pdata[w])->frame_count && weld->frame_count < frames;
             i++) {
            Frame frame = weld_frame(welds->pdata[w], i);
            float sum = 0;
            for (size_t feature = 0; feature < weld->feature_count; feature++)
                sum += frame.features[feature];
            frame.time_us = (int64_t)weld->frame_count * PERIOD_US;
            if (isfinite(sum))
                weld_append(weld, &frame, STATE_NONE);
        }
    return weld;
}

/* One thread each, in turns on one core. */
static void race_live(const Model *model) {
    g_autoptr(Weld) weld = unbroken_weld(FRAMES);
    g_autoptr(Predictor) predictor = predictor_new(model, &model->config->alarm);
    Peer peer = start_peer("peer_predictor.py", model, weld);
    double difference = largest_difference(&peer, predictor, weld, model->config->window_frames);
    Medians busy = race(&peer, predictor, weld, FRAMES, 0);
    Medians paced = race(&peer, predictor, weld, PACED_FRAMES, PERIOD_US);
    peer_stop(&peer);

    printf("median microseconds  ONNX Runtime  to our verdict  our whole frame\n");
    printf("back to back         %12.1f  %14.1f  %15.1f\n", busy.peer_us, busy.verdict_us, busy.whole_us);
    printf("paced at 100 Hz      %12.1f  %14.1f  %15.1f\n", paced.peer_us, paced.verdict_us, paced.whole_us);
    json_object_update_new(
        report, json_pack("{sf sf sf sf sf sf sf}", "verdict_ratio", busy.peer_us / busy.verdict_us,
                          "cpu_ratio", busy.peer_us / busy.whole_us, "paced_ratio",
                          paced.peer_us / paced.verdict_us, "peer_us", busy.peer_us, "verdict_us",
                          busy.verdict_us, "frame_us", busy.whole_us, "largest_difference", difference));
}

static void check_rows(const char *output, const GArray *theirs, size_t windows) {
    g_auto(GStrv) lines = g_strsplit_set(output, "\n", -1);
    assert_int_equal(g_strv_length(lines), 1 + windows + 1);
    assert_int_equal(theirs->len, (windows + CHECKED_EVERY - 1) / CHECKED_EVERY * CLASSES);
    for (size_t i = 0; i < theirs->len; i++) {
        g_auto(GStrv) cells = g_strsplit(lines[1 + i / CLASSES * CHECKED_EVERY], ",", -1);
        float probability = strtof(cells[2 + i % CLASSES], nullptr);
        assert_all_near(&probability, &g_array_index(theirs, float, i), 1, 1e-4);
    }
}

/* On two cores, in turns. */
static void race_batch(const Model *model) {
    g_autoptr(Weld) weld = unbroken_weld(BATCH_FRAMES);
    assert_int_equal(weld->frame_count, BATCH_FRAMES);
    assert_succeeds(recording_write(scratch("long.csv"), &model->config->schema, weld, &error));
    assert_succeeds(model_write_file(model, scratch("bench.model"), &error));
    g_autoptr(GArray) trials_us = g_array_new(FALSE, FALSE, sizeof(float));
    g_autoptr(GArray) seconds = g_array_new(FALSE, FALSE, sizeof(float));
    Peer peer = start_peer("peer_batch.py", model, weld);
    peer_read(&peer, trials_us);
    double ours_s = INFINITY, theirs_s = INFINITY;
    for (size_t turn = 0; turn < BATCH_TURNS; turn++) {
        g_autoptr(GArray) theirs = g_array_new(FALSE, FALSE, sizeof(float));
        peer_ask(&peer, "run");
        peer_read(&peer, seconds);
        peer_read(&peer, theirs);
        theirs_s = fmin(theirs_s, g_array_index(seconds, float, turn));
        double start_us = now_us();
        const char *output =
            run_successfully("weldloop", "predict", "--model", scratch("bench.model"), scratch("long.csv"));
        ours_s = fmin(ours_s, (now_us() - start_us) / 1e6);
        check_rows(output, theirs, BATCH_FRAMES + 1 - model->config->window_frames);
    }
    peer_stop(&peer);
    printf("at their best, a window takes PyTorch %.1f µs and ONNX Runtime %.1f µs\n",
           g_array_index(trials_us, float, 0), g_array_index(trials_us, float, 1));
    printf("a million frames take weldloop predict %.1f s, and the faster of those %.1f s\n", ours_s,
           theirs_s);
    json_object_update_new(report, json_pack("{sf sf}", "batch_ratio", theirs_s / ours_s, "batch_s", ours_s));
}

static double status_mb(const Process *process, const char *field) {
    g_autofree char *status = nullptr;
    assert_succeeds(g_file_get_contents(format("/proc/%d/status", process->pid), &status, nullptr, &error));
    return strtod(strstr(status, field) + strlen(field), nullptr) / 1024;
}

/* The most that an enrolled agent has held, after ten minutes of welds and with a second model beside its
 * first. */
static void measure_agent(const Model *model) {
    plant_up(nullptr);
    weldloop("group", "set", "learning.start=on-request");
    publish(model, nullptr);
    Cell *cell = started_cell("measured", nullptr);
    weld_some(cell, "nominal", 2, 10);
    g_autoptr(Model) next = model_copy(model);
    json_object_set_new(next->lineage, "variant", json_true());
    publish(next, nullptr);
    for (uint64_t seed = 3; cell->predictor.records_sent < 60000; seed++) {
        weld_some(cell, "nominal", seed, 5);
        await_value(agent_path(&cell->predictor), "stored_records",
                    format("%" PRId64, cell->predictor.records_sent));
    }
    json_object_update_new(report,
                           json_pack("{sf sf}", "edge_rss_mb", status_mb(cell->predictor.process, "VmHWM:"),
                                     "edge_own_mb", status_mb(cell->predictor.process, "RssAnon:")));
    plant_down(nullptr);
}

int main(int argc, char **argv) {
    const char *part = argc > 1 ? argv[1] : nullptr;
    g_autoptr(Config) config = config_new();
    g_autoptr(Model) model = untrained_model(config);
    /* As large as trained weights, so that the outputs vary and the comparison means something. */
    for (size_t t = 0; t < tensors_count(model->weights); t++)
        for (size_t i = 0; i < shape_count(tensors_at(model->weights, t)->shape); i++)
            tensors_at(model->weights, t)->data[i] *= 3;
    report = json_pack("{ss}", "kernels", kernels_chosen()->name);
    if (!part || g_str_equal(part, "memory"))
        measure_agent(model);
    if (!part || g_str_equal(part, "batch"))
        race_batch(model);
    stay_on_this_core();
    if (!part || g_str_equal(part, "live"))
        race_live(model);
    json_print(report);
    return 0;
}
