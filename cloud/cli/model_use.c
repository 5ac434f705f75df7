#include "cloud/cli/model_use.h"

#include "cloud/cli/output.h"
#include "common/base/files.h"
#include "common/base/options.h"

static char *model_path;
static gboolean as_json;
static char *page_path;

static const GOptionEntry model_options[] = {
    {"model", 'm', 0, G_OPTION_ARG_FILENAME, &model_path,
     "The model file. With it, --help shows its task's options", "MODEL"},
    {},
};

static const GOptionEntry eval_options[] = {
    {"json", 0, 0, G_OPTION_ARG_NONE, &as_json, "Report as one line of JSON", nullptr},
    {"report", 0, 0, G_OPTION_ARG_FILENAME, &page_path, "Also write a page with charts", "FILE.html"},
    {},
};

char *model_use_peek(char **argv) {
    options_peek(model_options, argv, nullptr);
    return g_steal_pointer(&model_path);
}

static char **parse(Usage usage, const GOptionEntry *more, int argc, char **argv, ModelUse *use,
                    GError **error) {
    usage.more_options[0] = model_options;
    usage.more_options[1] = more;
    char **operands = command_parse(&usage, argc, argv, error);
    *use = (ModelUse){model_path, as_json, page_path};
    bool ready = operands && (model_path || FAIL_USAGE(error, "name the model with --model")) &&
                 output_check(page_path, ".html", error);
    return ready ? operands : nullptr;
}

char **predict_parse(const Usage *own, int argc, char **argv, ModelUse *use, GError **error) {
    return parse(*own, nullptr, argc, argv, use, error);
}

char **eval_parse(const Usage *own, int argc, char **argv, ModelUse *use, GError **error) {
    return parse(*own, eval_options, argc, argv, use, error);
}

char *model_use_name(const ModelUse *use) {
    return g_filename_display_basename(use->model_path);
}

bool model_use_write_page(const ModelUse *use, char *page, GError **error) {
    g_autofree char *taken = page;
    return file_write_text(use->page_path, taken, FILE_SHARED, error);
}
