#include "cloud/study/study.h"
#include "cloud/study/figures.h"
#include "cloud/trainer/commands.h"
#include "common/tasks/melt_pool/config_options.h"
#include "common/tasks/melt_pool/recording.h"

enum { MOST_SEEDS = 100 };

static char **prior_paths;
static char **new_paths;
static char *values;
static int folds = 3;
static int seeds = 1;
static gboolean as_json;

static const GOptionEntry options[] = {
    {"prior", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &prior_paths,
     "Welds that the model knows before fine-tuning", "FILE|DIR"},
    {"new", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &new_paths, "Welds to fine-tune it on", "FILE|DIR"},
    {"values", 0, 0, G_OPTION_ARG_STRING, &values, "The values to compare, in place of the study's own",
     "A,B,..."},
    {"folds", 0, 0, G_OPTION_ARG_INT, &folds, "How many groups of welds are held out in turn (3)", "N"},
    {"seeds", 0, 0, G_OPTION_ARG_INT, &seeds, "How often each model is trained (1)", "N"},
    {"json", 0, 0, G_OPTION_ARG_NONE, &as_json, "Report as one line of JSON", nullptr},
    {},
};

static char *describe(void) {
    GString *text =
        g_string_new("Trains variants of the predictor, and scores each on welds that it has not seen.\n");
    for (const Study *study = studies; study->name; study++)
        g_string_append_printf(text, "\n  %-19s %s%s", study->name, study->summary,
                               study->kind == STUDY_TRANSFER ? " (*)" : "");
    g_string_append(text, "\n\n(*) These take --prior and --new in place of FILE|DIR.");
    return g_string_free(text, FALSE);
}

static bool check_usage(const Study *study, char **paths, GError **error) {
    if (study->kind == STUDY_TRANSFER && (!prior_paths || !new_paths || *paths))
        return FAIL_USAGE(error,
                          "%s takes each of its files and folders after --prior or --new, and needs both",
                          study->name);
    if (study->kind != STUDY_TRANSFER && (prior_paths || new_paths || !*paths))
        return FAIL_USAGE(error, "%s takes FILE|DIR..., and no --prior or --new", study->name);
    if (folds < 2)
        return FAIL_USAGE(error, "--folds must be at least 2");
    return (seeds >= 1 && seeds <= MOST_SEEDS) ||
           FAIL_USAGE(error, "--seeds must be from 1 to %d", MOST_SEEDS);
}

static json_t *run(const Study *study, const GPtrArray *variants, char **paths, GError **error) {
    const RowNeeds needs = NEED_FEATURES | NEED_LABELS;
    g_autoptr(Config) config = study_reading_config(variants);
    g_autoptr(GPtrArray) welds = recording_read(new_paths ? new_paths : paths, config, needs, error);
    if (!welds)
        return nullptr;
    g_autoptr(GPtrArray) prior =
        prior_paths ? recording_read(prior_paths, config, needs, error) : weld_array_new();
    if (!prior)
        return nullptr;
    ProgressLine line = {};
    Progress progress = progress_on(&line);
    json_t *result = study_run(&(StudyPlan){study, variants, welds, prior, folds, seeds, &progress}, error);
    progress_end(&line);
    return result;
}

bool study_command(int argc, char **argv, GError **error) {
    g_autofree char *description = describe();
    Usage usage = {"NAME FILE|DIR...", description, options, settings_options, 1, -1};
    char **operands = command_parse(&usage, argc, argv, error);
    const Study *study = operands ? study_find(operands[0], error) : nullptr;
    if (!study || !check_usage(study, operands + 1, error))
        return false;
    g_autoptr(Config) config = config_from_options(nullptr, error);
    g_autoptr(GPtrArray) variants = config ? study_variants(study, config, values, error) : nullptr;
    g_autoptr(json_t) result = variants ? run(study, variants, operands + 1, error) : nullptr;
    if (!result)
        return false;
    if (as_json) {
        json_print(result);
        return true;
    }
    g_autofree char *table = figures_table(result);
    fputs(table, stdout);
    return true;
}
