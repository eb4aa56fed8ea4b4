import pickle

import numpy as np
import pytest
import torch
from sklearn.base import clone

from evofs import EvofsError, SpectrogramClassifier
from evofs.core.storage import read_state, write_state
from evofs.nets import hardware
from evofs.nets.activations import LeakyADA
from evofs.nets.optimisers import orthogonalised
from evofs.nets.training import Trainer, _draw_rows


def stripes(count, seed=0):
    rng = np.random.default_rng(seed)
    y = np.arange(count) % 3
    images = rng.normal(size=(count, 16, 32)).astype(np.float32)
    for image, label in zip(images, y, strict=True):
        image[4 * label + 2 : 4 * label + 5] += 2
    return images, np.array(["low", "mid", "top"])[y]


def small(**settings):
    return SpectrogramClassifier(**{"epochs": 8, "batch_size": 12, "random_state": 0, "n_jobs": 1} | settings)


@pytest.fixture(scope="module")
def fitted():
    return small(device="cpu").fit(*stripes(48))


def test_cnn_learns(fitted):
    assert fitted.score(*stripes(30, seed=1)) > 0.9


def test_a_seed_repeats_and_leaves_torchs_generator_alone(fitted):
    before = torch.get_rng_state()
    again = clone(fitted).fit(*stripes(48))
    X = stripes(6, 1)[0]
    np.testing.assert_array_equal(again.predict_proba(X), fitted.predict_proba(X))
    assert torch.equal(before, torch.get_rng_state())


def test_a_saved_net_predicts_and_continues_identically(fitted, tmp_path):
    write_state(tmp_path / "net", fitted.to_state())
    loaded = SpectrogramClassifier.from_state(read_state(tmp_path / "net")).set_params(n_jobs=1, device="cpu")
    copied = pickle.loads(pickle.dumps(fitted))
    X, y = stripes(24, 2)
    np.testing.assert_array_equal(loaded.predict_proba(X), fitted.predict_proba(X))
    continued = loaded.continue_fit(X, y).predict_proba(X)
    np.testing.assert_array_equal(continued, copied.continue_fit(X, y).predict_proba(X))
    assert not np.array_equal(continued, fitted.predict_proba(X))
    assert loaded.score(X, y) > 0.9


@pytest.mark.parametrize(
    ("architecture", "activation", "channels"),
    [
        ("resnet18", "ada", 1),
        ("resnet18", "learned-ada", 1),
        ("resnet34", None, 2),
        ("resnet50", None, 2),
        ("resnet101", None, 2),
        ("resnest50d", None, 1),
    ],
)
def test_every_paper_architecture_takes_a_training_step(architecture, activation, channels):
    X = np.random.default_rng(0).normal(size=(2, channels, 32, 40)).astype(np.float16)
    y = [[1, np.nan], [0, 1]] if architecture == "resnest50d" else [0, 1]
    net = small(architecture=architecture, activation=activation, preset="paper", epochs=1).fit(X, y)
    first = net.net_.conv1[0] if architecture == "resnest50d" else net.net_.conv1
    before = first.weight.detach().clone()
    net.set_params(step_epochs=1).continue_fit(X, y)
    assert not torch.equal(before, first.weight)
    assert np.isfinite(net.predict_proba(X)).all()
    assert any(isinstance(module, LeakyADA) for module in net.net_.modules()) == bool(activation)


@pytest.mark.parametrize("learned", [False, True])
def test_leaky_ada_and_its_gradient(learned):
    x = torch.tensor([-2.0, 0.5, 2.0, 6.0], dtype=torch.float64, requires_grad=True)
    expected = [-0.02, 0.5 * np.exp(-0.25), 2 * np.exp(-1), 6 * np.exp(-3)]
    np.testing.assert_allclose(LeakyADA(learned=learned)(x).detach(), expected, rtol=1e-6)
    assert torch.autograd.gradcheck(LeakyADA(learned=learned), x)


@pytest.mark.parametrize("shape", [(16, 60), (60, 16)])
@pytest.mark.parametrize("precision", [torch.float32, torch.bfloat16])
def test_an_update_keeps_its_directions_and_evens_their_sizes(shape, precision):
    matrix = np.random.default_rng(0).normal(size=shape) * np.geomspace(1e-3, 1e-4, shape[1])
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    core = left.T @ orthogonalised(torch.tensor(matrix).to(precision)).double().numpy() @ right.T
    np.testing.assert_allclose(np.diag(core), 0.93, atol=0.3)
    np.testing.assert_allclose(core, np.diag(np.diag(core)), atol=0.06)


def test_cnn_learns_without_bfloat16(monkeypatch):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "AVX2")
    assert hardware.low_precision(torch.device("cpu")) is None
    assert small(device="cpu").fit(*stripes(48)).score(*stripes(30, seed=1)) > 0.9


def test_unknown_labels_add_nothing_to_the_loss():
    logits = torch.tensor([[0.0, 5.0], [-3.0, 0.0]], requires_grad=True)
    trainer = Trainer(torch.nn.Identity(), torch.device("cpu"), True, 0, 1)
    loss = trainer.loss(logits, torch.tensor([[1, np.nan], [np.nan, 0]]))
    loss.backward()
    assert loss.item() == pytest.approx(np.log(2))
    assert logits.grad.tolist() == [[-0.25, 0], [0, 0.25]]


def test_rows_are_drawn_by_weight():
    rng = np.random.default_rng(0)
    assert sorted(_draw_rows(np.ones(8), 2, 4, rng).ravel()) == list(range(8))
    assert np.bincount(_draw_rows(np.array([3.0, 0, 1, 0]), 1, 4, rng).ravel()).tolist() == [3, 0, 1]


def test_the_paper_preset_keeps_the_epoch_that_validates_best():
    X, y = stripes(48)
    misleading = (X, np.roll(y, 1))
    last = small(preset="paper").fit(X, y)
    chosen = small(preset="paper").fit(X, y, validation=misleading)
    assert chosen.score(*misleading) > last.score(*misleading)


def test_a_loss_that_is_not_finite_stops_training(fitted):
    X, y = stripes(24)
    with pytest.raises(FloatingPointError):
        pickle.loads(pickle.dumps(fitted)).continue_fit(X * np.nan, y)


@pytest.mark.parametrize(
    ("settings", "X", "message"),
    [
        ({"architecture": "resnet81"}, stripes(6)[0], "Did you mean"),
        ({"device": "cuda:99"}, stripes(6)[0], "no device"),
        ({}, np.zeros((6, 4)), "must have shape"),
        ({}, np.full((6, 8, 8), -np.inf), "infinite"),
    ],
)
def test_mistakes_are_named(settings, X, message):
    with pytest.raises(EvofsError, match=message):
        small(**settings).fit(X, stripes(6)[1])


def test_gpus_are_taken_in_turn(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    assert [str(hardware.choose_device(None, turn)) for turn in range(3)] == ["cuda:0", "cuda:1", "cuda:0"]
    assert str(hardware.choose_device("cuda:1", 0)) == "cuda:1"
