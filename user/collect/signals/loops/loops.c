/* Long turns of an event loop that kept a request unread, by the function that computed in them. */
#include <math.h>

#include "collect/kernel/clock.h"
#include "collect/window/signal.h"

#define SETTLED_AFTER_NS (100 * NS_PER_MS) /* by then its samples have been read */
#define MOST_TURNS 16384
#define LEAST_COMPUTING 0.4 /* of a turn, by its samples; the rest are waits, which have rows */

struct sampled_turn {
	double ms;
	struct moment_samples samples;
};

struct loops {
	uint64_t taken; /* of the kernel's records */
	int64_t lost;
	VEC(struct sampled_turn) turns;
};

static void take_turns(struct loops *loops, const struct window *window, uint64_t until_ns)
{
	const struct perfbpf_bpf__bss *bss = window->bpf->bss;
	uint64_t count = bss->request_control.turn_count;

	if (count - loops->taken > KEPT_TURNS) {
		loops->lost += (int64_t)(count - loops->taken - KEPT_TURNS);
		loops->taken = count - KEPT_TURNS;
	}
	for (; loops->taken < count; loops->taken++) {
		const struct long_turn turn = bss->long_turns[loops->taken % KEPT_TURNS];

		if (turn.to_ns > until_ns)
			return;
		if (loops->turns.len == MOST_TURNS)
			loops->lost++;
		else if (turn.to_ns > turn.from_ns)
			*vec_push(&loops->turns) = (struct sampled_turn){
				(double)(turn.to_ns - turn.from_ns) / NS_PER_MS,
				sample_log_find(&window->samples, turn.process_id, turn.tid,
						turn.from_ns, turn.to_ns)
			};
	}
}

static uint64_t step(struct signal_instance *self, uint64_t now_ns)
{
	(void)now_ns;
	take_turns(self->state, self->window, kernel_clock_ns() - SETTLED_AFTER_NS);
	return NEVER_NS;
}

static bool computes_on_loop(const struct sampled_turn *turn, const struct reading *reading)
{
	double sampled_ms =
		(double)turn->samples.of_thread * MS_PER_S / reading->profile->evidence.sample_hz;

	return sampled_ms >= LEAST_COMPUTING * turn->ms &&
	       moment_is_on_loop(&turn->samples, reading->names, reading->profile);
}

struct line_time {
	const struct frame *frame;
	double ms;
};

typedef VEC(struct line_time) line_times;

/* A function's row has the line at which its turns took longest. */
static void add_turn(struct profile *profile, line_times *lines, const struct frame *frame,
		     double ms)
{
	struct line_time *line = vec_find(each, lines, each->frame == frame);
	struct loop_block *block =
		vec_find(each, &profile->loop_blocks,
			 each->function == frame->function && each->file == frame->file);

	if (!line)
		(line = vec_push(lines))->frame = frame;
	if (!block)
		*(block = vec_push(&profile->loop_blocks)) =
			(struct loop_block){ frame->function, frame->file, .wait = NO_WAIT };
	line->ms += ms;
	block->count++;
	block->total_ms += ms;
	block->mean_ms = block->total_ms / (double)block->count;
	block->max_ms = fmax(block->max_ms, ms);
	if (!vec_find(other, lines,
		      other->frame->function == frame->function && other->ms > line->ms))
		block->line = frame->line;
}

static void read_loops(struct signal_instance *self, struct reading *reading)
{
	struct loops *loops = self->state;
	AUTO_VEC line_times lines = { 0 };

	take_turns(loops, self->window, UINT64_MAX);
	vec_for_each(turn, &loops->turns) {
		const struct frame *frame =
			computes_on_loop(turn, reading)
				? moment_frame(&turn->samples, reading->names, reading->profile)
				: NULL;

		if (frame)
			add_turn(reading->profile, &lines, frame, turn->ms);
	}
	profile_lost(reading->profile, "loop_turns", loops->lost);
}

static void close_loops(struct signal_instance *self)
{
	vec_free(&((struct loops *)self->state)->turns);
}

const struct signal loops_signal = {
	.state_size = sizeof(struct loops),
	.step = step,
	.read = read_loops,
	.close = close_loops,
};
