/* With -DPREFIX=je_, the program calls je_malloc and its kin in place of the standard names. */
#pragma once

#include <malloc.h>
#include <stdlib.h>

#ifdef PREFIX
#define PASTED(prefix, name) prefix##name
#define JOINED(prefix, name) PASTED(prefix, name)
#define PREFIXED(name) JOINED(PREFIX, name)

__typeof__(malloc) PREFIXED(malloc), PREFIXED(valloc);
__typeof__(calloc) PREFIXED(calloc), PREFIXED(memalign);
__typeof__(realloc) PREFIXED(realloc);
__typeof__(posix_memalign) PREFIXED(posix_memalign);
__typeof__(free) PREFIXED(free);

#define malloc(...) PREFIXED(malloc)(__VA_ARGS__)
#define valloc(...) PREFIXED(valloc)(__VA_ARGS__)
#define calloc(...) PREFIXED(calloc)(__VA_ARGS__)
#define memalign(...) PREFIXED(memalign)(__VA_ARGS__)
#define realloc(...) PREFIXED(realloc)(__VA_ARGS__)
#define posix_memalign(...) PREFIXED(posix_memalign)(__VA_ARGS__)
#define free(...) PREFIXED(free)(__VA_ARGS__)
/* Not every allocator has these two under its prefix. */
#define aligned_alloc(...) memalign(__VA_ARGS__)
#define reallocarray(block, count, size) realloc(block, (count) * (size))
#endif
