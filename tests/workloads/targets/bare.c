/* No libc and no loader: these are all the syscalls that the program makes. */
#include <asm/unistd.h>

static void call(long number, long argument)
{
#if defined(__x86_64__)
	__asm__ volatile("syscall" : "+a"(number) : "D"(argument) : "rcx", "r11", "memory");
#elif defined(__i386__)
	__asm__ volatile("int $0x80" : "+a"(number) : "b"(argument) : "memory");
#elif defined(__aarch64__)
	register long x8 __asm__("x8") = number;
	register long x0 __asm__("x0") = argument;

	__asm__ volatile("svc 0" : "+r"(x0) : "r"(x8) : "memory");
#else
#error "no syscall instruction is known for this architecture"
#endif
}

static void repeat(int times, long number, long argument)
{
	while (times--)
		call(number, argument);
}

void _start(void) /* NOLINT(bugprone-reserved-identifier) */
{
	repeat(1000, __NR_getppid, 0);
	repeat(100, __NR_close, -1);
	repeat(7, -1, 0);
	repeat(13, 9999, 0);
	call(__NR_exit_group, 0);
}
