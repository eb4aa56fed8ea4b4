"""Compiled training and scoring. Matrices are float32, with one row per feature, neuron or class.

Every kernel is serial and frees the GIL, so results do not depend on the number of threads. They
share this file because numba's cache misses an edit to a callee in another.
"""

import numpy as np
from numba import njit

kernel = njit(
    cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract", "nsz", "arcp", "nnan"}
)
f32 = np.float32
IDENTITY, SIGMOID, TANH, RELU, GAUSSIAN = range(5)


@kernel
def _decay(x: np.float32) -> np.float32:
    """exp(−x) for x ≥ 0, as a polynomial, because a loop that calls libm is not vectorised."""
    t = min(x, f32(30)) * f32(-1 / 32)
    y = f32(1 / 720) + t * (f32(1 / 5040) + t * f32(1 / 40320))
    y = f32(1) + t * (
        f32(1) + t * (f32(1 / 2) + t * (f32(1 / 6) + t * (f32(1 / 24) + t * (f32(1 / 120) + t * y))))
    )
    for _ in range(5):
        y *= y
    return y


@kernel
def activate(sums: np.ndarray, biases: np.ndarray, activations: np.ndarray) -> None:
    """Add each neuron's bias and apply its activation, in place."""
    for neuron in range(len(sums)):
        row, bias, activation = sums[neuron], biases[neuron], activations[neuron]
        for i in range(len(row)):
            row[i] += bias
        if activation == RELU:
            for i in range(len(row)):
                row[i] = max(row[i], f32(0))
        elif activation == GAUSSIAN:
            for i in range(len(row)):
                row[i] = _decay(row[i] * row[i])
        elif activation != IDENTITY:
            # sigmoid(x) = (1 + tanh(x / 2)) / 2
            slope, gain, shift = (
                (f32(2), f32(1), f32(0)) if activation == TANH else (f32(1), f32(0.5), f32(0.5))
            )
            for i in range(len(row)):
                decay = _decay(slope * abs(row[i]))
                row[i] = shift + gain * np.copysign((f32(1) - decay) / (f32(1) + decay), row[i])


@kernel
def _copy_block(matrix: np.ndarray, start: int, stop: int) -> np.ndarray:
    block = np.empty((len(matrix), stop - start), f32)
    for row in range(len(matrix)):
        source, target = matrix[row, start:stop], block[row]
        for i in range(len(target)):
            target[i] = source[i]
    return block


@kernel
def _mean_and_deviation(row: np.ndarray) -> tuple[np.float32, np.float32]:
    total, squares = f32(0), f32(0)
    for i in range(len(row)):
        total += row[i]
    mean = total / f32(len(row))
    for i in range(len(row)):
        squares += (row[i] - mean) * (row[i] - mean)
    return mean, np.sqrt(squares / f32(len(row)))


@kernel
def largest_correlation(values: np.ndarray) -> float:
    """The largest absolute Pearson correlation between two rows; 0 for a single row."""
    units = np.empty_like(values)
    for row in range(len(values)):
        mean, deviation = _mean_and_deviation(values[row])
        gain = f32(1) / max(deviation, f32(1e-12))
        for i in range(values.shape[1]):
            units[row, i] = (values[row, i] - mean) * gain
    products, largest = np.dot(units, units.T), f32(0)
    for row in range(len(values)):
        for other in range(row):
            largest = max(largest, abs(products[row, other]))
    return min(largest / values.shape[1], 1.0)


@kernel
def drawn_layer(
    values: np.ndarray, activations: np.ndarray, draws: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the weights, biases and outputs of a hidden layer that is drawn, not trained.

    A neuron's three draws, each in [0, 1), pick two examples and an offset. It looks along the line
    between those examples, with its sum standardised and then shifted by the offset.
    """
    n_inputs, n_rows = values.shape
    weights, biases = np.empty((len(draws), n_inputs), f32), np.empty(len(draws), f32)
    for neuron in range(len(draws)):
        first, second = int(draws[neuron, 0] * n_rows), int(draws[neuron, 1] * n_rows)
        for source in range(n_inputs):
            weights[neuron, source] = values[source, first] - values[source, second]
    sums = np.dot(weights, values)
    for neuron in range(len(draws)):
        mean, deviation = _mean_and_deviation(sums[neuron])
        gain = f32(1) / deviation if deviation > 1e-6 else f32(0)
        for source in range(n_inputs):
            weights[neuron, source] *= gain
        for i in range(n_rows):
            sums[neuron, i] *= gain
        biases[neuron] = 2 * draws[neuron, 2] - 1 - mean * gain
    activate(sums, biases, activations)
    return weights, biases, sums


@kernel
def readout(
    products: np.ndarray, sums: np.ndarray, counts: np.ndarray, shrinkage: float
) -> tuple[np.ndarray, np.ndarray]:
    """Weights and biases of a shrunk linear discriminant with equal priors.

    It needs only the inputs' cross products, and each class's sums and count.
    """
    n_classes, width = sums.shape
    means, total = np.empty_like(sums), f32(0)
    for label in range(n_classes):
        total += counts[label]
        for j in range(width):
            means[label, j] = sums[label, j] / max(counts[label], f32(1e-12))
    spread = 0.0
    for j in range(width):
        column_sum = 0.0
        for label in range(n_classes):
            column_sum += sums[label, j]
        spread += (products[j, j] / total - (column_sum / total) ** 2) / width
    covariance = np.dot(means.T, sums)
    for j in range(width):
        for k in range(width):
            covariance[j, k] = (products[j, k] - covariance[j, k]) / total
        covariance[j, j] += shrinkage * max(spread, 1e-3)
    weights = np.ascontiguousarray(np.linalg.solve(covariance.T, means.T).T)
    biases = np.zeros(n_classes, f32)
    for label in range(n_classes):
        for j in range(width):
            biases[label] -= f32(0.5) * weights[label, j] * means[label, j]
        if counts[label] <= 0:
            biases[label] = -1e4
    return weights, biases


@kernel
def _subtract(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    difference = np.empty_like(left)
    flat, first, second = difference.ravel(), left.ravel(), right.ravel()
    for i in range(len(flat)):
        flat[i] = first[i] - second[i]
    return difference


@kernel
def _add_to(total: np.ndarray, part: np.ndarray) -> None:
    flat, addend = total.ravel(), part.ravel()
    for i in range(len(flat)):
        flat[i] += addend[i]


@kernel
def out_of_fold_logits(
    values: np.ndarray, membership: np.ndarray, bounds: np.ndarray, counts: np.ndarray, shrinkage: float
) -> np.ndarray:
    """Each fold's logits from a `readout` of the other folds.

    Folds are the runs of examples between `bounds`. `membership` is one-hot, a row per example, and
    `counts` has the class counts outside each fold.
    """
    width, n_classes, n_folds = len(values), membership.shape[1], len(bounds) - 1
    parts = [_copy_block(values, bounds[fold], bounds[fold + 1]) for fold in range(n_folds)]
    products = [np.dot(part, part.T) for part in parts]
    sums = [np.dot(membership[bounds[fold] : bounds[fold + 1]].T, parts[fold].T) for fold in range(n_folds)]
    all_products, all_sums = np.zeros((width, width), f32), np.zeros((n_classes, width), f32)
    for fold in range(n_folds):
        _add_to(all_products, products[fold])
        _add_to(all_sums, sums[fold])
    logits = np.empty((n_classes, values.shape[1]), f32)
    for fold in range(n_folds):
        weights, biases = readout(
            _subtract(all_products, products[fold]), _subtract(all_sums, sums[fold]), counts[fold], shrinkage
        )
        held_out = np.dot(weights, parts[fold])
        for label in range(n_classes):
            source, target = held_out[label], logits[label, bounds[fold] : bounds[fold + 1]]
            for i in range(len(target)):
                target[i] = source[i] + biases[label]
    return logits


@kernel
def log_losses(logits: np.ndarray, classes: np.ndarray, sharpness: float) -> tuple[np.ndarray, np.ndarray]:
    """Each example's log-loss, and the class probabilities, after multiplying the logits by `sharpness`."""
    n_classes, n_rows = logits.shape
    tops, totals, gain = logits[0].copy(), np.zeros(n_rows, f32), f32(sharpness)
    for label in range(n_classes):
        for i in range(n_rows):
            tops[i] = max(tops[i], logits[label, i])
    probabilities = np.empty_like(logits)
    for label in range(n_classes):
        source, target = logits[label], probabilities[label]
        for i in range(n_rows):
            target[i] = _decay(gain * (tops[i] - source[i]))
            totals[i] += target[i]
    for label in range(n_classes):
        target = probabilities[label]
        for i in range(n_rows):
            target[i] /= totals[i]
    losses = np.empty(n_rows, f32)
    for i in range(n_rows):
        losses[i] = np.log(totals[i]) + gain * (tops[i] - logits[classes[i], i])
    return losses, probabilities


@kernel
def _distances(values: np.ndarray, folds: np.ndarray, n_queries: int) -> np.ndarray:
    """Half the squared distance from each of the first examples to all, less that to its nearest.

    Examples of the query's own fold are put out of reach.
    """
    halves = np.zeros(values.shape[1], f32)
    for row in values:
        for i in range(len(halves)):
            halves[i] += f32(0.5) * row[i] * row[i]
    distances = np.dot(_copy_block(values, 0, n_queries).T, values)
    for query in range(n_queries):
        row, fold = distances[query], folds[query]
        for i in range(len(row)):
            row[i] = max(halves[i] + halves[query] - row[i], f32(0)) if folds[i] != fold else f32(1e9)
        # Floats that are not negative order as their bits do, and only the integer minimum is vectorised.
        bits, least = row.view(np.int32), np.int32(2**31 - 1)
        for i in range(len(bits)):
            least = np.int32(min(least, bits[i]))
        nearest = np.int32(least).view(f32)
        for i in range(len(row)):
            row[i] -= nearest
    return distances


@kernel
def _steepness(distances: np.ndarray, start: float, neighbours: float) -> np.float32:
    """How fast weight must fall with distance for about `neighbours` examples to count."""
    steepness, probes = f32(start), min(len(distances), 32)
    for _ in range(6):
        excess = 0.0
        for query in range(probes):
            row, mass = distances[query], f32(0)
            for i in range(len(row)):
                mass += _decay(steepness * row[i])
            excess += np.log(mass / neighbours) / probes
        steepness = f32(steepness * np.exp(0.6 * excess))
    return steepness


@kernel
def neighbour_shares(
    values: np.ndarray,
    classes: np.ndarray,
    folds: np.ndarray,
    votes: np.ndarray,
    n_queries: int,
    neighbours: float,
) -> np.ndarray:
    """For each of the first examples, its own class's share of a soft vote by its neighbours in other folds."""
    distances = _distances(values, folds, n_queries)
    steepness = _steepness(distances, 3 / np.sqrt(len(values)), neighbours)
    shares = np.empty(n_queries, f32)
    for query in range(n_queries):
        row, label, own, total = distances[query], classes[query], f32(0), f32(0)
        for i in range(len(row)):
            vote = votes[i] * _decay(steepness * row[i])
            total += vote
            own += vote if classes[i] == label else f32(0)
        shares[query] = own / total
    return shares


@kernel
def relief_scores(
    values: np.ndarray,
    classes: np.ndarray,
    folds: np.ndarray,
    votes: np.ndarray,
    n_queries: int,
    neighbours: int,
) -> np.ndarray:
    """How much further each row puts the first examples from near strangers than from near classmates."""
    distances = _distances(values, folds, n_queries)
    nearest = np.empty((n_queries, 2, neighbours), np.uint32)
    for query in range(n_queries):
        nearest[query] = query
        reach, row = np.full((2, neighbours), f32(1e8)), distances[query]
        for i in range(len(row)):
            side, place = int(classes[i] != classes[query]), neighbours - 1
            if row[i] < reach[side, place]:
                while place and row[i] < reach[side, place - 1]:
                    reach[side, place] = reach[side, place - 1]
                    nearest[query, side, place] = nearest[query, side, place - 1]
                    place -= 1
                reach[side, place], nearest[query, side, place] = row[i], i
    scores = np.zeros(len(values), f32)
    for feature in range(len(values)):
        row = values[feature]
        for query in range(n_queries):
            gap = f32(0)
            for place in range(neighbours):
                gap += abs(row[query] - row[nearest[query, 1, place]])
                gap -= abs(row[query] - row[nearest[query, 0, place]])
            scores[feature] += votes[query] * gap
    return scores
