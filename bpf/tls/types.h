/* What a probed function of OpenSSL is: bits of its uprobe's cookie, above those of its role. */
#pragma once

#include "bpf/markers/types.h"

enum tls_function {
	TLS_WRITES = 1 << 8,
	TLS_COUNTS_APART = 1 << 9, /* an _ex form, which stores its count at the fourth argument */
};
