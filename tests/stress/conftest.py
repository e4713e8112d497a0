"""The worst day. These tests need root, and use the harness of tests/system."""

import os
import resource

import pytest

pytest.register_assert_rewrite("ordeal")

from ordeal import storming  # noqa: E402


@pytest.fixture(scope="session", autouse=True)
def room():
    """Descriptors for every connection, and priority, without which requests do not come fast."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    os.setpriority(os.PRIO_PROCESS, 0, -10)


@pytest.fixture
def storm():
    with storming() as started:
        yield started
