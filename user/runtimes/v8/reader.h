/* Steps through, and names, the frames of V8's interpreter and compilers. */
#pragma once

#include "runtimes/vm/vm.h"

extern const struct vm_reader v8_reader;
