# The BPF programs as the oldest and the newest clang of scripts/packages.txt build them. Each gives
# two workloads: perfbpf_AGE and load_all_AGE. To try any other clang, set CLANG_newest to its path.
first_installed = $(firstword $(foreach name,$1,$(shell command -v $(name))) $1)
CLANG_oldest ?= $(call first_installed,clang-14 clang-17)
CLANG_newest ?= $(call first_installed,clang-19 clang-18)

LOAD_ALL := $(BUILD)/tests/compilers/load_all
$(LOAD_ALL).o: $(SKELETON)
$(LOAD_ALL): $(LOAD_ALL).o
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

# This build itself, if its compiler is the one wanted.
is_own_clang = $(filter $(realpath $(shell command -v $(CLANG))),$(realpath $(CLANG_$1)))
build_by = $(if $(call is_own_clang,$1),$(BUILD),$(BUILD)/clang-$1)

.PHONY: by-clang-oldest by-clang-newest
by-clang-oldest by-clang-newest: by-clang-%: $(BUILD)/perfbpf $(LOAD_ALL)
	@$(if $(call is_own_clang,$*),,$(MAKE) --no-print-directory CLANG=$(CLANG_$*) CFLAGS=-O0 \
		BUILD=$(call build_by,$*) BASE_BUILD=$(BUILD) $(call build_by,$*)/perfbpf \
		$(call build_by,$*)/tests/compilers/load_all)

$(BUILD)/workloads/perfbpf_%: by-clang-% | $(BUILD)/workloads
	@cmp -s $(call build_by,$*)/perfbpf $@ || install $(call build_by,$*)/perfbpf $@

$(BUILD)/workloads/load_all_%: by-clang-% | $(BUILD)/workloads
	@cmp -s $(call build_by,$*)/tests/compilers/load_all $@ || \
		install $(call build_by,$*)/tests/compilers/load_all $@

workloads: $(foreach age,oldest newest,$(addprefix $(BUILD)/workloads/,perfbpf_$(age) load_all_$(age)))

-include $(LOAD_ALL).d
