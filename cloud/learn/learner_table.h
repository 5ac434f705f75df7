/* The learners of this release. */
#pragma once

#include "cloud/learn/learner.h"

extern const Learner melt_pool_learner;
extern const Learner field_learner;
extern const Learner history_learner;
