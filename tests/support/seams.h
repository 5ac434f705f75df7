/* Scores the seam judge on simulated seams. */
#pragma once

#include "common/sim/film.h"
#include "common/tasks/vision/segmenter.h"

/* In frames of the pool, over the welds' own length. */
typedef struct {
    size_t frames;
    size_t given;
    size_t right;
    size_t commonest;        /* right, for a labeler that always says "intact" */
    size_t covered;          /* by a clamp */
    size_t covered_given;    /* labelled all the same, though not at the clamp's very edge */
    size_t boundaries;       /* between states, that no clamp is near */
    size_t close_boundaries; /* found within two frames */
    size_t lost_boundaries;  /* in a stretch of abstentions */
    double worst_boundary;   /* from the true one to the middle between the labels on its two sides */
} SeamScore;

/* The weld's travel speed swings by a third each way. */
void vary_speed(Weld *weld);

/* Without an eye, the judge gets the true masks. */
void seam_score_add(SeamScore *score, const Weld *weld, Eye *eye);
