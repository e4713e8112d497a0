/* Syscalls that achieve little: tiny transfers, failures, and polls that find nothing. */
#include <math.h>

#include "analyze/findings/rules.h"
#include "analyze/words.h"
#include "profile/stacks.h"

#define WASTEFUL_SHARE 0.1 /* of the CPU time */
#define TINY_BYTES 256
/* A small request needs a small read and a small write, and a proxy twice that. */
#define TINY_PER_REQUEST 8
#define TINY_PER_S 1000
#define FAILURES_PER_S 100
/* An event loop reads until EAGAIN, and so comes back empty once or twice a request. */
#define POLLS_PER_REQUEST 10
#define POLLS_PER_S 2000
#define FRUITLESS_SHARE 0.9

/* clang-format off */
static const char *const reads[] = { "read", "readv", "pread*", "recv*", NULL };
static const char *const writes[] = { "write", "writev", "pwrite*", "send*", NULL };
/* A result of 0 means that nothing happened. */
static const char *const polls[] = {
	"epoll_wait", "epoll_pwait*", "poll", "ppoll", "select", "pselect6", "sched_yield",
	"nanosleep", "clock_nanosleep", "wait4", NULL,
};
/* An error is how these report a timeout or a signal. */
static const char *const waits[] = {
	"futex*", "epoll_*wait*", "*poll", "*select*", "*nanosleep", "rt_sig*", "pause", NULL,
};
/* An error is how these say no, to a question that is different each time. */
static const char *const questions[] = { "*getxattr", "readlink*", NULL };
/* clang-format on */

/* How many of a syscall's calls were wasted in one way; 0 if that is within reason. */
typedef double waste_counter(const struct profile *profile, const struct syscall_total *call);

struct waste {
	const struct syscall_total *call; /* NULL if none wastes enough */
	double calls;
	double cpu_share;
	const struct frame *place;
};

static double known(int64_t count)
{
	return count > 0 ? (double)count : 0;
}

static double if_frequent(const struct profile *profile, double calls, double per_s,
			  double per_request)
{
	if (cost_is_per_request(profile) && calls < per_request * (double)profile->requests.count)
		return 0;
	return calls >= per_s * profile->window.seconds ? calls : 0;
}

static struct waste worst_waste(const struct profile *profile, waste_counter *count)
{
	struct waste waste = { 0 };

	vec_for_each(call, &profile->syscalls) {
		double calls = call->count > 0 && call->name ? count(profile, call) : 0;

		if (calls > waste.calls)
			waste = (struct waste){ .call = call, .calls = calls };
	}
	if (!waste.call)
		return waste;

	struct cpu_part part =
		cpu_part_in_syscalls(profile, (const char *const[]){ waste.call->name, NULL });

	part.share *= fmin(waste.calls / (double)waste.call->count, 1);
	if (!cpu_part_reaches(&part, WASTEFUL_SHARE))
		return (struct waste){ 0 };
	waste.cpu_share = part.share;
	waste.place = part.hottest;
	return waste;
}

/* `what` completes "read ...". */
static struct finding *add_waste(struct profile *profile, const char *id, const struct waste *waste,
				 const char *what, const char *advice)
{
	const char *text = profile_textf(profile, "%s %s, %s. Those calls take %s of the CPU time.",
					 words_name(profile, waste->call->name, "A syscall"), what,
					 say_how_often_called(profile, waste->calls),
					 words_share(profile, waste->cpu_share));
	struct finding *finding =
		finding_add(profile, id, cost_of_cpu(profile, waste->cpu_share), text, advice);

	finding_at(finding, waste->place);
	return finding;
}

static double tiny_transfers(const struct profile *profile, const struct syscall_total *call)
{
	double moved = known(call->count) - known(call->errors) - known(call->returned_zero);

	if (call->bytes <= 0 || (double)call->bytes >= TINY_BYTES * moved)
		return 0;
	return if_frequent(profile, moved, TINY_PER_S, TINY_PER_REQUEST);
}

static double tiny_reads(const struct profile *profile, const struct syscall_total *call)
{
	return text_matches(call->name, reads) ? tiny_transfers(profile, call) : 0;
}

static double tiny_writes(const struct profile *profile, const struct syscall_total *call)
{
	return text_matches(call->name, writes) ? tiny_transfers(profile, call) : 0;
}

static void add_tiny(struct profile *profile, waste_counter *count, const char *advice)
{
	struct waste waste = worst_waste(profile, count);

	if (!waste.call)
		return;

	double bytes = round((double)waste.call->bytes / waste.calls);

	add_waste(profile, "tiny_io", &waste,
		  profile_textf(profile, "moves only %.0f byte%s on average", bytes,
				bytes == 1 ? "" : "s"),
		  advice);
}

void find_tiny_io(struct profile *profile)
{
	/* Each of those calls waits for its reply, so no buffer could gather them. */
	if (vec_find(each, &profile->findings,
		     text_is(each->id, "n_plus_one") && each->cost >= MIN_COST))
		return;
	add_tiny(profile, tiny_reads,
		 "Read several kilobytes at a time into a buffer, and take the pieces from that.");
	add_tiny(profile, tiny_writes,
		 "Collect the pieces in a buffer and write it once, or pass them all to one "
		 "writev.");
}

static double failures(const struct profile *profile, const struct syscall_total *call)
{
	/* Without that count, a failure cannot be told from the EAGAIN of an event loop. */
	if (call->would_block == UNKNOWN_COUNT || text_matches(call->name, waits) ||
	    text_matches(call->name, questions))
		return 0;
	return if_frequent(profile, known(call->errors) - known(call->would_block), FAILURES_PER_S,
			   0);
}

void find_failing_syscalls(struct profile *profile)
{
	struct waste waste = worst_waste(profile, failures);

	if (waste.call)
		add_waste(profile, "failing_syscalls", &waste,
			  profile_textf(profile, "fails (last with \"%s\")",
					words_name(profile, waste.call->last_error, "an error")),
			  "Remove the cause of the error, or remember the answer and stop asking.");
}

static double fruitless_polls(const struct profile *profile, const struct syscall_total *call)
{
	double calls = known(call->would_block);

	if (text_matches(call->name, polls))
		calls += known(call->returned_zero);
	else if (text_matches(call->name, waits) || text_is(call->name, "connect"))
		return 0;
	if (calls < FRUITLESS_SHARE * (double)call->count)
		return 0;
	return if_frequent(profile, calls, POLLS_PER_S, POLLS_PER_REQUEST);
}

void find_busy_polling(struct profile *profile)
{
	struct waste waste = worst_waste(profile, fruitless_polls);

	if (!waste.call)
		return;

	struct finding *finding = add_waste(
		profile, "busy_polling", &waste, "comes back with nothing",
		"Sleep until there is work: block in poll or epoll_wait with a timeout, or "
		"wait on a condition variable.");

	/* The polling fills the time between pieces of work, so it is CPU time that a fix frees. */
	finding->gain_share = waste.cpu_share;
	finding->gain = profile_textf(
		profile, "CPU, not speed: ~%s of the CPU time, and that of the loop around it.",
		words_share(profile, waste.cpu_share));
}
