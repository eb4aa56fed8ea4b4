"""The paper's way to train a network: a one-criterion genetic algorithm over its weights, compiled."""

import numpy as np

from evofs.selection.kernels import activate, f32, kernel

_MUTATED_SHARE = 0.1


@kernel
def forward(genes: np.ndarray, values: np.ndarray, sizes: np.ndarray, activations: np.ndarray) -> np.ndarray:
    """The logits of the network whose genes are each layer's weights and then its biases."""
    gene, neuron = 0, 0
    for layer in range(len(sizes) - 1):
        n_in, n_out = sizes[layer], sizes[layer + 1]
        values = np.dot(genes[gene : gene + n_out * n_in].reshape(n_out, n_in), values)
        gene += n_out * n_in
        activate(values, genes[gene : gene + n_out], activations[neuron : neuron + n_out])
        gene, neuron = gene + n_out, neuron + n_out
    return values


@kernel
def _accuracy(logits: np.ndarray, classes: np.ndarray, importance: np.ndarray) -> np.float32:
    tops, winners = logits[0].copy(), np.zeros(len(classes), np.int32)
    for label in range(1, len(logits)):
        row = logits[label]
        for i in range(len(classes)):
            winners[i] = label if row[i] > tops[i] else winners[i]
            tops[i] = max(tops[i], row[i])
    right = f32(0)
    for i in range(len(classes)):
        right += importance[i] if winners[i] == classes[i] else f32(0)
    return right


@kernel
def _tournament(fitness: np.ndarray) -> int:
    winner = np.random.randint(len(fitness))
    for _ in range(2):
        rival = np.random.randint(len(fitness))
        winner = rival if fitness[rival] > fitness[winner] else winner
    return winner


@kernel
def _breed(population: np.ndarray, fitness: np.ndarray, child: np.ndarray) -> None:
    first, second = population[_tournament(fitness)], population[_tournament(fitness)]
    blend = f32(np.random.uniform(-0.25, 1.25))
    for gene in range(len(child)):
        child[gene] = first[gene] + blend * (second[gene] - first[gene])
    for _ in range(1 + int(_MUTATED_SHARE * len(child))):
        child[np.random.randint(len(child))] += np.random.normal(0, 0.5)


@kernel
def evolve_weights(
    values: np.ndarray,
    classes: np.ndarray,
    importance: np.ndarray,
    sizes: np.ndarray,
    activations: np.ndarray,
    population_size: int,
    generations: int,
    seed: int,
) -> np.ndarray:
    """The genes with the best weighted accuracy. `sizes` and `activations` include the output layer."""
    np.random.seed(seed)  # Inside a kernel, this generator belongs to the calling thread.
    n_genes = 0
    for layer in range(len(sizes) - 1):
        n_genes += (sizes[layer] + 1) * sizes[layer + 1]
    population, fitness = np.empty((population_size, n_genes), f32), np.zeros(population_size)
    for member in range(population_size):
        for gene in range(n_genes):
            population[member, gene] = np.random.normal(0, 0.5)
        fitness[member] = _accuracy(
            forward(population[member], values, sizes, activations), classes, importance
        )
    child = np.empty(n_genes, f32)
    for _ in range(population_size * generations):
        _breed(population, fitness, child)
        score, worst = (
            _accuracy(forward(child, values, sizes, activations), classes, importance),
            fitness.argmin(),
        )
        if score >= fitness[worst]:
            fitness[worst] = score
            for gene in range(n_genes):
                population[worst, gene] = child[gene]
    return population[fitness.argmax()].copy()
