import errno
import json
import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from safetensors.numpy import save_file

from evofs.core.errors import EvofsError
from evofs.core.storage import as_stored, read_json, read_state, write_json, write_state

DTYPES = st.sampled_from(["bool", "uint8", "int32", "int64", "float16", "float32", "float64"])
LEAVES = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.floats(),
    st.text(),
    arrays.arrays(DTYPES, arrays.array_shapes(min_dims=0, min_side=0)),
)
KEYS = st.one_of(st.text(), st.sampled_from(["arrays", "values", "0"]))
STATES = st.dictionaries(KEYS, st.recursive(LEAVES, lambda v: st.lists(v) | st.dictionaries(KEYS, v)))


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("storage") / "state.safetensors"


@given(STATES)
def test_a_state_comes_back_as_it_was_saved(path, state):
    write_state(path, state)
    np.testing.assert_equal(read_state(path), state)
    np.testing.assert_equal(as_stored(state), state)


def test_arrays_keep_their_type_and_order_and_can_be_changed(path):
    grid = np.arange(12, dtype=np.float32).reshape(3, 4)
    write_state(path, {"views": [grid.T, grid[::2, ::-1]]})
    transposed, strided = read_state(path)["views"]
    np.testing.assert_array_equal(transposed, grid.T, strict=True)
    np.testing.assert_array_equal(strided, grid[::2, ::-1], strict=True)
    assert transposed.flags.writeable


def test_other_types_come_back_as_json_has_them(path):
    state = {"pair": (1, 2), "names": np.array(["a", "b"]), "count": np.int64(3), 4: None}
    write_state(path, state)
    assert (
        read_state(path) == as_stored(state) == {"pair": [1, 2], "names": ["a", "b"], "count": 3, "4": None}
    )


@given(st.floats(0, 1, exclude_max=True), st.integers(0, 7))
def test_a_flipped_bit_is_noticed_or_harmless(path, place, bit):
    state = {"name": "anger", "weights": np.linspace(0, 1, 40)}
    write_state(path, state)
    content = bytearray(path.read_bytes())
    content[int(place * len(content))] ^= 1 << bit
    path.write_bytes(content)
    try:
        loaded = read_state(path)
    except EvofsError as error:
        assert "is damaged" in str(error)
    else:
        np.testing.assert_equal(loaded, state)


def test_another_program_s_safetensors_file_is_refused(path):
    save_file({"weight": np.ones(3)}, path)
    with pytest.raises(EvofsError, match="evofs did not write it"):
        read_state(path)


def test_a_full_disk_is_an_error_that_leaves_the_old_file(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    write_state(tmp_path / "state", {"version": 1})
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(EvofsError, match="state could not be written: No space left"):
        write_state(tmp_path / "state", {"version": 2})
    assert read_state(tmp_path / "state") == {"version": 1}
    assert [each.name for each in tmp_path.iterdir()] == ["state"]


def test_json_is_strict(tmp_path):
    write_json(tmp_path / "a.json", {"p": float("nan"), "counts": np.array([1, 2]), "where": tmp_path})
    assert json.loads((tmp_path / "a.json").read_text()) == {
        "p": None,
        "counts": [1, 2],
        "where": str(tmp_path),
    }


@pytest.mark.parametrize("content", [b"", b'{"cut": ', b"\xff\xfe\xfd", b"[" * 100_000], ids=len)
def test_damaged_json_is_named(tmp_path, content):
    (tmp_path / "a.json").write_bytes(content)
    with pytest.raises(EvofsError, match=r"a\.json is damaged"):
        read_json(tmp_path / "a.json")
