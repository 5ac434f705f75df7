#include "cloud/learn/history_curve.h"

#include "cloud/learn/history_baselines.h"
#include "cloud/learn/history_train.h"

enum { MOST_SIZES = 8 };

const char *const history_method_names[] = {"APIDL", "its equation alone", "dense net", "LSTM"};

bool history_compare(const HistoryConfig *config, const GPtrArray *training, const GPtrArray *held_out,
                     HistoryScore scores[HISTORY_METHODS], GError **error) {
    g_autoptr(HistoryModel) model = history_train(config, training, nullptr, error);
    g_autoptr(HistoryModel) equation = model ? history_model_new(model->config, nullptr, error) : nullptr;
    if (!equation)
        return false;
    history_score_model(&scores[BY_APIDL], model, held_out);
    history_score_model(&scores[BY_EQUATION], equation, held_out);
    return history_baseline_try(&history_dense_net, model->config, training, held_out, &scores[BY_DENSE_NET],
                                error) &&
           history_baseline_try(&history_lstm, model->config, training, held_out, &scores[BY_LSTM], error);
}

json_t *history_learning_curve(const HistoryConfig *config, const GPtrArray *tracks, const Progress *progress,
                               GError **error) {
    if (tracks->len < 3)
        return FAIL_NULL(error, ERROR_INVALID, "a learning curve needs three tracks or more");
    const size_t available = tracks->len - MAX(1, tracks->len / 5);
    const size_t sizes = MIN(available, MOST_SIZES);
    g_autoptr(GPtrArray) held_out = tracks_part(tracks, available, tracks->len);
    g_autoptr(json_t) curve = json_pack("{s[] s{}}", "tracks", "mape");
    json_t *errors = json_object_get(curve, "mape");
    for (HistoryMethod method = 0; method < HISTORY_METHODS; method++)
        json_object_set_new(errors, history_method_names[method], json_array());
    for (size_t size = 0; size < sizes; size++) {
        g_autoptr(GPtrArray) training = tracks_part(tracks, 0, 1 + size * (available - 1) / (sizes - 1));
        HistoryScore scores[HISTORY_METHODS] = {};
        if (!progress_report(progress, "learning curve", (double)size / (double)sizes, error) ||
            !history_compare(config, training, held_out, scores, error))
            return nullptr;
        json_array_append_new(json_object_get(curve, "tracks"), json_integer(training->len));
        for (HistoryMethod method = 0; method < HISTORY_METHODS; method++)
            json_array_append_new(json_object_get(errors, history_method_names[method]),
                                  json_number(history_mape(&scores[method])));
    }
    return g_steal_pointer(&curve);
}
