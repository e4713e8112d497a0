#include "collect/signals/offcpu/wakers.h"

#include <string.h>

#include "profile/stacks.h"
#include "profile/waits.h"
#include "util/alloc.h"
#include "util/prefix.h"

#define MAX_WAKERS 8

static const char *const interrupt_entries[] = { "asm_sysvec_", "asm_common_interrupt",
						 "fred_extint", "el1h_64_irq",
						 "el0t_64_irq", NULL };

/* The frames between the event and the tracepoint, which are alike for every wake-up. */
static const char *const plumbing[] = {
	"try_to_wake_up",   "wake_up",	"wake_function", "wakeup",    "pollwake",
	"ep_poll_callback", "complete", "wake_bit",	 "wake_page", NULL
};

static const char *const signalling[] = { "signal_wake_up", "complete_signal", "send_sig",
					  "zap_other_threads", NULL };

static const struct {
	const char *name;
	const char *const *functions;
} interrupts[] = {
	{ "network interrupt", (const char *const[]){ "net_rx_action", "net_tx_action", NULL } },
	{ "disk interrupt", (const char *const[]){ "blk_", "bio_endio", "nvme_", "scsi_", NULL } },
	{ TIMER_WAKER, (const char *const[]){ "hrtimer_", "run_timer", NULL } },
};

static bool names_any(const struct frame *frame, const char *const *parts)
{
	for (; *parts; parts++)
		if (strstr(frame->function, *parts))
			return true;
	return false;
}

/* The depth of the first such frame among the innermost `limit`, or else `limit`. */
static size_t find_in_kernel(const struct profile *profile, const struct stack *stack, size_t limit,
			     const char *const *parts)
{
	for (size_t depth = 0; depth < limit; depth++) {
		const struct frame *frame = stack_frame(profile, stack, depth);

		if (module_is_kernel(frame->module) && names_any(frame, parts))
			return depth;
	}
	return limit;
}

static const struct frame *kernel_cause(const struct profile *profile, const struct stack *stack)
{
	const struct frame *frame;

	for (size_t depth = 0; (frame = stack_frame(profile, stack, depth)); depth++)
		if (!names_any(frame, plumbing))
			break;
	return frame;
}

static const char *interrupt_name(const struct profile *profile, const struct stack *stack,
				  size_t entry)
{
	for (size_t i = 0; i < ARRAY_LEN(interrupts); i++)
		if (find_in_kernel(profile, stack, entry, interrupts[i].functions) < entry)
			return interrupts[i].name;
	return "interrupt";
}

static struct waker identify(const struct wait_sample *sample, const struct stack *stack,
			     struct profile *profile)
{
	const struct snapshot_subject *subject = &sample->subject;
	size_t entry = find_in_kernel(profile, stack, stack->frames.len, interrupt_entries);
	bool interrupt = entry < stack->frames.len || after_prefix(sample->name, "swapper/");
	const struct frame *frame = interrupt ? NULL : stack_own_frame(profile, stack);
	struct waker waker = {
		.name = profile_text(profile, interrupt ? interrupt_name(profile, stack, entry)
							: sample->name),
	};

	if (!interrupt) {
		waker.pid = PID_OF(subject->process_id);
		waker.tid = subject->tid;
		waker.in_target = subject->in_target;
	}
	frame = frame ?: kernel_cause(profile, stack);
	if (frame) {
		waker.function = frame->function;
		waker.file = frame->file;
		waker.line = frame->line;
	}
	return waker;
}

bool wakers_add(struct wait *wait, const struct wait_sample *sample, double seconds,
		struct stack_names *names, struct profile *profile)
{
	struct stack stack = stack_names_read(names, stack_names_past_hooks(names, sample->node));
	struct waker waker = identify(sample, &stack, profile);
	struct waker *row =
		vec_find(known, &wait->wakers,
			 known->name == waker.name && known->function == waker.function &&
				 known->in_target == waker.in_target);

	vec_free(&stack.frames);
	if (!row) {
		row = vec_push(&wait->wakers);
		*row = waker;
	}
	row->share += seconds;
	return waker.tid;
}

bool releaser_of(const struct wait_sample *sample, struct stack_names *names,
		 struct profile *profile, struct holder *holder)
{
	struct stack stack = stack_names_read(names, stack_names_past_hooks(names, sample->node));
	struct waker waker = identify(sample, &stack, profile);
	size_t depth = stack.frames.len;
	bool breaks_off = sample->subject.queued &&
			  find_in_kernel(profile, &stack, depth, signalling) < depth;

	*holder = (struct holder){ waker.pid, waker.tid, waker.name, .in_target = waker.in_target };
	if (stack_own_frame(profile, &stack)) {
		holder->function = waker.function;
		holder->file = waker.file;
		holder->line = waker.line;
	}
	vec_free(&stack.frames);
	return waker.tid && !breaks_off;
}

static int by_share(const void *left, const void *right)
{
	return DESCENDING(((const struct waker *)left)->share,
			  ((const struct waker *)right)->share);
}

void wakers_finish(struct wait *wait)
{
	vec_sort(&wait->wakers, by_share);
	if (wait->wakers.len > MAX_WAKERS)
		wait->wakers.len = MAX_WAKERS;
	vec_for_each(waker, &wait->wakers)
		waker->share = waker->share < wait->seconds ? waker->share / wait->seconds : 1;
}
