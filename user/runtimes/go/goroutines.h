/* Finds a Go program's parked goroutines, of which the kernel knows nothing. */
#pragma once

#include "runtimes/vm/vm.h"

extern const struct vm_reader go_reader;
