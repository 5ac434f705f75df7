#include "common/tasks/vision/accuracy.h"

#include <math.h>

static void compare(const Image *found, const Image *truth, MaskScore *score) {
    for (size_t i = 0; i < image_pixels(truth); i++) {
        if (!found->u8[i] && !truth->u8[i])
            continue;
        bool same = found->u8[i] == truth->u8[i];
        score->classes[truth->u8[i]].both += same;
        score->classes[truth->u8[i]].either++;
        score->classes[found->u8[i]].either += !same;
    }
}

double overlap_iou(Overlap overlap) {
    return overlap.either ? (double)overlap.both / (double)overlap.either : NAN;
}

double mask_score_iou(const MaskScore *score) {
    double sum = 0, count = 0;
    for (size_t kind = 1; kind < MOST_SEGMENT_CLASSES; kind++)
        if (score->classes[kind].either) {
            sum += overlap_iou(score->classes[kind]);
            count++;
        }
    return count > 0 ? sum / count : NAN;
}

Image *eye_mask(Eye *eye, const Image *frame, GError **error) {
    const Segmentation *seen = eye_look(eye, frame, error);
    return seen ? segmentation_to_mask(seen, frame->rows, frame->columns) : nullptr;
}

bool examples_score(Eye *eye, const GPtrArray *examples, MaskScore *total, double *ious, GError **error) {
    *total = (MaskScore){};
    for (size_t i = 0; i < examples->len; i++) {
        const Example *example = examples->pdata[i];
        g_autoptr(Image) found = eye_mask(eye, example->frame, error);
        if (!found)
            return FAIL_WITHIN(error, "%s: ", example->name);
        MaskScore own = {};
        compare(found, example->mask, &own);
        for (size_t kind = 0; kind < MOST_SEGMENT_CLASSES; kind++) {
            total->classes[kind].both += own.classes[kind].both;
            total->classes[kind].either += own.classes[kind].either;
        }
        if (ious)
            ious[i] = mask_score_iou(&own);
    }
    return true;
}

MaskScore fixed_mask_score(const GPtrArray *known, const GPtrArray *examples) {
    g_autoptr(Image) fixed = image_copy(((const Example *)known->pdata[0])->mask);
    for (size_t pixel = 0; pixel < image_pixels(fixed); pixel++) {
        size_t votes[MOST_SEGMENT_CLASSES] = {};
        for (size_t i = 0; i < known->len; i++) {
            uint8_t kind = ((const Example *)known->pdata[i])->mask->u8[pixel];
            if (++votes[kind] > votes[fixed->u8[pixel]])
                fixed->u8[pixel] = kind;
        }
    }
    MaskScore score = {};
    for (size_t i = 0; i < examples->len; i++)
        compare(fixed, ((const Example *)examples->pdata[i])->mask, &score);
    return score;
}
