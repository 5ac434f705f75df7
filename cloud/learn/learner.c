#include "cloud/learn/learner.h"

const Learner *learner_find(const char *task, GError **error) {
    for (const Learner *const *learner = learners; *learner; learner++)
        if (g_strcmp0((*learner)->task, task) == 0)
            return *learner;
    return FAIL_NULL(error, ERROR_INVALID, "this trainer cannot learn the task \"%s\"", task);
}

json_t *assess_measured(const float *values, size_t count, json_t *summary, const Tally *tally,
                        const Tally *shadow) {
    const Hex fingerprint = digest_hex(values, count * sizeof *values);
    return json_pack("{ss si ss so so so}", "status", "corrected", "severity", 0, "fingerprint",
                     fingerprint.text, "summary", summary, "tally", tally_to_json(tally), "shadow_tally",
                     tally_to_json(shadow));
}
