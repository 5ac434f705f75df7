/* How the offline commands grow: each runs on some data, and on ten times as much. */

#include "tests/support/testing.h"

#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>

enum { GROWTH = 10 };

typedef struct {
    const char *name;
    int small;
    const char *unit;
    const char *arguments; /* # stands for the size, and each command may use what those before it wrote */
} Case;

/* Trainings take few steps, so that what grows with the data shows. */
static const Case cases[] = {
    {"simulate melt-pool", 14, "welds", "simulate melt-pool -n # -o welds-#"},
    {"train saddle", 14, "welds", "train saddle welds-# -s saddle.steps=100 -o saddle-#.model"},
    {"eval, saddle", 14, "welds", "eval -m saddle-14.model welds-#"},
    {"simulate melt-pool, one weld", 60, "s", "simulate melt-pool -n 1 --seconds # -o long-#"},
    {"predict, saddle", 60, "s", "predict -m saddle-14.model long-#/nominal-1-001.csv"},

    {"simulate field", 2, "layers", "simulate field -s wall.layers=# -s mesh.threads=1 -o wall-#"},
    {"simulate field --camera", 2, "layers",
     "simulate field --camera -s wall.layers=# -s mesh.threads=1 -o film-#"},
    {"train field", 2, "layers", "train field wall-# -s training.steps=20 -o field-#.model"},
    {"eval --report, field", 2, "layers", "eval -m field-2.model wall-# --report field.html"},
    {"predict, field", 2, "layers", "predict -m field-2.model wall-#"},

    {"simulate history", 2, "tracks", "simulate history -n # -s mesh.cell_um=40 -o tracks-#"},
    {"train history", 2, "tracks", "train history tracks-# -s training.steps=20 -o history-#.model"},
    {"eval --report, history", 2, "tracks", "eval -m history-20.model tracks-# --report history.html"},
    {"predict, history", 2, "tracks", "predict -m history-20.model tracks-#"},

    {"simulate --masks", 100, "frames", "simulate melt-pool --camera pool --masks # -o masks-#"},
    {"train segmenter", 100, "frames",
     "train segmenter masks-# -c masks-#/segmenter.ini -s training.steps=50 -o pool-#.model"},
    {"eval --report, segmenter", 100, "frames", "eval -m pool-100.model masks-# --report pool.html"},
    {"vision measure", 100, "frames", "vision measure masks-#"},
    {"simulate --camera pool", 2, "s", "simulate melt-pool --camera pool -n 1 --seconds # -o pool-#"},
    {"predict, segmenter", 2, "s", "predict -m pool-100.model pool-#"},
    {"simulate --camera xray", 2, "s", "simulate melt-pool --camera xray -n 1 --seconds # -o xray-#"},
    {"vision track", 2, "s", "vision track xray-#/nominal-1-001 --rate-hz 100 --diameter-px 8"},
};

typedef struct {
    double processor_s;
    double memory_mb;
} Cost;

static Cost run_case(const Case *given, int size) {
    g_autoptr(GString) line = g_string_new(format("weldloop %s", given->arguments));
    g_string_replace(line, "#", format("%d", size), 0);
    g_auto(GStrv) words = g_strsplit(line->str, " ", -1);
    g_free(words[0]);
    words[0] = g_strdup(program_path("weldloop"));
    GPid child = 0;
    assert_succeeds(g_spawn_async(scratch(""), words, nullptr,
                                  G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL, nullptr, nullptr,
                                  &child, &error));
    int status = 0;
    struct rusage usage;
    if (wait4(child, &status, 0, &usage) != child || status != 0)
        g_error("%s failed", line->str);
    struct timeval time;
    timeradd(&usage.ru_utime, &usage.ru_stime, &time);
    return (Cost){(double)time.tv_sec + 1e-6 * (double)time.tv_usec, (double)usage.ru_maxrss / 1024};
}

int main(void) {
    g_autoptr(json_t) figures = json_object();
    for (const Case *each = cases; each < cases + G_N_ELEMENTS(cases); each++) {
        const Cost small = run_case(each, each->small);
        const Cost large = run_case(each, GROWTH * each->small);
        printf("%-30s %4d and %4d %-7s %6.2f s %6.2f s %5.0f MB %5.0f MB\n", each->name, each->small,
               GROWTH * each->small, each->unit, small.processor_s, large.processor_s, small.memory_mb,
               large.memory_mb);
        fflush(stdout);
        json_object_set_new(figures, each->name,
                            json_pack("{s[ff] s[ff]}", "processor_s", small.processor_s, large.processor_s,
                                      "memory_mb", small.memory_mb, large.memory_mb));
    }
    json_print(figures);
    return 0;
}
