"""Each kernel beside a slow, plain version of what it should compute."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, softmax
from scipy.stats import norm

from evofs.selection import kernels, relief, weight_evolution
from evofs.selection.sample import draw_sample
from evofs.selection.scaling import Scaler
from evofs.selection.settings import DEFAULT, PAPER
from evofs.selection.training import make_trainer
from evofs.selection.trees import Structure
from evofs.selection.workers import SERIAL

FUNCTIONS = [lambda x: x, expit, np.tanh, lambda x: np.maximum(x, 0), lambda x: np.exp(-(x**2))]
DEEP = Structure((0, 2, 5), ((("identity", 1), ("tanh", 3), ("gaussian", 2)), (("sigmoid", 2), ("relu", 4))))


@pytest.fixture
def sample():
    rng = np.random.default_rng(1)
    classes = rng.choice(3, 90, p=[0.5, 0.3, 0.2])
    X = rng.normal(size=(90, 6)) @ rng.normal(size=(6, 6)) + 3 * rng.normal(size=(3, 6))[classes]
    return draw_sample(X, classes, np.arange(90) % 7, Scaler.fit(X), 0, SERIAL)


def discriminant(train, classes, test, shrinkage):
    means = np.array([train[classes == label].mean(axis=0) for label in range(3)])
    within = np.cov(train - means[classes], rowvar=False, bias=True)
    precision = np.linalg.inv(within + shrinkage * train.var(axis=0).mean() * np.eye(train.shape[1]))
    return softmax(
        [[-0.5 * (row - mean) @ precision @ (row - mean) for mean in means] for row in test], axis=1
    )


def naive_bayes(train, classes, test, floor):
    parts = [train[classes == label] for label in range(3)]
    logs = [
        norm.logpdf(test, part.mean(axis=0), np.sqrt(part.var(axis=0) + floor)).sum(axis=1) for part in parts
    ]
    return softmax(np.transpose(logs), axis=1)


@pytest.mark.parametrize(
    ("kernel", "reference"), [(kernels.out_of_fold_logits, discriminant), (kernels.naive_logits, naive_bayes)]
)
def test_out_of_fold_logits_equal_refitting_without_the_fold(sample, kernel, reference):
    logits = kernel(sample.columns, sample.membership, sample.bounds, sample.counts_outside, 0.3)
    X = sample.columns.T.astype(float)
    for fold in range(5):
        held = sample.folds == fold
        expected = reference(X[~held], sample.classes[~held], X[held], 0.3)
        assert_allclose(softmax(logits.T[held], axis=1), expected, atol=1e-4)


def test_a_trained_linear_network_is_the_shrunk_discriminant(sample):
    network, X = make_trainer(sample, DEFAULT, 0).train(Structure((1, 3, 4))), sample.columns[[1, 3, 4]].T
    assert_allclose(
        network.probabilities(X), discriminant(X, sample.classes, X, DEFAULT.shrinkage), atol=1e-4
    )


def test_activations():
    sums = np.tile(np.linspace(-40, 40, 801, dtype=np.float32), (5, 1))
    expected = [function(row.astype(float) + 0.5) for function, row in zip(FUNCTIONS, sums, strict=True)]
    kernels.activate(sums, np.full(5, 0.5, np.float32), np.arange(5))
    assert_allclose(sums, expected, atol=1e-5)


def test_softmax_and_loss(sample):
    logits = np.random.default_rng(0).normal(0, 8, (3, 90)).astype(np.float32)
    expected = softmax(0.7 * logits.astype(float), axis=0)
    assert_allclose(kernels.softmax(logits, 0.7), expected, atol=1e-5)
    losses = -np.log((expected[sample.classes, np.arange(90)] + 0.02) / 1.02)
    by_class = np.mean([losses[sample.classes == label].mean() for label in range(3)])
    assert kernels.mean_loss(logits, sample.classes, sample.loss_weights, 0.7) == pytest.approx(
        by_class, 1e-4
    )


def test_largest_correlation(sample):
    values = sample.columns + np.float32(3)
    assert kernels.largest_correlation(values) == pytest.approx(
        np.abs(np.triu(np.corrcoef(values), 1)).max(), 1e-4
    )
    assert kernels.largest_correlation(values[:1]) == 0


def test_drawn_layer(sample):
    draws, X = np.random.default_rng(0).random((5, 3)), sample.columns.T
    weights, biases, outputs = kernels.drawn_layer(sample.columns, np.arange(5), draws)
    for neuron, (first, second, offset) in enumerate(draws):
        along = X @ (X[int(first * 90)] - X[int(second * 90)])
        sums = (along - along.mean()) / along.std() + 2 * offset - 1
        assert_allclose(X @ weights[neuron] + biases[neuron], sums, atol=1e-4)
        assert_allclose(outputs[neuron], FUNCTIONS[neuron](sums), atol=1e-4)


def test_relief(sample):
    X, queries = sample.columns.T, np.ascontiguousarray(sample.columns[:, :20])
    weights, expected = np.linspace(0.5, 1, 20, dtype=np.float32), np.zeros(6)
    for query in range(20):
        order = np.argsort(np.linalg.norm(X - X[query], axis=1))
        order = order[sample.folds[order] != sample.folds[query]]
        same = sample.classes[order] == sample.classes[query]
        gaps = np.abs(X[order[~same][:5]] - X[query]) - np.abs(X[order[same][:5]] - X[query])
        expected += weights[query] * gaps.sum(axis=0)
    nearest = relief.nearest_examples(sample.columns, queries, sample.classes, sample.folds)
    assert_allclose(relief.relief_scores(sample.columns, nearest, weights), expected, rtol=1e-4)


def test_the_compiled_forward_pass_equals_the_saved_network(sample):
    trainer = make_trainer(sample, PAPER, 0)
    expected = trainer.train(DEEP).logits(sample.columns[list(DEEP.inputs)].T.astype(float))
    assert_allclose(trainer.training_logits(DEEP).T, expected, atol=1e-4)


def test_a_deep_network_reads_out_its_last_layer(sample):
    network, X = (
        make_trainer(sample, DEFAULT, 0).train(DEEP),
        sample.columns[list(DEEP.inputs)].T.astype(float),
    )
    hidden = X
    for codes, (matrix, biases) in zip(
        [[0, 2, 2, 2, 4, 4], [1, 1, 3, 3, 3, 3]], network.weights, strict=False
    ):
        sums = hidden @ matrix.T + biases
        hidden = np.column_stack(
            [FUNCTIONS[code](column) for code, column in zip(codes, sums.T, strict=True)]
        )
    expected = discriminant(hidden, sample.classes, hidden, DEFAULT.hidden_shrinkage)
    assert_allclose(network.probabilities(X), expected, atol=1e-3)


def test_evolving_weights_raises_accuracy_and_follows_the_seed(sample):
    shape = np.array([6, 3]), np.zeros(3, int)

    def evolve(generations, seed):
        data = sample.columns, sample.classes, sample.importance
        return weight_evolution.evolve_weights(*data, *shape, 20, generations, seed)

    def accuracy(genes):
        logits = genes[:18].reshape(3, 6) @ sample.columns + genes[18:, None]
        return np.mean(logits.argmax(axis=0) == sample.classes)

    assert accuracy(evolve(0, 1)) < 0.9 < accuracy(evolve(30, 1))
    assert np.array_equal(evolve(3, 1), evolve(3, 1))
    assert not np.array_equal(evolve(3, 1), evolve(3, 2))
