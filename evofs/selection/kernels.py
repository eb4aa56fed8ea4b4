"""Compiled training and scoring. Matrices are float32, with one row per feature, neuron or class.

Every kernel is serial and frees the GIL, so results do not depend on the number of threads. They
share this file because numba's cache misses an edit to a callee in another.
"""

import numpy as np
from llvmlite.binding import add_symbol
from numba import njit, types
from numba.extending import get_cython_function_address

kernel = njit(
    cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract", "nsz", "arcp", "nnan"}
)
f32 = np.float32
IDENTITY, SIGMOID, TANH, RELU, GAUSSIAN = range(5)
_NEVER = f32(-1e4)
"""The logit of a class that no training example has."""
_DOUBT = f32(0.02)

# numba's np.linalg.solve calls this same routine, but takes as long to compile as half the kernels together.
add_symbol("evofs_sgesv", get_cython_function_address("scipy.linalg.cython_lapack", "sgesv"))
_sgesv = types.ExternalFunction("evofs_sgesv", types.void(*[types.voidptr] * 8))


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
def _solve(matrix: np.ndarray, rows: np.ndarray) -> None:
    """Replace each of `rows` by x, where x @ matrix is that row. `matrix` is used up."""
    integers = np.empty(3 + len(matrix), np.int32)
    integers[0], integers[1] = len(matrix), len(rows)
    width, count, status, pivots = (
        integers.ctypes,
        integers[1:].ctypes,
        integers[2:].ctypes,
        integers[3:].ctypes,
    )
    _sgesv(width, count, matrix.ctypes, width, pivots, rows.ctypes, width, status)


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
    weights = means.copy()
    _solve(covariance, weights)
    biases = np.zeros(n_classes, f32)
    for label in range(n_classes):
        for j in range(width):
            biases[label] -= f32(0.5) * weights[label, j] * means[label, j]
        if counts[label] <= 0:
            biases[label] = _NEVER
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
        _fill_fold(logits, bounds[fold], np.dot(weights, parts[fold]), biases)
    return logits


@kernel
def naive_logits(
    values: np.ndarray, membership: np.ndarray, bounds: np.ndarray, counts: np.ndarray, floor: float
) -> np.ndarray:
    """As `out_of_fold_logits`, for Gaussian naive Bayes with `floor` added to every variance."""
    width, n_classes, n_folds = len(values), membership.shape[1], len(bounds) - 1
    parts = [_with_squares(values, bounds[fold], bounds[fold + 1]) for fold in range(n_folds)]
    sums = [np.dot(membership[bounds[fold] : bounds[fold + 1]].T, parts[fold].T) for fold in range(n_folds)]
    all_sums = np.zeros((n_classes, 2 * width), f32)
    for fold in range(n_folds):
        _add_to(all_sums, sums[fold])
    logits = np.empty((n_classes, values.shape[1]), f32)
    for fold in range(n_folds):
        weights, biases = _subtract(all_sums, sums[fold]), np.zeros(n_classes, f32)
        for label in range(n_classes):
            row, count = weights[label], max(counts[fold, label], f32(1))
            for j in range(width):
                mean = row[j] / count
                variance = row[width + j] / count - mean * mean + f32(floor)
                row[j], row[width + j] = mean / variance, f32(-0.5) / variance
                biases[label] -= f32(0.5) * (mean * row[j] + np.log(variance))
            if counts[fold, label] <= 0:
                biases[label] = _NEVER
        _fill_fold(logits, bounds[fold], np.dot(weights, parts[fold]), biases)
    return logits


@kernel
def _with_squares(values: np.ndarray, start: int, stop: int) -> np.ndarray:
    block = np.empty((2 * len(values), stop - start), f32)
    for row in range(len(values)):
        source, plain, squared = values[row, start:stop], block[row], block[len(values) + row]
        for i in range(len(source)):
            plain[i], squared[i] = source[i], source[i] * source[i]
    return block


@kernel
def _fill_fold(logits: np.ndarray, start: int, sums: np.ndarray, biases: np.ndarray) -> None:
    for label in range(len(sums)):
        source, target = sums[label], logits[label, start:]
        for i in range(len(source)):
            target[i] = source[i] + biases[label]


@kernel
def mean_loss(logits: np.ndarray, classes: np.ndarray, weights: np.ndarray, sharpness: float) -> float:
    """The weighted log-loss, bounded so that a few mislabelled or freak examples cannot steer it."""
    probabilities, total = softmax(logits, sharpness), 0.0
    for i in range(len(classes)):
        total -= weights[i] * np.log((probabilities[classes[i], i] + _DOUBT) / (f32(1) + _DOUBT))
    return total


@kernel
def softmax(logits: np.ndarray, sharpness: float) -> np.ndarray:
    """The class probabilities, after multiplying the logits by `sharpness`."""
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
    return probabilities
