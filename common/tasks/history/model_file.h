/* A history model as a bundle. */
#pragma once

#include "common/bundle/bundle.h"
#include "common/tasks/history/model.h"

/* Unsigned, with test vectors. */
GBytes *history_model_encode(const HistoryModel *model, GError **error);
[[nodiscard]] bool history_model_write_file(const HistoryModel *model, const char *path, GError **error);

/* Both reproduce the test vectors first. */
HistoryModel *history_model_from_bundle(const Bundle *bundle, GError **error);
HistoryModel *history_model_read_file(const char *path, GError **error);

[[nodiscard]] bool history_model_check_bundle(const Bundle *bundle, GError **error);
HistoryConfig *history_manifest_config(const json_t *manifest, GError **error);
