/* The studies that there are, and the variants of a model that each compares. */
#pragma once

#include "common/tasks/melt_pool/config.h"

typedef enum {
    VARIANT_PLAIN,     /* trained from scratch; in a transfer study, on the prior welds alone */
    VARIANT_ESTIMATED, /* tested without X-ray features, which a saddle model of the same fold fills in */
    VARIANT_TUNED,     /* trained on the prior welds, then fine-tuned on the new ones */
} VariantKind;

typedef struct {
    char *name;
    Config *config;
    VariantKind kind;
} Variant;

typedef enum {
    STUDY_COMPARES,  /* a row for each variant */
    STUDY_EACH_WELD, /* one variant, with a fold and a row for each weld */
    STUDY_TRANSFER,  /* a row for each variant, scored on new and on prior welds */
} StudyKind;

typedef struct {
    const char *name;
    const char *summary;
    StudyKind kind;
    const char *setting;                       /* that the variants differ in, as SECTION.KEY */
    const char *values;                        /* for it, separated by commas */
    char *(*values_for)(const Config *config); /* or where they depend on the model */
    const char *reference;                     /* the name of a first row with no value set, if any */
} Study;

/* Ends with an empty entry. */
extern const Study studies[];

const Study *study_find(const char *name, GError **error);

/* An array of Variant. `values` replaces the study's own, unless it is NULL. */
GPtrArray *study_variants(const Study *study, const Config *config, const char *values, GError **error);

/* What recordings must be read with to serve every variant. */
Config *study_reading_config(const GPtrArray *variants);
