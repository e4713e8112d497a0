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
FUZZ_OBJECTS := $(patsubst %.c,$(BUILD)/fuzz/%.o,$(filter-out user/cli/main.c,$(SOURCES)))
FUZZ_ARCHIVE := $(BUILD)/fuzz/user.a
FUZZ_FLAGS := -O1 -g -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all

# A test that defines __wrap_NAME() stands in for NAME() in all the code that it links.
WRAPS = $$(nm -P $(filter %.o,$^) | sed -n 's/^__wrap_\([^ ]*\) T .*/-Wl,--wrap=\1/p')

.PHONY: test test-unit test-system unit-programs fuzz fuzz-programs $(UNIT_RUNS) $(FUZZ_RUNS)
test: test-unit test-system
test-unit: $(UNIT_RUNS)
unit-programs: $(UNIT_PROGRAMS)
fuzz: $(FUZZ_RUNS)
fuzz-programs: $(FUZZ_PROGRAMS)

$(UNIT_OBJECTS): | $(SKELETON)
$(foreach object,$(UNIT_OBJECTS),$(eval $(BUILD)/tests/unit/$(notdir $(object:.o=)): $(object)))
$(UNIT_PROGRAMS): $(filter-out $(BUILD)/user/cli/main.o,$(OBJECTS))
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS) $(WRAPS) -lcmocka

$(UNIT_RUNS): test-unit-%: $(BUILD)/tests/unit/test_%
	$<

test-system: $(BUILD)/perfbpf workloads
	PERFBPF=$(abspath $(PERFBPF)) PERFBPF_WORKLOADS=$(abspath $(BUILD)/workloads) \
		$(PYTHON) -m pytest $(PYTEST_FLAGS) $(SYSTEM_TESTS)

$(BUILD)/fuzz/%.o: %.c
	@mkdir -p $(@D)
	$(CLANG) $(ALL_CPPFLAGS) $(FUZZ_FLAGS) -MD -MP -c -o $@ $<

$(filter $(BUILD)/fuzz/user/collect/%,$(FUZZ_OBJECTS)): | $(SKELETON)

# From an archive, the linker takes only what a target needs.
$(FUZZ_ARCHIVE): $(FUZZ_OBJECTS)
	rm -f $@ && $(AR) qcsT $@ $^

$(FUZZ_PROGRAMS): $(BUILD)/fuzz/%: $(BUILD)/fuzz/tests/fuzz/%.o $(FUZZ_ARCHIVE)
	$(CLANG) $(FUZZ_FLAGS) $(LDFLAGS) -o $@ $(filter %.o,$^) $(FUZZ_ARCHIVE) $(LDLIBS) $(WRAPS)

# libFuzzer adds what it finds to the first folder, so the committed seeds come second.
$(FUZZ_RUNS): fuzz-%: $(BUILD)/fuzz/fuzz_%
	@rm -rf $<.corpus && mkdir $<.corpus
	$< -seed=$(FUZZ_SEED) -max_total_time=$(FUZZ_SECONDS) -timeout=10 -verbosity=0 \
		-print_final_stats=1 -artifact_prefix=$<. $<.corpus $(wildcard tests/fuzz/seeds/$*)
	@echo '$@: ok'

-include $(UNIT_OBJECTS:.o=.d) $(shell find $(BUILD)/fuzz -name '*.d' 2>/dev/null)
