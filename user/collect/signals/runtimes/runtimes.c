/* Which runtimes were recognized, what they count themselves, and their corrections of requests. */
#include "runtimes/runtimes.h"

#include <math.h>

#include "collect/signals/runtimes/uses.h"
#include "collect/window/signal.h"

#define READ_EVERY_NS NS_PER_S /* since a process may end before the window does */

/* One process's own count of its pauses, at the first and at the latest reading. */
struct pause_count {
	struct vm_outcome of;
	int64_t first, last;
	double first_s, last_s;
};

struct runtimes_state {
	uint64_t read_ns;
	VEC(struct pause_count) pauses;
};

static void read_pauses(struct signal_instance *self)
{
	struct runtimes_state *state = self->state;
	struct spaces *spaces = &self->window->stacks.spaces;

	spaces_for_each_living(process, spaces) {
		struct vm *vm = spaces_vm(spaces, process);
		const struct vm_reader *reader = vm ? vm->image->runtime->reader : NULL;
		struct pause_count now;

		if (!reader || !reader->read_pauses ||
		    !reader->read_pauses(vm, &now.last, &now.last_s))
			continue;

		struct pause_count *row =
			vec_find(each, &state->pauses, each->of.pid == process->pid);

		if (!row)
			*(row = vec_push(&state->pauses)) =
				(struct pause_count){ process_vm_outcome(vm), .first = now.last,
						      .first_s = now.last_s };
		row->last = now.last;
		row->last_s = now.last_s;
	}
}

static uint64_t step(struct signal_instance *self, uint64_t now_ns)
{
	struct runtimes_state *state = self->state;

	if (!state->read_ns || now_ns - state->read_ns >= READ_EVERY_NS) {
		state->read_ns = now_ns;
		read_pauses(self);
	}
	return NEVER_NS;
}

static void report_pauses(const struct runtimes_state *state, struct profile *profile)
{
	vec_for_each(row, &state->pauses) {
		struct runtime_use *use = runtime_use_of(profile, &row->of);

		if (!use || row->last < row->first || !(row->last_s >= row->first_s))
			continue;
		if (__builtin_add_overflow(use->pauses > 0 ? use->pauses : 0,
					   row->last - row->first, &use->pauses))
			use->pauses = UNKNOWN_COUNT;
		use->pause_ms = fmax(use->pause_ms, 0) + (row->last_s - row->first_s) * MS_PER_S;
	}
	if (vec_find(use, &profile->runtimes, use->pauses == UNKNOWN_COUNT))
		profile_unavailable(profile, "runtimes.pauses",
				    "only a JVM counts them, and not with -XX:-UsePerfData");
}

static bool only_serves(const struct thread_table *threads, const struct runtime *runtime)
{
	thread_table_for_each(member, threads)
		vec_for_each(row, &member->threads)
			if (row->totals.serves && member->runtime != runtime)
				return false;
	return true;
}

static void read_runtimes(struct signal_instance *self, struct reading *reading)
{
	runtime_uses_report(&self->window->stacks.spaces, reading->profile);
	report_pauses(self->state, reading->profile);
	runtimes_for_each(runtime)
		if (runtime->correct_requests && only_serves(reading->threads, runtime))
			runtime->correct_requests(reading->profile);
}

static void close_runtimes(struct signal_instance *self)
{
	vec_free(&((struct runtimes_state *)self->state)->pauses);
}

const struct signal runtimes_signal = {
	.state_size = sizeof(struct runtimes_state),
	.step = step,
	.stop = read_pauses,
	.read = read_runtimes,
	.close = close_runtimes,
};
