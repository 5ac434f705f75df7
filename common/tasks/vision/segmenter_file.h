/* A segmenter as a bundle of its own, or inside another model's. */
#pragma once

#include "common/bundle/bundle.h"
#include "common/tasks/vision/segmenter.h"

json_t *segmenter_manifest(const Segmenter *segmenter);

/* Without weights, only its versions and its design are of use. */
Segmenter *segmenter_from_manifest(const json_t *manifest, const Tensors *weights, GError **error);

/* Test vectors, under names that no other model uses. */
void segmenter_add_test_vectors(Segmenter *segmenter, Tensors *vectors);
[[nodiscard]] bool segmenter_check_test_vectors(Segmenter *segmenter, const Bundle *bundle, GError **error);

[[nodiscard]] bool segmenter_write_file(Segmenter *segmenter, const char *path, GError **error);

/* Each fails unless this machine reproduces the test vectors. */
Segmenter *segmenter_read_file(const char *path, GError **error);
[[nodiscard]] bool segmenter_check_bundle(const Bundle *bundle, GError **error);
