/* The resident memory of each process at the end of an interval, and an estimate of their sum. */
#include "collect/kernel/resident.h"

#include <sys/param.h>

#include "collect/window/signal.h"

static void read_interval(struct signal_instance *self, struct reading *reading)
{
	struct profile *profile = reading->profile;
	struct memory_reading sum = { 0 }, now;

	(void)self;
	if (!reading->for_caller)
		return;
	vec_for_each(process, &profile->processes) {
		process->memory.rss_bytes = process->memory.peak_bytes = UNKNOWN_COUNT;
		if (!process->pid || !memory_read((pid_t)process->pid, &now))
			continue;
		process->memory.rss_bytes = memory_resident_bytes(&now);
		process->memory.peak_bytes = now.high_water_bytes;
		for (int kind = 0; kind < PAGE_KINDS; kind++)
			sum.bytes[kind] = kind == PAGES_ANONYMOUS
						  ? sum.bytes[kind] + now.bytes[kind]
						  : MAX(sum.bytes[kind], now.bytes[kind]);
	}
	profile->memory.rss_bytes = memory_resident_bytes(&sum) ?: UNKNOWN_COUNT;
	profile->memory.peak_bytes = profile->memory.limit_bytes = UNKNOWN_COUNT;
}

const struct signal resident_signal = { .read_interval = read_interval };
