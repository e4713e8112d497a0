/* The protocols that a connection can be found to speak. */
#pragma once

#include "bpf/base/types.h"

enum protocol {
	PROTOCOL_OPAQUE,
	PROTOCOL_RESP,
	PROTOCOL_HTTP1,
	PROTOCOL_HTTP2,
	PROTOCOL_TLS,
	PROTOCOLS
};
