#include "bpf/base/common.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

const volatile struct settings settings = {};
const volatile __u64 zeroes[512] = {};
struct window_times window SEC(".bss");
