/* markers_throw COUNT: every second call throws. Its USDT markers have no semaphores. */
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <sys/sdt.h>

#include "../workload.h"

#define REQUEST_US 2000

extern "C" __attribute__((noipa)) long handle(long n)
{
	DTRACE_PROBE(shop, begin);
	if (n % 2)
		throw std::runtime_error("odd");
	sleep_us(REQUEST_US);
	DTRACE_PROBE(shop, end);
	return n;
}

/* The calls that return are deeper in the stack than those that threw, yet no recursion. */
__attribute__((noipa)) static long from_deeper(long n)
{
	volatile long frame[32] = { n };

	return handle(frame[0]) + frame[1];
}

int main(int argc, char **argv)
{
	long checksum = 0;

	for (long n = 0; argc > 1 && n < strtol(argv[1], nullptr, 10); n++) {
		try {
			checksum += n % 2 ? handle(n) : from_deeper(n);
		} catch (const std::runtime_error &) {
			checksum += 1000;
		}
		sleep_us(REQUEST_US);
	}
	printf("checksum %ld\n", checksum);
}
