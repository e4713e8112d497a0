#include "collect/stacks/sample_log.h"

#include "profile/stacks.h"

#define LOGGED_SAMPLES 32768
#define MOST_OF_THEM (2.0 / 3)

void sample_log_add(struct sample_log *log, const struct stack_record *record, uint32_t node)
{
	if (log->ring.len < LOGGED_SAMPLES)
		vec_push(&log->ring);
	log->ring.items[log->added++ % LOGGED_SAMPLES] =
		(struct logged_sample){ record->time_ns, record->subject.process_id,
					record->subject.tid, node };
}

struct moment_samples sample_log_find(const struct sample_log *log, uint64_t process_id,
				      uint32_t tid, uint64_t from_ns, uint64_t to_ns)
{
	AUTO_VEC VEC(uint32_t) own = { 0 }, siblings = { 0 };
	struct moment_samples found = { 0 };

	for (size_t age = 1; age <= log->ring.len; age++) {
		const struct logged_sample *sample =
			&log->ring.items[(log->added - age) % LOGGED_SAMPLES];

		if (sample->time_ns < from_ns)
			break;
		if (sample->time_ns <= to_ns && sample->process_id == process_id)
			*vec_push(sample->tid == tid ? &own : &siblings) = sample->node;
	}

	const __typeof__(own) *nodes = own.len ? &own : &siblings;

	found.of_thread = own.len;
	found.len = nodes->len < SAMPLES_OF_A_MOMENT ? nodes->len : SAMPLES_OF_A_MOMENT;
	for (size_t i = 0; i < found.len; i++)
		found.nodes[i] = nodes->items[i * nodes->len / found.len];
	return found;
}

void sample_log_free(struct sample_log *log)
{
	vec_free(&log->ring);
}

struct moment {
	const struct profile *profile;
	struct stack stacks[SAMPLES_OF_A_MOMENT];
	size_t len;
};

static bool passes_through(const struct moment *moment, size_t index, const char *function)
{
	return vec_find(frame, &moment->stacks[index].frames,
			moment->profile->frames.items[*frame].function == function);
}

static bool is_common(const struct moment *moment, const struct frame *frame)
{
	double count = 0;

	for (size_t i = 0; i < moment->len; i++)
		count += passes_through(moment, i, frame->function);
	return count >= MOST_OF_THEM * (double)moment->len;
}

/* From the stack's own frame outwards, the first that is common. */
static const struct frame *choice_of(const struct moment *moment, const struct stack *stack)
{
	const struct frame *own = stack_own_frame(moment->profile, stack), *frame;
	bool reached = false;

	for (size_t depth = 0; (frame = stack_frame(moment->profile, stack, depth)); depth++) {
		reached |= frame == own;
		if (reached && frame_is_named(frame) &&
		    (frame == own || frame_is_own_caller(frame, own)) && is_common(moment, frame))
			return frame;
	}
	return own;
}

const struct frame *moment_frame(const struct moment_samples *samples,
				 const struct stack_names *names, const struct profile *profile)
{
	struct moment moment = { profile, .len = samples->len };
	const struct frame *choices[SAMPLES_OF_A_MOMENT] = { NULL }, *best = NULL;
	size_t most_votes = 0;

	for (size_t i = 0; i < moment.len; i++)
		moment.stacks[i] = stack_names_read(names, samples->nodes[i]);
	for (size_t i = 0; i < moment.len; i++)
		choices[i] = choice_of(&moment, &moment.stacks[i]);
	for (size_t i = 0; i < moment.len; i++) {
		size_t votes = 0;

		/* For the function, and among its lines for this one. */
		for (size_t j = 0; j < moment.len && choices[i]; j++)
			if (choices[j] && choices[j]->function == choices[i]->function)
				votes += SAMPLES_OF_A_MOMENT + (choices[j] == choices[i]);
		if (votes > most_votes) {
			most_votes = votes;
			best = choices[i];
		}
		vec_free(&moment.stacks[i].frames);
	}
	return best;
}

bool moment_is_on_loop(const struct moment_samples *samples, const struct stack_names *names,
		       const struct profile *profile)
{
	bool on_loop = false;

	for (size_t i = 0; i < samples->len && !on_loop; i++) {
		struct stack stack = stack_names_read(names, samples->nodes[i]);

		on_loop = stack_is_on_loop(profile, &stack);
		vec_free(&stack.frames);
	}
	return on_loop;
}
