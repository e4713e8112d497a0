/* The shared libraries that a program would load, found without running it. */
#pragma once

#include "binary/elf/file.h"

typedef VEC(struct elf_file *) elf_file_vec;

/*
 * The program, LD_PRELOAD's files, breadth first everything that DT_NEEDED names, as the dynamic
 * linker would under this environment, and then that linker. Missing ones are left out.
 */
elf_file_vec program_and_libraries(const char *program);
