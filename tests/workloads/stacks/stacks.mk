# The stack workloads, each built in several ways. Every call in their source keeps its frame.
STACKS_C := $(addprefix $(WORKLOAD_DIR)/stacks_,fp static musl musl_static renamed)
STACKS_RUST := $(addprefix $(WORKLOAD_DIR)/stacks_,rust rust_fp)
STACKS_VARIANTS := $(STACKS_C) $(STACKS_RUST) $(addprefix $(WORKLOAD_DIR)/stacks_,cxx_fp go_stripped)
workloads: $(STACKS_VARIANTS)

RUSTC ?= /usr/bin/rustc
STACKS_CC = $(CC)
$(filter $(WORKLOAD_DIR)/stacks%,$(WORKLOADS)) $(STACKS_VARIANTS): WORKLOAD_FLAGS += $(STACKS_FLAGS)
STACKS_FLAGS = -fno-optimize-sibling-calls -f$(if $(filter %_fp,$@),no-)omit-frame-pointer \
	$(if $(filter %_static,$@),-static -DSTATIC)
$(WORKLOAD_DIR)/stacks_musl $(WORKLOAD_DIR)/stacks_musl_static: STACKS_CC = musl-gcc
$(WORKLOAD_DIR)/stacks_renamed: STACKS_FLAGS += -Dhot=wrong_hot -Douter=wrong_outer
$(WORKLOAD_DIR)/stacks_plugin: STACKS_FLAGS += -shared -fPIC
# Or the ten functions for the digits, whose code is the same, would become one.
$(WORKLOAD_DIR)/stacks_many: STACKS_FLAGS += -fno-ipa-icf

$(STACKS_C): stacks.c $(WORKLOAD_HEADERS) | $(WORKLOAD_DIR)
	$(STACKS_CC) $(WORKLOAD_FLAGS) -o $@ $<

$(WORKLOAD_DIR)/stacks_cxx_fp: stacks_cxx.cc $(WORKLOAD_HEADERS) | $(WORKLOAD_DIR)
	$(CXX) $(WORKLOAD_FLAGS) -o $@ $<

$(STACKS_RUST): stacks_rust.rs | $(WORKLOAD_DIR)
	$(RUSTC) -O -g -C force-frame-pointers=$(if $(filter %_fp,$@),yes,no) -o $@ $<

$(WORKLOAD_DIR)/stacks_go_stripped: stacks_go.go | $(WORKLOAD_DIR)
	GOCACHE=$(abspath $(BUILD))/go-cache go build -ldflags='-s -w' -o $@ $<
