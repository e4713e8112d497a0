# heap.c with each way of linking an allocator. Every call in its source keeps its frame.
HEAP := $(BUILD)/workloads/heap
HEAP_VARIANTS := $(addprefix $(HEAP)_,static musl musl_static jemalloc tcmalloc mimalloc je tc mi)
HEAP_CC = $(CC)
JEMALLOC_NAMES := malloc calloc realloc free posix_memalign aligned_alloc memalign valloc

$(HEAP) $(HEAP_VARIANTS) $(HEAP)_ifunc: WORKLOAD_FLAGS += -fno-builtin -fno-optimize-sibling-calls
$(BUILD)/workloads/growing: WORKLOAD_FLAGS += -fno-builtin
$(HEAP)_ifunc: WORKLOAD_FLAGS += -shared -fPIC -fno-ipa-icf
$(HEAP)_static $(HEAP)_musl_static: WORKLOAD_FLAGS += -static
$(HEAP)_musl $(HEAP)_musl_static: HEAP_CC = musl-gcc
$(HEAP)_jemalloc: WORKLOAD_LIBS := -l:libjemalloc_pic.a -lm
$(HEAP)_tcmalloc $(HEAP)_tc: WORKLOAD_LIBS := -l:libtcmalloc_minimal.a -lstdc++ -lm
$(HEAP)_mimalloc $(HEAP)_mi: WORKLOAD_LIBS := -lmimalloc
$(HEAP)_je: WORKLOAD_LIBS := $(HEAP)_je.a -lm
$(HEAP)_je $(HEAP)_tc $(HEAP)_mi: WORKLOAD_FLAGS += -DPREFIX=$(patsubst $(HEAP)_%,%_,$@)

$(HEAP_VARIANTS): heap.c $(WORKLOAD_HEADERS) | $(BUILD)/workloads
	$(HEAP_CC) $(WORKLOAD_FLAGS) -o $@ $< $(WORKLOAD_LIBS)

# The names of a jemalloc that was configured with a prefix, as the one in Redis's source is.
$(HEAP)_je: $(HEAP)_je.a
$(HEAP)_je.a: | $(BUILD)/workloads
	objcopy $(foreach name,$(JEMALLOC_NAMES),--redefine-sym $(name)=je_$(name)) \
		$(shell $(CC) -print-file-name=libjemalloc_pic.a) $@

workloads: $(HEAP_VARIANTS)

# The libraries' functions are inlined in one build, and many frames deep in the other.
$(HEAP)_containers_debug: heap_containers.cc $(WORKLOAD_HEADERS) | $(BUILD)/workloads
	$(CXX) $(WORKLOAD_FLAGS) -O0 -o $@ $<
$(HEAP)_collections $(HEAP)_collections_debug: heap_collections.rs | $(BUILD)/workloads
	$(RUSTC) -g $(if $(filter %_debug,$@),,-O) -o $@ $<

workloads: $(HEAP)_containers_debug $(HEAP)_collections $(HEAP)_collections_debug
