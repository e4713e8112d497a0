# make test-static     tests/static, as root: the static program and the package, in bare roots

STATIC_WORKLOADS := steady $(foreach name,heap stacks,$(name) $(name)_musl $(name)_musl_static)

.PHONY: test-static static-roots
static-roots:
	scripts/fetch-root bookworm
	scripts/fetch-root trixie

test-static: deb static-roots $(STATIC_WORKLOADS:%=$(BUILD)/workloads/%)
	PERFBPF=$(abspath $(BUILD)/perfbpf) PERFBPF_WORKLOADS=$(abspath $(BUILD)/workloads) \
		$(PYTHON) -m pytest $(PYTEST_FLAGS) tests/static
