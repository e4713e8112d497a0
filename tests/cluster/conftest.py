"""Each file of tests has a node of its own."""

import shutil

import pytest

from kubernetes import cluster_on
from node import booted


@pytest.fixture(scope="module")
def node(request, tmp_path_factory):
    """Its root is kept if a test failed, for the logs in var/log."""
    root, failed = tmp_path_factory.mktemp("node"), request.session.testsfailed
    with booted(root) as machine:
        yield machine
    if request.session.testsfailed == failed:
        shutil.rmtree(root)


@pytest.fixture(scope="module")
def cluster(node):
    return cluster_on(node)
