#include "cloud/report/subject.h"

void subject_meet(const Subject *subject, const Weld *weld) {
    if (!subject->whole_file)
        return;
    g_autoptr(GPtrArray) alone = g_ptr_array_new();
    g_ptr_array_add(alone, (Weld *)weld);
    subject->model->scaling = scaling_fit(subject->model->config, alone);
}

Verdict *subject_run(const Subject *subject, const Weld *weld) {
    subject_meet(subject, weld);
    return predictor_run(subject->predictor, weld);
}

Score subject_score(const Subject *subject, const Weld *weld) {
    g_autofree Verdict *verdicts = subject_run(subject, weld);
    Score score = {};
    score_add_weld(&score, subject->model->config, weld, verdicts);
    return score;
}
