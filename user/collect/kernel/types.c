/* Only the BTF's table of names is read: parsing its types takes several times as long. */
#include "collect/kernel/types.h"

#include <errno.h>
#include <linux/btf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"

/* Each name in the table lies between two zero bytes. */
#define HAS_NAME(names, size, name) (memmem(names, size, "\0" name, sizeof("\0" name)) != NULL)

struct kernel_types kernel_types_read(void)
{
	AUTO_FCLOSE FILE *file = fopen(KERNEL_BTF, "re");
	struct btf_header header;

	if (!file)
		return (struct kernel_types){ .failure = errno };
	if (fread(&header, sizeof(header), 1, file) != 1 || header.magic != BTF_MAGIC ||
	    fseek(file, (long)header.hdr_len + header.str_off, SEEK_SET))
		return (struct kernel_types){ .failure = EPROTO };

	size_t size = header.str_len;
	AUTO_FREE char *names = malloc(size);

	if (!names || fread(names, size, 1, file) != 1)
		return (struct kernel_types){ .failure = names ? EPROTO : ENOMEM };
	return (struct kernel_types){
		.allocator = HAS_NAME(names, size, "bpf_mem_alloc"),
		.socket_tracepoints = HAS_NAME(names, size, "btf_trace_sock_recv_length") &&
				      HAS_NAME(names, size, "btf_trace_sk_data_ready"),
	};
}
