// Usage: stacks_cxx chain MS. The "chain" of stacks.c, with names that are mangled.
#include <cstdlib>

#include "../workload.h"

namespace shop
{
volatile unsigned long sink;

template <typename T> struct Cart {
	__attribute__((noinline)) static void hot()
	{
		for (T left = 500000; left; left--) sink = sink + 1; // line: hot
	}
};

inline __attribute__((always_inline)) void inlined()
{
	Cart<long>::hot(); // line: inlined
	sink = sink + 1;
}

__attribute__((noinline)) void outer(long us)
{
	for (long long end = thread_cpu_us() + us; thread_cpu_us() < end;)
		inlined(); // line: outer
}
}

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(2, "usage: stacks_cxx chain MS");
	shop::outer(std::atol(argv[2]) * 1000);
}
