# make test-cluster    tests/cluster, as root: Kubernetes, Docker and Podman, on a node that has
#                      namespaces and a Debian root of its own

KUBERNETES_VERSION := 1.34
KUBERNETES ?= $(BUILD)/kubernetes-$(KUBERNETES_VERSION)
NODE_PACKAGES := containerd runc containernetworking-plugins podman docker.io docker-cli \
	etcd-server prometheus iproute2 iptables redis-server busybox-static tini mount

$(KUBERNETES)/bin/kubelet:
	@command -v micromamba >/dev/null || \
		{ echo 'this needs micromamba: see mamba.readthedocs.io.' >&2; false; }
	micromamba create --yes --quiet --prefix $(abspath $(KUBERNETES)) --override-channels \
		--channel conda-forge $(patsubst %,kubernetes-%=$(KUBERNETES_VERSION),server node client)

.PHONY: test-cluster
test-cluster: static $(KUBERNETES)/bin/kubelet
	node=$$(scripts/fetch-root trixie $(NODE_PACKAGES)) && base=$$(scripts/fetch-root bookworm) && \
	PERFBPF=$(abspath $(BUILD)/perfbpf) PERFBPF_NODE_ROOT=$$node PERFBPF_BASE_ROOT=$$base \
		PERFBPF_KUBERNETES=$(abspath $(KUBERNETES))/bin \
		$(PYTHON) -B -m pytest $(PYTEST_FLAGS) tests/cluster
