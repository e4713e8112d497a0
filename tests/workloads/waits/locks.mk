workloads: $(WORKLOAD_DIR)/locks_musl

$(WORKLOAD_DIR)/locks $(WORKLOAD_DIR)/locks_musl: WORKLOAD_FLAGS += -fno-optimize-sibling-calls

$(WORKLOAD_DIR)/locks_musl: locks.c $(WORKLOAD_HEADERS) | $(WORKLOAD_DIR)
	musl-gcc $(WORKLOAD_FLAGS) -o $@ $<
