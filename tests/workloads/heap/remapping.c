/* Says "ready". Then a process on each of two CPUs allocates and maps memory, for ever. */
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../workload.h"

static void pin_to_allowed_cpu(int skipped)
{
	cpu_set_t allowed, chosen;

	sched_getaffinity(0, sizeof(allowed), &allowed);
	CPU_ZERO(&chosen);
	for (int cpu = 0; cpu < CPU_SETSIZE && !CPU_COUNT(&chosen); cpu++)
		if (CPU_ISSET(cpu, &allowed) && !skipped--)
			CPU_SET(cpu, &chosen);
	if (sched_setaffinity(0, sizeof(chosen), &chosen))
		err(1, "it takes two CPUs");
}

int main(void)
{
	pid_t child = fork();

	pin_to_allowed_cpu(!child);
	if (!child) {
		puts("ready");
		fflush(stdout);
	}
	for (;;) {
		void *volatile block = malloc(64);

		free(block);
		munmap(mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096);
	}
}
