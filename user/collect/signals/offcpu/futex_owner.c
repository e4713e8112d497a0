/*
 * The kernel does not know who owns a futex; some locks keep that beside it. Nothing says which
 * kind of lock a word belongs to, so every member that its layout constrains is checked.
 */
#include "collect/signals/offcpu/owners.h"

#include <linux/futex.h>
#include <sys/syscall.h>

#define CONTENDED 2

/* Also C++'s std::mutex. */
struct glibc_mutex {
	uint32_t word, count, owner, users, kind;
};

#define GLIBC_KIND_BITS 0x3f3
#define GLIBC_TYPE_BITS 3
#define GLIBC_RECURSIVE 1
#define GLIBC_ROBUST 16
#define GLIBC_MOST_USERS (1U << 14) /* less than the upper half of a pointer */

/* Also std::shared_mutex. */
struct glibc_rwlock {
	uint32_t readers, writers, phase_word, writers_word, padding[2], writer, shared;
};

#define WRITE_PHASE 1
#define WRITE_LOCKED 2

/* Only one that is recursive or checks errors has an owner, and is on that thread's list. */
struct musl_mutex {
	uint32_t type, word, waiters, padding[2], count;
	uint64_t previous, next;
};

#define MUSL_TYPE_BITS 0x0f
#define MUSL_SHARED 0x80

static pid_t of_glibc_mutex(const struct sleep_call *call)
{
	struct glibc_mutex mutex;

	if (!sleep_call_peek(call, call->args[0], &mutex, sizeof(mutex)) || !mutex.users ||
	    mutex.users > GLIBC_MOST_USERS || mutex.kind & ~GLIBC_KIND_BITS)
		return 0;
	if (mutex.kind & GLIBC_ROBUST)
		return (mutex.word & FUTEX_TID_MASK) == mutex.owner ? (pid_t)mutex.owner : 0;

	bool counts = (mutex.kind & GLIBC_TYPE_BITS) == GLIBC_RECURSIVE;

	return mutex.word == CONTENDED && counts == (mutex.count > 0) ? (pid_t)mutex.owner : 0;
}

static pid_t of_glibc_rwlock(const struct sleep_call *call, const char **why_not)
{
	struct glibc_rwlock lock;
	uint64_t start = (call->args[0] & -sizeof(uint64_t)) - offsetof(typeof(lock), phase_word);

	if (!sleep_call_peek(call, start, &lock, sizeof(lock)) || lock.padding[0] ||
	    lock.padding[1] || lock.shared > 1 || !(lock.readers & WRITE_LOCKED) ||
	    lock.phase_word < CONTENDED - 1 || lock.phase_word > CONTENDED + 1 ||
	    (lock.readers & WRITE_PHASE) != (lock.phase_word & WRITE_PHASE))
		return 0;
	if (lock.readers & WRITE_PHASE)
		return (pid_t)lock.writer;
	*why_not = "readers hold it, and a read-write lock does not record them";
	return 0;
}

static pid_t of_musl_mutex(const struct sleep_call *call)
{
	struct musl_mutex mutex;
	uint64_t start = call->args[0] - offsetof(typeof(mutex), word);

	if (start % sizeof(uint64_t) || !sleep_call_peek(call, start, &mutex, sizeof(mutex)) ||
	    !(mutex.type & MUSL_TYPE_BITS) || mutex.type & ~(MUSL_TYPE_BITS | MUSL_SHARED) ||
	    !mutex.waiters || !mutex.previous || !mutex.next)
		return 0;
	return (pid_t)(mutex.word & FUTEX_TID_MASK);
}

pid_t futex_owner(const struct sleep_call *call, const char **why_not)
{
	uint32_t command = call->args[1] & FUTEX_CMD_MASK, expected = call->args[2], word;
	bool timed = call->args[3];

	*why_not = NO_OWNER;
	if (call->number != SYS_futex)
		return 0;
	if (command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET) /* priority inheritance */
		return sleep_call_peek(call, call->args[0], &word, sizeof(word))
			       ? (pid_t)(word & FUTEX_TID_MASK)
			       : 0;
	if (expected & FUTEX_WAITERS)
		return of_musl_mutex(call) ?: of_glibc_mutex(call);
	if (command == FUTEX_WAIT)
		return of_glibc_mutex(call);
	return of_glibc_rwlock(call, why_not) ?: timed ? of_glibc_mutex(call) : 0;
}
