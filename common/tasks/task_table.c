#include "common/tasks/task.h"

#include "common/tasks/melt_pool/corrections.h"
#include "common/tasks/melt_pool/model_file.h"
#include "common/tasks/melt_pool/records.h"
#include "common/tasks/saddle/saddle_file.h"

const Task tasks[] = {
    {MELT_POOL_TASK, model_check_bundle, PREDICTOR_ROLE, LABELER_ROLE, corrections_check, config_check_job},
    {SADDLE_TASK, saddle_check_bundle},
    {0},
};
