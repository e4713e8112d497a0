/* Names CPython's frames. bpf/vm/python.h lists them. */
#pragma once

#include "runtimes/vm/vm.h"

extern const struct vm_reader python_reader;
