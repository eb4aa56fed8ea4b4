"""The two presets, as settings of one engine."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Settings:
    """The values here are the default preset. docs/selection.md gives the reason for each."""

    population_size: int = 12
    generations: int = 80
    patience: int | None = 25
    """Generations without progress that count as a plateau."""
    hard_gate: bool = False
    """Whether PS removes columns, or only sets their chance of being drawn."""
    rankings: tuple[str, ...] = ("logistic", "relief")
    """What seeds the first generation, beside PS and chance."""
    evolve_weights: bool = False
    """Whether a genetic algorithm trains each network, which is then scored by its training accuracy."""
    archive: bool = True
    """Whether parents come from the best networks so far, or from the last generation."""
    self_adjust: bool = True
    objective_shares: tuple[float, float, float] = (0.05, 0.9, 0.05)
    """How often a parent is drawn by correlation, by accuracy and by complexity."""
    crossover_rate: float = 0.2
    neuron_share: float = 0.05
    """How often a new leaf is a block of neurons."""
    block_sizes: tuple[int, ...] = (16, 32, 64)
    max_width: int = 128
    max_layers: int = 3
    shrinkage: float = 0.5
    """What a linear network's readout adds to its covariance, as a share of the mean variance."""
    hidden_shrinkage: float = 0.07
    naive_share: float = 0.5
    """The share of a network's loss that comes from naive Bayes on its inputs."""
    rank_price: float = 1.5
    """What an input pays for its place in the rankings, in nats per unit of log rank."""
    input_price: float = 0.0015
    """With no feature budget, the share of a blind guess's loss that each input must save."""


DEFAULT = Settings()

PAPER = Settings(
    population_size=50,
    generations=50,
    patience=None,
    hard_gate=True,
    rankings=(),
    evolve_weights=True,
    archive=False,
    objective_shares=(1 / 3, 1 / 3, 1 / 3),
    crossover_rate=1.0,
    neuron_share=0.25,
    block_sizes=(1,),
    max_width=32,
    naive_share=0.0,
    rank_price=0.0,
    input_price=0.0,
)

PRESETS = {"default": DEFAULT, "paper": PAPER}


def for_hidden_layers(settings: Settings) -> Settings:
    """Settings for the short search that widens the selected network before an ensemble is chosen."""
    return replace(
        settings,
        population_size=4,
        generations=2,
        crossover_rate=0.5,
        neuron_share=1.0,
        block_sizes=(256, 512),
        max_width=512,
        naive_share=0.0,
        rank_price=0.0,
    )
