"""The walk through an interpreter's frames, under each kernel's verifier and on arm64."""

import pytest

from harness.runtimes import DEBIAN, assert_hot_frames, dozing

pytestmark = pytest.mark.scene("python")


def test_python_is_named_computing_and_asleep(played):
    profile = played.profile()
    assert_hot_frames(profile, DEBIAN["python"], at_least=0.95)
    assert dozing(profile, DEBIAN["python"])
