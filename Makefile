# `make` builds build/perfbpf. `make test`, `make lint` and `make bench` are in tests/ and scripts/.
BUILD ?= build
CLANG ?= clang
BPFTOOL ?= $(shell scripts/find-tool bpftool)
ARCH ?= $(shell uname -m | sed 's/x86_64/x86/; s/aarch64/arm64/')
PKG_CONFIG ?= pkg-config

# `make arm64` sets SYSROOT. It takes clang: Debian's cross gcc cannot be installed beside multilib.
ifdef SYSROOT
MULTIARCH := aarch64-linux-gnu
override ARCH := arm64
override CC := $(CLANG) --target=$(MULTIARCH) --sysroot=$(SYSROOT) \
	--gcc-toolchain=$(SYSROOT)/usr -fuse-ld=lld -Qunused-arguments
PKG_CONFIG := PKG_CONFIG_SYSROOT_DIR=$(SYSROOT) \
	PKG_CONFIG_LIBDIR=$(SYSROOT)/usr/lib/$(MULTIARCH)/pkgconfig:$(SYSROOT)/usr/share/pkgconfig pkg-config
else
MULTIARCH := $(shell $(CC) -print-multiarch)
endif

LIBRARIES := libbpf libelf libdw zlib jansson libseccomp capstone liblzma
LIBRARIES += libevent_extra libevent_core libutf8proc libnghttp2 yajl
CFLAGS ?= -O2 -g
ALL_CPPFLAGS := -std=gnu11 -D_GNU_SOURCE -Iuser -I. -isystem $(BUILD)/skel \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(LIBRARIES))) $(CPPFLAGS)
ALL_CFLAGS := -Wall -Wextra -Werror -Wshadow -Wmissing-prototypes -fstack-protector-strong $(CFLAGS)
LDLIBS := $(shell $(PKG_CONFIG) --libs $(LIBRARIES)) -liberty -lm
BPF_FLAGS := -target bpf -mcpu=v3 -O2 -g -std=gnu11 -Wall -Wextra -Werror -Wno-unused-parameter \
	-D__TARGET_ARCH_$(ARCH) -I. -fdebug-prefix-map=$(CURDIR)=. \
	-idirafter $(SYSROOT)/usr/include/$(MULTIARCH)

ifdef SANITIZE
ALL_CFLAGS += -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
endif

sources_in = $(sort $(shell find $1 -name '*.c'))
SOURCES := $(call sources_in,user)
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
BPF_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(call sources_in,bpf))
SKELETON := $(BUILD)/skel/perfbpf.skel.h

# A build that differs from BASE_BUILD only in its BPF programs takes every other object from it.
ifdef BASE_BUILD
BASE_OBJECTS := $(SOURCES:%.c=$(BASE_BUILD)/%.o)
SHARED_OBJECTS := $(patsubst %.d,%.o,$(shell grep -L $(notdir $(SKELETON)) $(BASE_OBJECTS:.o=.d)))
OBJECTS := $(SHARED_OBJECTS) $(filter-out $(SHARED_OBJECTS:$(BASE_BUILD)/%=$(BUILD)/%),$(OBJECTS))
endif

.DELETE_ON_ERROR:
.PHONY: all clean
all: $(BUILD)/perfbpf

$(BUILD)/perfbpf: $(OBJECTS)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MD -MP -c -o $@ $<

$(BUILD)/bpf/%.bpf.o: bpf/%.bpf.c
	@mkdir -p $(@D)
	$(CLANG) $(BPF_FLAGS) -MMD -MP -c -o $@ $<

# Names the compiler of the BPF objects, and is out of date when CLANG is another.
BPF_COMPILER := $(BUILD)/bpf/compiler
CLANG_VERSION := $(shell $(CLANG) --version 2>&1 | head -n 1)
ifneq ($(file <$(BPF_COMPILER)),$(CLANG_VERSION))
.PHONY: $(BPF_COMPILER)
endif
$(BPF_OBJECTS): $(BPF_COMPILER)
$(BPF_COMPILER):
	@mkdir -p $(@D)
	$(CLANG) --version | head -n 1 > $@

$(BUILD)/bpf/perfbpf.o: $(BPF_OBJECTS)
	$(BPFTOOL) gen object $@ $^

$(SKELETON): $(BUILD)/bpf/perfbpf.o
	@mkdir -p $(@D)
	printf '#include "%s"\n' $(sort $(wildcard bpf/*/types.h)) > $@
	$(BPFTOOL) gen skeleton $< name perfbpf_bpf >> $@

$(filter $(BUILD)/user/collect/%,$(OBJECTS)): | $(SKELETON)

clean:
	rm -rf $(BUILD)

include $(wildcard tests/*.mk tests/*/*.mk tests/*/*/*.mk scripts/*.mk scripts/*/*.mk)
-include $(OBJECTS:.o=.d) $(BPF_OBJECTS:.o=.d)
