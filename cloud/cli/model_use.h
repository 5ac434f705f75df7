/* What `eval` and `predict` share, whatever the model's task. */
#pragma once

#include "common/base/command.h"

/* What --model names, ahead of the other options; or NULL. */
char *model_use_peek(char **argv);

typedef struct {
    const char *model_path;
    bool as_json;
    const char *page_path; /* NULL without --report */
} ModelUse;

/* Each adds --model, and for `eval` --json and --report, to the command's own options. Returns the operands.
 */
char **predict_parse(const Usage *own, int argc, char **argv, ModelUse *use, GError **error);
char **eval_parse(const Usage *own, int argc, char **argv, ModelUse *use, GError **error);

/* The model's name, for the page's title. */
char *model_use_name(const ModelUse *use);

/* Takes the page. */
[[nodiscard]] bool model_use_write_page(const ModelUse *use, char *page, GError **error);
