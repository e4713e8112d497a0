# make test-runtimes     every version in scripts/runtimes.txt live, and against its own profiler
# make record-runtimes   renews tests/runtimes/snapshots, or those of VERSIONS. They hold the path
#                        of RUNTIMES.

RUNTIMES ?= $(BUILD)/runtimes
RECORDING_OBJECTS := tests/runtimes/recording.o tests/runtimes/recording_file.o
RECORDER_OBJECTS := $(addprefix $(BUILD)/,$(RECORDING_OBJECTS) tests/runtimes/recorder.o)

$(RECORDER_OBJECTS): | $(SKELETON)
$(BUILD)/workloads/recorder: $(RECORDER_OBJECTS) $(filter-out %/cli/main.o,$(OBJECTS)) \
		| $(BUILD)/workloads
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

workloads: $(BUILD)/workloads/recorder
$(BUILD)/fuzz/fuzz_runtimes: $(addprefix $(BUILD)/fuzz/,$(RECORDING_OBJECTS))

RUNTIMES_ENV = PERFBPF=$(abspath $(PERFBPF)) PERFBPF_WORKLOADS=$(abspath $(BUILD)/workloads) \
	PERFBPF_RUNTIMES=$(abspath $(RUNTIMES)) PYTHONPATH=tests/system

.PHONY: runtimes test-runtimes record-runtimes
runtimes: $(BUILD)/perfbpf workloads
	scripts/install-runtimes $(RUNTIMES)

test-runtimes: runtimes
	$(RUNTIMES_ENV) $(PYTHON) -B -m pytest $(PYTEST_FLAGS) tests/system/runtimes tests/runtimes

record-runtimes: runtimes
	$(RUNTIMES_ENV) $(PYTHON) -B tests/runtimes/record.py $(VERSIONS)

-include $(RECORDER_OBJECTS:.o=.d)
