"""Relief: which columns put an example further from near strangers than from near classmates."""

import numpy as np

from evofs.selection.kernels import f32, kernel

_NEIGHBOURS = 5


@kernel
def nearest_examples(
    values: np.ndarray, queries: np.ndarray, classes: np.ndarray, folds: np.ndarray
) -> np.ndarray:
    """For each query, the nearest examples of other folds: those of its class, then those of other classes.

    `values` has a row per feature, and `queries` is its first columns. A query stands in for
    neighbours that it lacks.
    """
    halves = np.zeros(values.shape[1], f32)
    for row in values:
        for i in range(len(halves)):
            halves[i] += f32(0.5) * row[i] * row[i]
    products = np.dot(queries.T, values)
    nearest = np.empty((len(products), 2, _NEIGHBOURS), np.uint32)
    for query in range(len(products)):
        nearest[query] = query
        reach = np.full((2, _NEIGHBOURS), f32(1e30))
        for i in range(len(halves)):
            distance, side = halves[i] - products[query, i], int(classes[i] != classes[query])
            place = _NEIGHBOURS - 1
            if distance < reach[side, place] and folds[i] != folds[query]:
                while place and distance < reach[side, place - 1]:
                    reach[side, place] = reach[side, place - 1]
                    nearest[query, side, place] = nearest[query, side, place - 1]
                    place -= 1
                reach[side, place], nearest[query, side, place] = distance, i
    return nearest


@kernel
def relief_scores(values: np.ndarray, nearest: np.ndarray, weights: np.ndarray) -> np.ndarray:
    scores = np.zeros(len(values), f32)
    for feature in range(len(values)):
        row = values[feature]
        for query in range(len(nearest)):
            gap = f32(0)
            for place in range(_NEIGHBOURS):
                gap += abs(row[query] - row[nearest[query, 1, place]])
                gap -= abs(row[query] - row[nearest[query, 0, place]])
            scores[feature] += weights[query] * gap
    return scores
