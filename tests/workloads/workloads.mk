# `make workloads` builds the programs with known answers, all into one folder. A new C, C++, Go,
# Java or JavaScript file in any subject's folder needs no rule. Give it flags with
# `$(WORKLOAD_DIR)/NAME: WORKLOAD_FLAGS += ...`, in a .mk file beside it.
WORKLOAD_DIR := $(BUILD)/workloads
WORKLOAD_FLAGS := -O2 -g -D_GNU_SOURCE -Wall -Wextra -Werror -pthread
WORKLOAD_FILES := $(sort $(wildcard tests/workloads/*.* tests/workloads/*/*.*))
WORKLOAD_HEADERS := $(filter %.h,$(WORKLOAD_FILES))
$(foreach type,c cc cpp go java js rs,$(eval vpath %.$(type) $(sort $(dir $(WORKLOAD_FILES)))))

workloads_from = $(patsubst %.$1,$(WORKLOAD_DIR)/%$2,$(notdir $(filter %.$1,$(WORKLOAD_FILES))))
WORKLOADS := $(call workloads_from,c) $(call workloads_from,cc) $(call workloads_from,cpp) \
	$(call workloads_from,go) $(call workloads_from,java,.class) $(call workloads_from,js,.js)
ifeq ($(ARCH),x86)
WORKLOADS += $(WORKLOAD_DIR)/bare32
endif

.PHONY: workloads
workloads: $(WORKLOADS)

$(WORKLOAD_DIR):
	mkdir -p $@

$(WORKLOAD_DIR)/%: %.c $(WORKLOAD_HEADERS) | $(WORKLOAD_DIR)
	$(CC) $(WORKLOAD_FLAGS) -o $@ $< $(WORKLOAD_LIBS)

$(WORKLOAD_DIR)/%: %.cc $(WORKLOAD_HEADERS) | $(WORKLOAD_DIR)
	$(CXX) $(WORKLOAD_FLAGS) -o $@ $< $(WORKLOAD_LIBS)

$(WORKLOAD_DIR)/%: %.cpp $(WORKLOAD_HEADERS) | $(WORKLOAD_DIR)
	$(CXX) $(WORKLOAD_FLAGS) -o $@ $< $(WORKLOAD_LIBS)

$(WORKLOAD_DIR)/%: %.go | $(WORKLOAD_DIR)
	GOCACHE=$(abspath $(BUILD))/go-cache go build -o $@ $<

$(WORKLOAD_DIR)/%.class: %.java | $(WORKLOAD_DIR)
	javac $(JAVAC_FLAGS) -d $(@D) $<

$(WORKLOAD_DIR)/%.js: %.js | $(WORKLOAD_DIR)
	cp $< $@

$(WORKLOAD_DIR)/bare $(WORKLOAD_DIR)/bare32: WORKLOAD_FLAGS += -static -nostdlib -fno-stack-protector

$(WORKLOAD_DIR)/bare32: bare.c | $(WORKLOAD_DIR)
	$(CC) $(WORKLOAD_FLAGS) -m32 -idirafter /usr/include/$(shell $(CC) -print-multiarch) -o $@ $<

$(WORKLOAD_DIR)/waits $(WORKLOAD_DIR)/faults: WORKLOAD_FLAGS += -fno-optimize-sibling-calls

# sys/sdt.h is the same for every architecture, and its package would bring Python into the sysroot.
ifdef SYSROOT
$(WORKLOAD_DIR)/markers: WORKLOAD_FLAGS += -idirafter /usr/include/x86_64-linux-gnu
# lld can map one page of the file writable twice, and the kernel sets a semaphore in the first.
$(WORKLOAD_DIR)/markers: WORKLOAD_FLAGS += -Wl,-z,separate-loadable-segments
endif

# Return addresses are signed, as in Ubuntu's and Fedora's packages. Debian 12's libraries are not.
ifeq ($(ARCH),arm64)
WORKLOAD_FLAGS += -mbranch-protection=standard
endif
