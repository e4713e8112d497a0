"""The BPF programs as the oldest and the newest clang build them."""

import pytest

from harness.compilers import AGES, assert_every_program_loaded, assert_known_answers

pytestmark = [pytest.mark.scene("compilers"), pytest.mark.parametrize("age", AGES)]


def test_every_program_loads(played, guest, age):
    assert_every_program_loaded(played.text(f"{age}.programs"), guest.kernel != "6.1")


def test_a_profile_has_the_known_answers(played, age):
    assert_known_answers(played.profile(age))
