"""Extra trees and support vector regression, as baselines for APIDL.

Arguments: two safetensors files, of training and of held-out rows, under the same names. A row is the
features and then the temperature. For each line "NAME METHOD CANDIDATE" that it reads, it prints its
forecasts of those held-out rows as one line, or an empty list if the method has no such candidate.
Candidate 0 is the best of each.
"""

import json
import sys
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVR

Floats: TypeAlias = NDArray[np.float32]
SETTING_FEATURES = 3


def extra_trees(least_leaf: int, feature_share: float) -> Any:
    return ExtraTreesRegressor(300, min_samples_leaf=least_leaf, max_features=feature_share, random_state=1)


def support_vectors(penalty: float, gamma: float, settings_scale: float) -> Any:
    """A smaller scale for power, speed and spot size makes the kernel smoother along them."""

    def scale(features: Floats) -> Floats:
        scaled = features.copy()
        scaled[:, :SETTING_FEATURES] *= settings_scale
        return scaled

    return make_pipeline(FunctionTransformer(scale), SVR(C=penalty, gamma=gamma, epsilon=0.01))


METHODS: dict[str, tuple[Callable[..., Any], list[tuple[float, ...]]]] = {
    "extra_trees": (extra_trees, [(1, 0.3), (1, 0.6), (1, 1.0), (2, 1.0), (4, 1.0)]),
    "svr": (
        support_vectors,
        [
            (30, 1, 0.3),
            (3, 1, 0.3),
            (3, 1, 1),
            (3, 1, 0.1),
            (3, 0.3, 0.3),
            (3, 3, 0.3),
            (3, 3, 0.1),
            (0.3, 1, 0.3),
        ],
    ),
}


def main() -> None:
    training, held_out = load_file(sys.argv[1]), load_file(sys.argv[2])
    for line in sys.stdin:
        name, method, candidate = line.split()
        make, candidates = METHODS[method]
        forecasts = []
        if int(candidate) < len(candidates):
            rows = training[name]
            # The logarithm suits a relative error.
            model = make(*candidates[int(candidate)]).fit(rows[:, :-1], np.log(rows[:, -1]))
            forecasts = np.exp(model.predict(held_out[name][:, :-1])).tolist()
        print(json.dumps(forecasts), flush=True)


if __name__ == "__main__":
    main()
