#include "collect/kernel/cpus.h"

#include <errno.h>

#include "collect/kernel/perf_access.h"
#include "collect/kernel/procfs.h"

#define MAX_CPUS 8192 /* the most that a kernel can be built for */

bool cpu_list_has(const char *list, unsigned int cpu)
{
	for (char *end;; list = end + 1) {
		unsigned long first = strtoul(list, &end, 10), last = first;

		if (end == list)
			return false;
		if (*end == '-')
			last = strtoul(end + 1, &end, 10);
		if (first <= cpu && cpu <= last)
			return true;
		if (*end != ',')
			return false;
	}
}

/*
 * Only a software event tells: on an offline CPU, a hybrid processor says that a hardware event
 * does not exist. The file "online" will not do either, since lxcfs makes one up for a container.
 * Any other refusal is left for the caller's own event to meet and report.
 */
static bool is_online(int cpu)
{
	int result = perf_try(-1, cpu);

	return result != -ENODEV && result != -EINVAL;
}

cpu_vec cpus_online(const char *possible_path)
{
	AUTO_FCLOSE FILE *file = fopen(possible_path, "re");
	cpu_vec cpus = { 0 };

	for_each_line(list, file)
		for (int cpu = 0; cpu < MAX_CPUS; cpu++)
			if (cpu_list_has(list, cpu) && is_online(cpu))
				*vec_push(&cpus) = cpu;
	return cpus;
}
