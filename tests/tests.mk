# make test            unit and system tests
# make test-unit       every test_NAME.c under tests/unit; test-unit-NAME runs one
# make test-system     pytest, as root; SYSTEM_TESTS and PYTEST_FLAGS narrow it
# make fuzz            every tests/fuzz/fuzz_NAME.c for FUZZ_SECONDS; fuzz-NAME runs one

# Debian's modules belong to the system's interpreter, which need not lead PATH.
PYTHON ?= /usr/bin/python3
PERFBPF ?= $(BUILD)/perfbpf
SYSTEM_TESTS ?= tests/system
FUZZ_SECONDS ?= 3
FUZZ_SEED ?= 1

UNIT_SOURCES := $(sort $(shell find tests/unit -name 'test_*.c'))
UNIT_OBJECTS := $(UNIT_SOURCES:%.c=$(BUILD)/%.o)
UNIT_NAMES := $(patsubst test_%.c,%,$(notdir $(UNIT_SOURCES)))
UNIT_PROGRAMS := $(UNIT_NAMES:%=$(BUILD)/tests/unit/test_%)
UNIT_RUNS := $(UNIT_NAMES:%=test-unit-%)

FUZZ_NAMES := $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_PROGRAMS := $(FUZZ_NAMES:%=$(BUILD)/fuzz/fuzz_%)
FUZZ_RUNS := $(FUZZ_NAMES:%=fuzz-%)
FUZZ_SOURCES := $(call sources_in,$(addprefix user/,util profile analyze render binary runtimes))
FUZZ_FLAGS := -O1 -g -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all

# The objects of one fuzz target. A first line `/* links: a.c b.c */` adds sources.
fuzz_links = $(wildcard $(shell sed -n '1s|^/\* links: \(.*\) \*/$$|\1|p' $(1)))
fuzz_objects = $(patsubst %.c,$(BUILD)/fuzz/%.o,$(sort $(1) $(FUZZ_SOURCES) $(call fuzz_links,$(1))))

.PHONY: test test-unit test-system unit-programs fuzz fuzz-programs $(UNIT_RUNS) $(FUZZ_RUNS)
test: test-unit test-system
test-unit: $(UNIT_RUNS)
unit-programs: $(UNIT_PROGRAMS)
fuzz: $(FUZZ_RUNS)
fuzz-programs: $(FUZZ_PROGRAMS)

$(UNIT_OBJECTS): | $(SKELETON)
$(foreach object,$(UNIT_OBJECTS),$(eval $(BUILD)/tests/unit/$(notdir $(object:.o=)): $(object)))
$(UNIT_PROGRAMS): $(filter-out $(BUILD)/user/cli/main.o,$(OBJECTS))
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS) -lcmocka

$(BUILD)/tests/unit/test_cpus: LDLIBS += -Wl,--wrap=syscall

$(UNIT_RUNS): test-unit-%: $(BUILD)/tests/unit/test_%
	$<

test-system: $(BUILD)/perfbpf workloads
	PERFBPF=$(abspath $(PERFBPF)) PERFBPF_WORKLOADS=$(abspath $(BUILD)/workloads) \
		$(PYTHON) -m pytest $(PYTEST_FLAGS) $(SYSTEM_TESTS)

$(BUILD)/fuzz/%.o: %.c
	@mkdir -p $(@D)
	$(CLANG) $(ALL_CPPFLAGS) $(FUZZ_FLAGS) -MD -MP -c -o $@ $<

$(foreach name,$(FUZZ_NAMES),\
	$(eval $(BUILD)/fuzz/fuzz_$(name): $(call fuzz_objects,tests/fuzz/fuzz_$(name).c)))

$(BUILD)/fuzz/fuzz_kernel_input: LDLIBS += -Wl,--wrap=fopen
$(BUILD)/fuzz/fuzz_kernel_input: $(patsubst %,$(BUILD)/fuzz/user/collect/%.o,\
	cgroups/mounts cgroups/quota stacks/map_record \
	$(addprefix kernel/,cpus perf_access perf_events privileges procfs) \
	$(addprefix signals/,gc/log limits/stack limits/usage memory/reading))

$(FUZZ_PROGRAMS):
	$(CLANG) $(FUZZ_FLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

# libFuzzer adds what it finds to the first folder, so the committed seeds come second.
$(FUZZ_RUNS): fuzz-%: $(BUILD)/fuzz/fuzz_%
	@rm -rf $<.corpus && mkdir $<.corpus
	$< -seed=$(FUZZ_SEED) -max_total_time=$(FUZZ_SECONDS) -timeout=10 -verbosity=0 \
		-print_final_stats=1 -artifact_prefix=$<. $<.corpus $(wildcard tests/fuzz/seeds/$*)
	@echo '$@: ok'

-include $(UNIT_OBJECTS:.o=.d) $(shell find $(BUILD)/fuzz -name '*.d' 2>/dev/null)
