#include "cloud/learn/learner_table.h"

const Learner *const learners[] = {&melt_pool_learner, &field_learner, &history_learner, nullptr};
