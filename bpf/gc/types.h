/* What the pause probes share with user space. */
#pragma once

#include "bpf/base/types.h"

#define PAUSE_NAME_SIZE 40

enum pause_role {
	PAUSE_START = 1,
	PAUSE_DONE = 2,
	PAUSE_NUMBER = 4, /* the marker's first argument numbers the kind of pause */
	PAUSE_NAME = 8,	  /* or it points to the name of this thread's next pauses */
};

enum pause_argument {
	PAUSE_ARGUMENT_CONSTANT,
	PAUSE_ARGUMENT_REGISTER,
	PAUSE_ARGUMENT_MEMORY,
};

union pause_cookie {
	__u64 word;
	struct {
		__u8 roles, argument, register_word;
		__s32 number;
	};
};

struct pause_event {
	__u64 start_ns, ns; /* cut to the window */
	__u32 pid;
	__s32 number; /* -1 if there is none */
	char name[PAUSE_NAME_SIZE];
};
