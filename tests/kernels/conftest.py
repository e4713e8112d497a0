"""A test names its scene. Each guest boots once, and plays every scene that the chosen tests name.

A scene is a shell script in scenes/. The tests judge, on the host, the files that it leaves.
"""

from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import pytest

pytest.register_assert_rewrite("guests")

from guests import SUPPORTED, Played, boot  # noqa: E402

GUESTS_AT_ONCE = 2


def pytest_configure(config):
    config.addinivalue_line("markers", "scene(name, on=SUPPORTED): what to play, in which guests")


def pytest_generate_tests(metafunc):
    if marker := metafunc.definition.get_closest_marker("scene"):
        metafunc.parametrize("guest", marker.kwargs.get("on", SUPPORTED), ids=str)


def scene_of(test):
    return test.get_closest_marker("scene").args[0]


@pytest.fixture(scope="session")
def boots(request, tmp_path_factory):
    """For each guest, its future folder of results."""
    scenes = defaultdict(set)
    for test in request.session.items:
        if test.get_closest_marker("scene"):
            scenes[test.callspec.params["guest"]].add(scene_of(test))
    slowest_first = sorted(scenes, key=lambda guest: guest.architecture != "arm64")
    with ThreadPoolExecutor(GUESTS_AT_ONCE) as pool:
        yield {
            guest: pool.submit(boot, guest, scenes[guest], tmp_path_factory.mktemp(f"{guest}-"))
            for guest in slowest_first
        }


@pytest.fixture
def played(request, guest, boots):
    """What the test's scene left."""
    return Played(boots[guest].result() / scene_of(request.node))
