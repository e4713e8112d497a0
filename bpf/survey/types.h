/* What a survey finds: the state of the target's sockets and threads at one moment. */
#pragma once

#include "bpf/socket/types.h"

#define LATELY_NS (1000 * 1000 * 1000ULL)

enum record_kind {
	RECORD_PROCESS,
	RECORD_THREAD,
	RECORD_LISTENER,
	RECORD_UNREAD,	   /* bytes lie in an accepted socket */
	RECORD_UNANSWERED, /* they have been read, and no reply has begun */
	RECORD_UNSENT,	   /* the client has no room for the rest of its reply */
	RECORD_UPSTREAM,   /* the target waits for a reply itself */
};

/* Who would notice if bytes came. */
enum attention {
	ATTENTION_NONE,
	ATTENTION_POLL_SET, /* it is in an epoll set, on which no thread sleeps */
	ATTENTION_POLLER,   /* a thread sleeps on its epoll set */
	ATTENTION_READER,   /* a thread sleeps on the socket itself */
};

struct socket_record {
	__u64 address;
	__u64 progress; /* the same for as long as the same bytes or connections wait */
	__u64 age_ns;	/* at least; of a listener, that of its oldest connection */
	__u64 youngest_ns;
	__u64 sending_ns; /* the part of its age in which the request was still coming */
	__u64 abandoned;  /* at a listener's port, which several may share */
	struct port_key port;
	__u32 count; /* a listener's connections; unsent bytes; else segments sent */
	__u32 drops;
	__u32 bare_acks; /* each is a time that bytes came, and no reply followed within 40 ms */
	struct peer peer;
	__u8 attention, protocol;
	bool has_entry; /* the timer that checks N can see it */
	bool was_read;	/* by a hook's account, and not by a guess from the socket's state */
	bool was_quick; /* the request before */
	bool is_unix, defers_accept;
};

struct thread_record {
	__u64 replied_ns;    /* how long ago; ~0 if never */
	__u64 relayed_ns;    /* likewise, its last read from an upstream */
	__u64 turned_ns;     /* since it last took a request, or came back from waiting for one */
	__u64 state_ns;	     /* in its state, since perfbpf came */
	__u64 asleep_ns;     /* since it last got a CPU, by the kernel's account; 0 if unknown */
	__u32 tid, siblings; /* the threads of its process, itself included */
	__u16 cause;
	__u8 reason;
	bool waits, for_work, polls;
	bool serves, has_request, stopped;
	char name[NAME_SIZE];
};

struct process_record {
	__u64 replied_ns;  /* how long ago, on a connection that is still open; ~0 if never */
	__u32 connections; /* accepted */
	__u32 upstream;	   /* its own open calls */
	__u32 served;	   /* of them, with a reply within LATELY_NS */
};

struct survey_record {
	__u64 process_id;
	__u32 kind;
	union {
		struct socket_record socket;
		struct thread_record thread;
		struct process_record process;
	};
};

struct survey_control {
	__u64 now_ns, jiffy; /* user space clears the first */
	bool is_last;	     /* else only threads that serve or poll, and each process's first */
};
