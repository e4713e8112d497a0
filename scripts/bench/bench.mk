# sudo make bench; BENCH_FLAGS=--help lists the options.

BENCH_PROGRAMS := $(addprefix $(BUILD)/scripts/bench/,bystander contender empty_hooks spinner)

.PHONY: bench
bench: $(BUILD)/perfbpf $(BENCH_PROGRAMS) $(addprefix $(BUILD)/workloads/,crowd storm stacks_many \
		ShopJava.class shop_go_stripped)
	@PERFBPF_RUNTIMES=$(abspath $(RUNTIMES)) \
		$(PYTHON) -B scripts/bench/main.py --build $(BUILD) $(BENCH_FLAGS)

$(BENCH_PROGRAMS): %: %.o
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -pthread -o $@ $^ -Wl,--as-needed $(LDLIBS)
