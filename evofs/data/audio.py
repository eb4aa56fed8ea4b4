"""The one way in for audio: any format, as mono float samples, a block at a time."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, groupby, islice
from math import inf, isnan
from pathlib import Path
from typing import Any

import numpy as np

from evofs.core import limits
from evofs.core.errors import EvofsError, require

SUFFIXES = frozenset(
    {".wav", ".wave", ".w64", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".m4a", ".mp4", ".aac", ".aif"}
    | {".aiff", ".aifc", ".au", ".caf", ".webm", ".sph", ".amr", ".wma", ".wv"}
)
# Playlists are left out, since they can name other files and network addresses.
_CONTAINERS = "wav,w64,flac,ogg,mp3,mov,aac,aiff,au,caf,matroska,nistsphere,amr,asf,wv"
# openSMILE casts to 16 bits without clipping, so +1.0 would wrap around.
_PEAK = 32767 / 32768
_BLOCK = 1 << 16
# Lossy decoders need some sound before their output settles.
_RUN_UP_SECONDS = 1.0


class AudioError(EvofsError):
    """One clip cannot be used. Others may be fine."""

    def __init__(self, path: object, reason: str) -> None:
        super().__init__(path, reason)
        self.reason = reason

    def __str__(self) -> str:
        return "{}: {}".format(*self.args)


def read_audio(
    path: str | Path, rate: int, start: float | None = None, end: float | None = None
) -> np.ndarray:
    """Return what there is of a recording between `start` and `end` seconds, as mono float32 at `rate`."""
    with open_audio(path, start, end) as (native_rate, blocks):
        return np.concatenate(list(resampled(blocks, native_rate, rate)))


def audio_info(path: str | Path) -> tuple[int, float]:
    """Return a recording's sample rate and its length in seconds, from the header where that has it."""
    with _opened(path) as stream:
        rate = _rate(stream)
        return rate, _stated_seconds(stream) or sum(map(len, _decoded(stream, 0, inf))) / rate


@contextmanager
def open_audio(
    path: str | Path, start: float | None = None, end: float | None = None
) -> Iterator[tuple[int, Iterator[np.ndarray]]]:
    """Yield a recording's own sample rate, and its mono blocks between `start` and `end` seconds."""
    start = 0.0 if start is None or isnan(start) else max(start, 0.0)
    end = inf if end is None or isnan(end) else end
    with _opened(path) as stream:
        _check_length(path, min(end, _stated_seconds(stream)) - start)
        yield _rate(stream), _checked(path, _decoded(stream, start, end), _rate(stream), start)


def as_mono(samples: np.ndarray) -> np.ndarray:
    """Turn (channels, samples) or (samples,) of any number type into float32 with full scale at 1."""
    if samples.dtype.kind in "iu":
        half = 2.0 ** (8 * samples.itemsize - 1)
        samples = samples / half - (samples.dtype.kind == "u")
    return np.atleast_2d(samples).mean(axis=0, dtype=np.float32)


def resampled(blocks: Iterable[np.ndarray], native_rate: int, rate: int) -> Iterator[np.ndarray]:
    """Bring blocks to `rate`, and clip them to what 16 bits hold."""
    clipped = (block.clip(-1, _PEAK) for block in blocks)
    if native_rate == rate:
        yield from clipped
        return
    resampler = require("soxr", "audio").ResampleStream(native_rate, rate, 1, dtype="float32")
    for block in clipped:
        yield resampler.resample_chunk(block).clip(-1, _PEAK)
    yield resampler.resample_chunk(np.empty(0, np.float32), last=True).clip(-1, _PEAK)


@contextmanager
def _opened(path: str | Path) -> Iterator[Any]:
    av = require("av", "audio")
    # FFmpeg would search many packets of a WAV for a hidden codec, which takes longer than decoding it.
    options = {"format_whitelist": _CONTAINERS, "max_probe_packets": "1"}
    try:
        with av.open(str(Path(path).absolute()), options=options) as container:
            streams = [each for each in container.streams.audio if _rate(each)]
            if not streams:
                raise AudioError(path, _why_unreadable(Path(path)))
            yield streams[0]
    except av.FFmpegError as error:
        raise AudioError(path, _why_unreadable(Path(path))) from error


def _why_unreadable(path: Path) -> str:
    try:
        with path.open("rb") as file:
            head = file.read(64)
    except FileNotFoundError:
        return "not found"
    except OSError as error:
        return f"cannot be opened ({error.strerror})"
    if head.startswith(b"version https://git-lfs"):
        return "a Git LFS pointer, not audio (fetch the audio with `git lfs pull`)"
    return "not audio, or damaged" if head else "empty"


def _rate(stream: Any) -> int:
    return stream.codec_context.rate if stream.codec_context else 0


def _stated_seconds(stream: Any) -> float:
    if stream.duration:
        return float(stream.duration * stream.time_base)
    return (stream.container.duration or 0) / 1e6


def _check_length(path: str | Path, seconds: float) -> None:
    try:
        limits.CLIP_SECONDS.check(seconds, "too long: it")
    except EvofsError as error:
        raise AudioError(path, str(error)) from None


def _decoded(stream: Any, start: float, end: float) -> Iterator[np.ndarray]:
    first, last = round(start * _rate(stream)), end if end == inf else round(end * _rate(stream))
    position, frames = _frames_from(stream, start)
    for block in _blocks(frames):
        wanted = block[max(first - position, 0) : int(max(min(last - position, len(block)), 0))]
        if len(wanted):
            yield wanted
        position += len(block)
        if position >= last:
            return


def _frames_from(stream: Any, start: float) -> tuple[int, Iterator[Any]]:
    """Return decoded frames that begin at or before `start`, and the sample at which they begin."""
    frames = stream.container.decode(stream)
    opening = next(frames, None)
    if opening is None:
        return 0, iter(())
    if start <= 2 * _RUN_UP_SECONDS or opening.pts is None:
        return 0, chain([opening], frames)
    target = min(start, _stated_seconds(stream) or start) - _RUN_UP_SECONDS
    stream.container.seek(opening.pts + int(max(target, 0) / stream.time_base), stream=stream)
    frames = stream.container.decode(stream)
    # The first frames after a seek can carry rough times.
    landed = next(islice(frames, 2, None), None)
    if landed is None:
        return 0, iter(())
    return round((landed.pts - opening.pts) * stream.time_base * _rate(stream)), chain([landed], frames)


def _blocks(frames: Iterator[Any]) -> Iterator[np.ndarray]:
    """Join a codec's small frames, because NumPy's cost per call would outweigh the decoding."""
    for _, alike in groupby(frames, lambda frame: (frame.format.name, frame.layout.nb_channels)):
        held, size = [], 0
        for frame in alike:
            samples = frame.to_ndarray()
            held.append(samples if frame.format.is_planar else samples.reshape(frame.samples, -1).T)
            size += frame.samples
            if size >= _BLOCK:
                yield as_mono(np.hstack(held))
                held, size = [], 0
        if held:
            yield as_mono(np.hstack(held))


def _checked(path: str | Path, blocks: Iterator[np.ndarray], rate: int, start: float) -> Iterator[np.ndarray]:
    length = 0
    for block in blocks:
        length += len(block)
        _check_length(path, length / rate)
        if not np.abs(block).max() < 100:
            raise AudioError(path, "its samples are not numbers, or lie far outside −1 to 1")
        yield block
    if not length:
        raise AudioError(path, "the segment lies past the end of the recording" if start else "empty")
