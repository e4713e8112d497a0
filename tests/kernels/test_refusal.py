"""A kernel that lacks or withholds what perfbpf needs."""

import pytest

from guests import TOO_OLD, X86


@pytest.mark.scene("refusal", on=TOO_OLD)
def test_a_kernel_too_old_is_refused_in_one_line(played):
    assert played.text("release").startswith("5.10.")
    assert played.number("refused") == 3
    assert played.text("stdout") == ""
    (line,) = played.text("stderr").splitlines()
    assert line.startswith("perfbpf: ")
    assert "kernel" in line and "6.1" in line


@pytest.mark.scene("paranoid", on=X86)
def test_the_remedy_for_debians_paranoid_level_works(played):
    assert played.number("level") == 3
    assert played.number("refused") == 3
    (line,) = played.text("stderr").splitlines()
    assert "does not honour CAP_PERFMON" in line
    assert "set kernel.perf_event_paranoid to 2" in line
    assert "perfbpf can profile here" in played.text("report")
