"""The static program, where there is nothing else. These tests need root."""

import shutil

import pytest

from roots import STATIC, Root


@pytest.fixture
def empty(tmp_path):
    """A root that holds only /perfbpf."""
    root = Root(tmp_path / "root")
    root.folder.mkdir()
    shutil.copy(STATIC, root.folder)
    return root
