#include "common/tasks/task.h"

#include "common/tasks/field/model_file.h"
#include "common/tasks/field/records.h"
#include "common/tasks/history/model_file.h"
#include "common/tasks/melt_pool/corrections.h"
#include "common/tasks/melt_pool/model_file.h"
#include "common/tasks/melt_pool/records.h"
#include "common/tasks/melt_pool/saddle_file.h"
#include "common/tasks/vision/segmenter_file.h"

const Task tasks[] = {
    {MELT_POOL_TASK, model_check_bundle, PREDICTOR_ROLE, LABELER_ROLE, corrections_check, config_check_job},
    {SADDLE_TASK, saddle_check_bundle},
    {SEGMENTER_TASK, segmenter_check_bundle},
    {FIELD_TASK, field_model_check_bundle, THERMAL_ROLE, .check_job = field_config_check_job},
    {HISTORY_TASK, history_model_check_bundle, THERMAL_ROLE, .check_job = history_config_check_job},
    {},
};
