// Every form of new, a known number of times, for each byte on the input.
#include <new>
#include <unistd.h>

#define SITE extern "C" __attribute__((noipa))

struct Small {
	char bytes[48];
};

struct alignas(128) Aligned {
	char bytes[256];
};

static void *volatile escaped;

template <typename T> static T *used(T *block)
{
	escaped = block;
	return block;
}

SITE void by_new()
{
	delete used(new Small); // line: new
}

SITE void by_new_array()
{
	delete[] used(new char[900]);
}

SITE void by_nothrow_new()
{
	delete used(new (std::nothrow) Small);
}

SITE void by_nothrow_new_array()
{
	delete[] used(new (std::nothrow) char[100]);
}

SITE void by_aligned_new()
{
	delete used(new Aligned);
}

SITE void by_aligned_new_array()
{
	delete[] used(new Aligned[8]);
}

SITE void repeat(void (*site)(), int count)
{
	while (count--)
		site();
}

int main()
{
	char byte;

	if (write(STDOUT_FILENO, "ready\n", 6) < 0)
		return 1;
	while (read(STDIN_FILENO, &byte, 1) == 1) {
		repeat(by_new, 100);
		repeat(by_new_array, 90);
		repeat(by_nothrow_new, 80);
		repeat(by_nothrow_new_array, 70);
		repeat(by_aligned_new, 60);
		repeat(by_aligned_new_array, 50);
		if (write(STDOUT_FILENO, "done\n", 5) < 0)
			return 1;
	}
}
