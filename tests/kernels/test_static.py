"""The static program for arm64, in a root that holds nothing else. tests/static has x86-64's."""

import pytest

from guests import ARM64
from harness.stacks import samples, share


@pytest.mark.scene("static", on=ARM64)
def test_the_static_program_profiles_redis(played):
    profile = played.profile()
    # The benchmark also asks for the server's settings.
    assert 1000 <= profile["requests"]["count"] <= 1002
    assert share(samples(profile), lambda row: row.whole and row.passes("aeMain", "main")) > 0.8
