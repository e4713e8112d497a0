/* Calls a function whose first instruction the kernel has to step, if it is probed. */
#define CALLS 20000

static volatile long sum;

__attribute__((noipa)) void probed(long n)
{
	sum += n;
}

int main(void)
{
	for (long n = 0; n < CALLS; n++)
		probed(n);
	return 0;
}
