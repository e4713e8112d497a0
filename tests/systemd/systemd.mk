# make test-systemd    tests/systemd, as root: the package and its unit, in a Debian that systemd boots

.PHONY: test-systemd
test-systemd: deb
	root=$$(scripts/fetch-root bookworm systemd dbus redis-server) && PERFBPF_ROOT=$$root \
		PERFBPF=$(abspath $(BUILD)/perfbpf) $(PYTHON) -m pytest $(PYTEST_FLAGS) tests/systemd
