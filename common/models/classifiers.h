/* Networks that give class logits for a window of [time][features]. Each names its recurrent part's last
 * output "sequence", and its MLP's hidden layer, if it has one, "mixed". */
#pragma once

#include "common/graph/graph.h"

typedef struct {
    size_t hidden_units;
    size_t layers;
    size_t mlp_units;
    size_t classes;
} ClassifierSizes;

typedef Value Classifier(Graph *g, Value window, const ClassifierSizes *sizes);

/* The PHOENIX predictor. */
Classifier lstm_mlp;

/* What the paper compares it with. */
Classifier gru_mlp;
Classifier rnn_mlp;
Classifier plain_lstm;

/* The head that the three -MLP networks share. */
Value mlp_head(Graph *g, Value sequence, const ClassifierSizes *sizes);
