#include "tests/support/segmenters.h"

#include "cloud/learn/train_segmenter.h"
#include "common/tasks/melt_pool/gauge.h"
#include "tests/support/fixtures.h"
#include "tests/support/testing.h"

Segmenter *quick_segmenter(View view) {
    static Segmenter *trained[VIEW_COUNT];
    if (trained[view])
        return trained[view];
    g_autoptr(SegmenterDesign) design = film_design(view);
    g_autoptr(GPtrArray) examples = film_examples(view, 1, 100);
    design->resolution = 80;
    design->crop = 32;
    design->steps = view == VIEW_SEAM ? 600 : 250;
    assert_succeeds((trained[view] = train_segmenter(design, examples, nullptr, nullptr, &error)));
    return trained[view];
}

const char *quick_segmenter_path(View view) {
    const char *path = scratch(format("%s.model", view_names[view]));
    assert_succeeds(segmenter_write_file(quick_segmenter(view), path, &error));
    return path;
}

Model *model_with_segmenter(Segmenter *segmenter) {
    g_autoptr(Config) config = small_config();
    assert_succeeds(gauge_attach(segmenter, config, &error));
    return untrained_model(config);
}
