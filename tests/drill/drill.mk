# make drill           plays every scenario of tests/drill, as root; DRILL_FLAGS=--help lists options

DRILL_WORKLOADS := $(addprefix $(BUILD)/workloads/,ledger.so backend.js)

$(BUILD)/workloads/ledger.so: tests/drill/ledger.c | $(BUILD)/workloads
	$(CC) -O1 -g -Wall -Wextra -Werror -shared -fPIC -fdebug-prefix-map=$(CURDIR)=. -o $@ $<

$(BUILD)/workloads/backend.js: tests/drill/backend.js | $(BUILD)/workloads
	cp $< $@

REANALYZE_OBJECT := $(BUILD)/tests/drill/reanalyze.o
$(BUILD)/workloads/reanalyze: $(REANALYZE_OBJECT) $(filter-out %/cli/main.o,$(OBJECTS)) \
		| $(BUILD)/workloads
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

workloads: $(DRILL_WORKLOADS) $(BUILD)/workloads/reanalyze

.PHONY: drill
drill: $(BUILD)/perfbpf $(DRILL_WORKLOADS)
	@PERFBPF=$(abspath $(PERFBPF)) PERFBPF_WORKLOADS=$(abspath $(BUILD)/workloads) \
		PYTHONPATH=tests:tests/system $(PYTHON) -B -m drill $(value DRILL_FLAGS)

-include $(REANALYZE_OBJECT:.o=.d)
