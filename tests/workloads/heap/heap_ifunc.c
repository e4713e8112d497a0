/* An allocator to preload, whose malloc is an IFUNC: its symbol is the address of a resolver. */
#include <errno.h>
#include <stdint.h>
#include <string.h>

static char arena[1 << 30]; /* A preload reaches perfbpf too. */
static size_t taken;

/* Nothing is reused, so every block is zeroed. Its size is stored before it. */
static __attribute__((noipa)) void *take(size_t alignment, size_t size)
{
	size_t room = size + alignment + sizeof(size);
	size_t start = __atomic_fetch_add(&taken, room, __ATOMIC_RELAXED);
	char *block;

	if (size > sizeof(arena) || start + room > sizeof(arena))
		return NULL;
	block = arena + start + sizeof(size);
	block += -(uintptr_t)block % alignment;
	((size_t *)block)[-1] = size;
	return block;
}

static void *chosen(size_t size)
{
	return take(16, size);
}

static __attribute__((used)) void *(*resolve(void))(size_t)
{
	return chosen;
}

void *malloc(size_t size) __attribute__((ifunc("resolve")));

void free(void *block)
{
	if (block)
		((size_t *)block)[-1] = 0;
}

void *calloc(size_t count, size_t size)
{
	return take(16, count * size);
}

void *realloc(void *old, size_t size)
{
	size_t old_size = old ? ((size_t *)old)[-1] : 0;
	void *block = size ? take(16, size) : NULL;

	if (block && old)
		memcpy(block, old, old_size < size ? old_size : size);
	return block;
}

void *memalign(size_t alignment, size_t size)
{
	return take(alignment, size);
}

void *aligned_alloc(size_t alignment, size_t size)
{
	return take(alignment, size);
}

void *valloc(size_t size)
{
	return take(4096, size);
}

int posix_memalign(void **block, size_t alignment, size_t size)
{
	*block = take(alignment, size);
	return *block ? 0 : ENOMEM;
}
