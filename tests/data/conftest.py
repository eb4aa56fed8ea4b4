import pytest


@pytest.fixture
def write(tmp_path):
    """Write a file below the test's folder. Readers never open audio, so an empty file stands for a clip."""

    def write(name, text="", encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode(encoding))
        return path

    return write
