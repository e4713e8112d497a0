#include "bpf/socket/connection.h"

DEFINE_TABLE(connections);
struct socket_control socket_control SEC(".bss");
