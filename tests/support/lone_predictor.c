#include "tests/support/lone_predictor.h"

#include "common/tasks/melt_pool/model_file.h"

const char *patient_model(void) {
    const char *path = scratch("patient.model");
    if (g_file_test(path, G_FILE_TEST_EXISTS))
        return path;
    g_autoptr(Config) config = small_config();
    config->longest_gap_ms = 400;
    config->alarm.raise_ms = 10;
    g_autoptr(Model) model = untrained_model(config);
    assert_succeeds(model_write_file(model, path, &error));
    return path;
}

Process *predictor_with(const char *const *arguments) {
    static int count;
    Process *agent = process_new(scratch(format("predictor-%d.log", ++count)), program_path("weldloop-edge"),
                                 "predictor", "--model", patient_model(), "--threshold", "0.01", nullptr);
    for (; *arguments; arguments++)
        process_add(agent, *arguments, nullptr);
    assert_succeeds(process_start(kept_process(agent), &error));
    return agent;
}

const char *columns(const char *csv, const char *list) {
    return run_successfully("cut", "-d,", "-f", list, scratch_file("cut.csv", csv));
}
