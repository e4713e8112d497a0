# make arm64           perfbpf, dynamic and static, and the guests' workloads for arm64, in $(BUILD)/arm64
# make test-kernels    tests/kernels, in QEMU; KERNEL_TESTS and PYTEST_FLAGS narrow it

KERNEL_TESTS ?= tests/kernels
ARM64_GOALS ?= guest-programs static
GUEST_WORKLOADS := $(sort $(shell sed -n 's/^\# workloads://p' tests/kernels/scenes/*.sh))

.PHONY: arm64 guest-programs test-kernels
guest-programs: $(BUILD)/perfbpf $(GUEST_WORKLOADS:%=$(BUILD)/workloads/%)

arm64:
	sysroot=$$(scripts/fetch-sysroot) && $(MAKE) --no-print-directory SYSROOT=$$sysroot \
		BUILD=$(BUILD)/arm64 $(ARM64_GOALS)

test-kernels: guest-programs arm64
	PERFBPF=$(abspath $(BUILD)/perfbpf) PERFBPF_WORKLOADS=$(abspath $(BUILD)/workloads) \
		$(PYTHON) -m pytest $(PYTEST_FLAGS) $(KERNEL_TESTS)
