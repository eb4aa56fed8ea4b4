"""Nets by name: `cnn`, or any of timm's."""

from collections.abc import Sequence

from torch import nn

from evofs.core.errors import EvofsError, require, unknown
from evofs.nets.activations import ACTIVATIONS
from evofs.nets.compact import CompactNet


def check_architecture(name: str, others: Sequence[str] = ()) -> None:
    """`others` are further names that the user may have meant."""
    # timm takes seconds to import, so `cnn` does without it.
    if name != "cnn" and not require("timm", "deep").is_model(name):
        raise unknown("architecture", name, [*others, "cnn", *require("timm", "deep").list_models()])


def build_net(
    name: str, shape: list[int], outputs: int, activation: str | None, pretrained: bool
) -> nn.Module:
    """Build a net for images of `shape`. With no `activation` it keeps the architecture's own."""
    check_architecture(name)
    if activation is not None and activation not in ACTIVATIONS:
        raise unknown("activation", activation, ACTIVATIONS)
    if name == "cnn":
        if pretrained:
            raise EvofsError("cnn has no pretrained weights. Use a timm architecture such as resnet18.")
        return CompactNet(shape[0], shape[1], outputs, ACTIVATIONS[activation or "relu"])
    options = {"act_layer": ACTIVATIONS[activation]} if activation else {}
    try:
        return require("timm", "deep").create_model(
            name, pretrained=pretrained, in_chans=shape[0], num_classes=outputs, **options
        )
    except (OSError, RuntimeError, TypeError) as error:
        raise EvofsError(f"timm could not build {name}: {error}") from error
