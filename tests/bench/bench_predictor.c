/* The 4x64 predictor against ONNX Runtime: the same weights and rows, one thread each, in turns on one core.
 * Our times run from the raw frame, and so include the features; the peer's cover the network alone. */
#include "common/tasks/melt_pool/predictor.h"
#include "tests/support/fixtures.h"
#include "tests/support/peer.h"
#include "tests/support/testing.h"

#include <math.h>

enum { FRAMES = 1000, CLASSES = 3, TURNS = 20, PACED_FRAMES = 25, PERIOD_US = 10000 };

static Peer start_peer(const Model *model, const Weld *weld) {
    const size_t width = features_width(model->config);
    const Inputs inputs = config_inputs(model->config);
    g_autoptr(Tensors) tensors = tensors_new();
    float *rows = tensors_add(tensors, "rows", SHAPE(FRAMES, width))->data;
    Features features = features_start(model->config, &model->scaling);
    for (size_t frame = 0; frame < FRAMES; frame++) {
        float values[MAX_FEATURES];
        for (size_t i = 0; i < inputs.count; i++)
            values[i] = weld_frame(weld, frame).features[inputs.features[i]];
        features_step(&features, values, rows + frame * width);
    }
    return peer_start("peer_predictor.py", model->weights, tensors);
}

static double largest_difference(const Peer *peer, Predictor *predictor, const Weld *weld, size_t window) {
    g_autoptr(GArray) theirs = g_array_new(FALSE, FALSE, sizeof(float));
    g_autofree Verdict *ours = predictor_run(predictor, weld);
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
        fprintf(peer->requests, "%zu %d\n", count, pause_us);
        fflush(peer->requests);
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
static Weld *unbroken_weld(void) {
    g_autoptr(GPtrArray) welds = weld_simulate_series("nominal", 1, 8, 6);
    Weld *weld = weld_new("bench", "nominal", ((const Weld *)welds->pdata[0])->feature_count);
    for (size_t w = 0; w < welds->len; w++)
        for (size_t i = 0; i < ((const Weld *)welds->pdata[w])->frame_count && weld->frame_count < FRAMES;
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

int main(void) {
    stay_on_this_core();
    g_autoptr(Config) config = config_new();
    g_autoptr(Model) model = untrained_model(config);
    /* As large as trained weights, so that the outputs vary and the comparison means something. */
    for (size_t t = 0; t < tensors_count(model->weights); t++)
        for (size_t i = 0; i < shape_count(tensors_at(model->weights, t)->shape); i++)
            tensors_at(model->weights, t)->data[i] *= 3;
    g_autoptr(Weld) weld = unbroken_weld();
    g_autoptr(Predictor) predictor = predictor_new(model, &config->alarm);
    Peer peer = start_peer(model, weld);
    double difference = largest_difference(&peer, predictor, weld, config->window_frames);
    Medians busy = race(&peer, predictor, weld, FRAMES, 0);
    Medians paced = race(&peer, predictor, weld, PACED_FRAMES, PERIOD_US);
    peer_stop(&peer);

    printf("median microseconds  ONNX Runtime  to our verdict  our whole frame\n");
    printf("back to back         %12.1f  %14.1f  %15.1f\n", busy.peer_us, busy.verdict_us, busy.whole_us);
    printf("paced at 100 Hz      %12.1f  %14.1f  %15.1f\n", paced.peer_us, paced.verdict_us, paced.whole_us);
    g_autoptr(json_t) report =
        json_pack("{sf sf sf sf sf sf sf ss}", "verdict_ratio", busy.peer_us / busy.verdict_us, "cpu_ratio",
                  busy.peer_us / busy.whole_us, "paced_ratio", paced.peer_us / paced.verdict_us, "peer_us",
                  busy.peer_us, "verdict_us", busy.verdict_us, "frame_us", busy.whole_us,
                  "largest_difference", difference, "kernels", kernels_chosen()->name);
    json_print(report);
    return 0;
}
