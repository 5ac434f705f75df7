/* Simulated recordings, for trying the product without a cell. */
#include "cloud/cli/commands.h"
#include "cloud/cli/output.h"
#include "common/base/log.h"
#include "common/sim/film_files.h"
#include "common/sim/weld_sim.h"
#include "common/tasks/melt_pool/recording.h"

enum { MOST_WELDS = 100000, MOST_SECONDS = 3600, MOST_MASKS = 10000 };

typedef struct {
    char *folder;
    char *condition;
    int welds;
    double duration_s;
    int seed;
    gboolean healthy;
    char *camera;
    int masks;
} Request;

static void request_clear(Request *request) {
    g_free(request->folder);
    g_free(request->condition);
    g_free(request->camera);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Request, request_clear)

static View view_of(const Request *request) {
    View view = 0;
    while (view < VIEW_COUNT && g_strcmp0(view_names[view], request->camera) != 0)
        view++;
    return view;
}

static bool check_request(const Request *request, const char *conditions, GError **error) {
    if (!request->folder)
        return FAIL_USAGE(error, "name the folder to write with -o");
    if (!g_strv_contains(weld_sim_conditions, request->condition))
        return FAIL_USAGE(error, "no condition \"%s\"; choose from %s", request->condition, conditions);
    if (request->welds < 1 || request->welds > MOST_WELDS)
        return FAIL_USAGE(error, "--welds must be from 1 to %d", MOST_WELDS);
    if (!(request->duration_s >= 2 && request->duration_s <= MOST_SECONDS))
        return FAIL_USAGE(error, "--seconds must be from 2 to %d", MOST_SECONDS);
    if ((request->camera || request->masks) && view_of(request) == VIEW_COUNT)
        return FAIL_USAGE(error, "--camera must be pool, seam or xray");
    if (request->masks < 0 || request->masks > MOST_MASKS)
        return FAIL_USAGE(error, "--masks must be from 1 to %d", MOST_MASKS);
    return request->seed >= 0 || FAIL_USAGE(error, "--seed must not be negative");
}

static bool write_weld(const Request *request, const Schema *schema, int index, GError **error) {
    SimPlan plan = weld_sim_plan(request->condition, request->seed, index, request->duration_s);
    if (request->healthy)
        plan.fate = SIM_HEALTHY;
    g_autofree char *name = g_strdup_printf("%s-%s%d-%03d", request->condition,
                                            request->healthy ? "healthy-" : "", request->seed, index + 1);
    g_autofree char *path = g_strdup_printf("%s/%s%s", request->folder, name, request->camera ? "" : ".csv");
    g_autoptr(Weld) weld = weld_simulate(&plan, name);
    return request->camera ? film_write_weld(path, view_of(request), weld, error)
                           : recording_write(path, schema, weld, error);
}

static bool write_welds(const Request *request, GError **error) {
    g_autoptr(Config) config = config_new();
    ProgressLine progress = {};
    bool written = true;
    for (int i = 0; written && i < request->welds; i++) {
        progress_show(&progress, "simulating", (double)i / request->welds);
        written = write_weld(request, &config->schema, i, error);
    }
    progress_end(&progress);
    if (written)
        printf("Wrote %d simulated weld%s to %s.\n", request->welds, request->welds == 1 ? "" : "s",
               request->folder);
    return written;
}

static bool write_masks(const Request *request, GError **error) {
    if (!film_write_examples(request->folder, view_of(request), (uint64_t)request->seed,
                             (size_t)request->masks, error))
        return false;
    g_autofree char *settings = g_build_filename(request->folder, FILM_SETTINGS_FILE, nullptr);
    printf(
        "Wrote %d simulated frames with masks. To train on them: weldloop train segmenter %s -c %s -o %s.model\n",
        request->masks, request->folder, settings, request->camera);
    return true;
}

bool simulate_melt_pool_command(int argc, char **argv, GError **error) {
    g_auto(Request) request = {.welds = 14, .duration_s = 6, .seed = 1};
    const GOptionEntry options[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &request.folder, "The folder to write", "DIR"},
        {"condition", 0, 0, G_OPTION_ARG_STRING, &request.condition, "The working condition (nominal)",
         "NAME"},
        {"welds", 'n', 0, G_OPTION_ARG_INT, &request.welds, "How many welds (14)", "COUNT"},
        {"seconds", 0, 0, G_OPTION_ARG_DOUBLE, &request.duration_s, "About how long each is (6)", "SECONDS"},
        {"seed", 0, 0, G_OPTION_ARG_INT, &request.seed, "Another seed gives other welds (1)", "NUMBER"},
        {"healthy", 0, 0, G_OPTION_ARG_NONE, &request.healthy, "Only welds that stay stable", nullptr},
        {"camera", 0, 0, G_OPTION_ARG_STRING, &request.camera,
         "Write each weld as a folder of this camera's frames", "pool|seam|xray"},
        {"masks", 0, 0, G_OPTION_ARG_INT, &request.masks,
         "In place of welds, this many of its frames with their masks", "COUNT"},
        {},
    };
    g_autofree char *conditions = g_strjoinv(", ", (char **)weld_sim_conditions);
    g_autofree char *description =
        g_strdup_printf("Writes simulated welds as labelled CSV, a file each.\nConditions: %s.", conditions);
    if (!command_parse(&(Usage){"-o DIR", description, options, nullptr, 0, 0}, argc, argv, error))
        return false;
    if (!request.condition)
        request.condition = g_strdup(weld_sim_conditions[0]);
    return check_request(&request, conditions, error) &&
           output_make_simulation_folder(request.folder, error) &&
           (request.masks ? write_masks : write_welds)(&request, error);
}
