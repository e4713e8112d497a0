/* Sampled syscalls are counted in one burst of each period, and scaled by the weight. */
#pragma once

#define SYSCALL_BURST_MS 3
#define SYSCALL_BURST_WEIGHT 80
#define SYSCALL_BURSTS_PER_S (1000.0 / (SYSCALL_BURST_MS * SYSCALL_BURST_WEIGHT))
