/* What the heap programs share with user space. */
#pragma once

#include "bpf/base/types.h"

/* Where a function has its size, and its old block. */
enum heap_call {
	HEAP_MALLOC,	     /* (size), also new, valloc and mallocx */
	HEAP_CALLOC,	     /* (count, size) */
	HEAP_REALLOC,	     /* (block, size) */
	HEAP_REALLOCARRAY,   /* (block, count, size) */
	HEAP_MEMALIGN,	     /* (alignment, size), also aligned_alloc */
	HEAP_POSIX_MEMALIGN, /* (&block, alignment, size) */
	HEAP_MMAP,
	HEAP_FREE,   /* (block), also delete */
	HEAP_RETURN, /* a `ret`, or a last jump, with the block in the result's register */
};

/* A probe's cookie. */
union heap_cookie {
	__u64 value;
	struct {
		__u8 call; /* enum heap_call */
		bool in_c_library : 1;
		bool frame_is_linked : 1; /* the caller's frame pointer is where this one points */
		__u16 pushed_bytes;	  /* by the function before the probe */
		__u32 function;		  /* tells the probed functions of a process apart */
	};
};

/* Wherever it is mapped, a return address is known by its place in its page and what precedes. */
struct call_key {
	__u64 code_before;
	__u64 page_offset;
};

#define CALL_KEY_PAGE_MASK 0xfff

/* For a call instruction in a wrapper such as xmalloc, a standard library or the allocator. */
struct call_rule {
	bool internal;	 /* the allocator calls itself: the outer call has been counted */
	bool in_library; /* whose functions can have the user's code inlined */
	/* Else the wrapper's frame ends this far above the frame pointer, or sp before the call. */
	bool from_bp;
	__s16 saved_bp_offset;	     /* from that end; 0 if it leaves the frame pointer alone */
	__s16 return_address_offset; /* from that end */
	__u32 frame_bytes;
};

#define HEAP_EVERY_PROCESS 0xffffffffU

struct heap_burst {
	__u32 pid; /* whose allocations are counted now; also HEAP_EVERY_PROCESS or 0 */
	__u32 number;
	__u64 until_ns; /* when the probes' lease ends */
};

#define SIZE_CLASSES 48 /* class N has the blocks of up to 2^N bytes */

struct site_counts {
	__u64 count, bytes;
	__u64 live_bytes, peak_bytes;
	bool is_mmap, through_library;
	__u64 by_size[SIZE_CLASSES];
};

struct live_block {
	__u64 site, bytes, born_ns, process_id;
	__u64 place; /* its address, with the low bits of its pid above that */
};
