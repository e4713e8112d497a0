#include "collect/signals/offcpu/parked.h"

#include <math.h>
#include <sys/param.h>

#include "collect/kernel/clock.h"
#include "profile/stacks.h"
#include "runtimes/constructs.h"
#include "runtimes/runtimes.h"
#include "util/clock.h"
#include "util/random.h"

#define LOOKS_SHARE 0.008 /* of a core */
#define LOOK_EVERY_NS (20 * NS_PER_MS)
#define LONGEST_GAP_NS (100 * NS_PER_MS)
#define LOOKS_SO_FAR 64
#define LOOK_SPREAD 0.9
#define TASKS_IN_A_LOOK 256
#define MARKS_IN_A_LOOK 32
#define MOST_ROWS 65536
#define MOST_WAITS 65536
#define LASTING_NS NS_PER_S

struct parked_row {
	uint32_t pid, stack, creator; /* the last two are nodes of the store */
};

struct wait_key {
	uint64_t wait, row;
};

struct look {
	struct parked_tasks *parked;
	struct stack_store *store;
	pid_t pid;
	VEC(struct wait_key) found;
	VEC(struct parked_task) tasks; /* the same, without their calls */
};

void parked_tasks_init(struct parked_tasks *parked, const struct window *window)
{
	parked->times.stalls = &window->stacks.stalls;
	parked->allowance = CPU_ALLOWANCE(LOOKS_SHARE, 0);
	parked->rows = KEY_TABLE(struct parked_row, MOST_ROWS);
	parked->wait_keys = KEY_TABLE(struct wait_key, MOST_WAITS);
	parked->label_keys = KEY_TABLE(uint32_t[2], MOST_ROWS);
}

static void take_task(void *context, const struct parked_task *task)
{
	struct look *look = context;
	const struct parked_row row = {
		(uint32_t)look->pid,
		stack_store_add_calls(look->store, look->pid, task->calls, task->count,
				      task->cut ? UNWIND_CUT : UNWIND_WHOLE),
		stack_store_add_calls(look->store, look->pid, &task->created_at,
				      task->created_at != 0, UNWIND_CUT),
	};
	uint32_t index = row.stack == NO_INDEX || row.creator == NO_INDEX
				 ? NO_INDEX
				 : key_table_add(&look->parked->rows, &row);

	if (index == look->parked->seconds.len)
		vec_push(&look->parked->seconds);
	if (index == NO_INDEX)
		return;
	*vec_push(&look->found) = (struct wait_key){ task->wait, index };
	*vec_push(&look->tasks) = *task;
}

/* Every so many, from a random one on. Each stands for `seconds`. */
static void mark_tasks(const struct look *look, struct window *window, double seconds)
{
	size_t stride = look->tasks.len / MARKS_IN_A_LOOK + 1;

	for (size_t i = random_below(stride); i < look->tasks.len; i += stride) {
		const struct parked_task *task = &look->tasks.items[i];
		uint32_t mark = window_mark_task(window, look->pid, task->id, task->parent);

		if (mark)
			*vec_push(&look->parked->unlabelled) =
				(struct parked_sample){ look->found.items[i].row, LABEL_PENDING,
							mark, seconds * (double)stride };
	}
}

static bool count_labelled(struct parked_tasks *parked, const struct parked_sample *sample)
{
	const uint32_t key[] = { sample->row, sample->label };
	uint32_t index = sample->label ? key_table_add(&parked->label_keys, key) : NO_INDEX;

	if (index == parked->labelled.len)
		*vec_push(&parked->labelled) = *sample;
	else if (index != NO_INDEX)
		parked->labelled.items[index].seconds += sample->seconds;
	return sample->label != LABEL_PENDING;
}

void parked_tasks_label(struct parked_tasks *parked, const struct window *window)
{
	parked->marks = &window->marks;
	vec_for_each(sample, &parked->unlabelled)
		sample->label = window_label(window, sample->mark);
	vec_keep(each, &parked->unlabelled, !count_labelled(parked, each));
}

/* Those that were seen only once are many, and will never be lasting ones. */
static void forget_brief_waits(struct parked_tasks *parked, uint64_t now_ns)
{
	struct key_table keys = KEY_TABLE(struct wait_key, MOST_WAITS);
	size_t kept = 0;

	for (size_t i = 0; i < parked->waits.len && kept < MOST_WAITS / 2; i++) {
		const struct parked_wait *wait = &parked->waits.items[i];

		if (wait->last_seen_ns == wait->first_seen_ns &&
		    wait->last_seen_ns + LASTING_NS < now_ns)
			continue;
		key_table_add(&keys, key_table_at(&parked->wait_keys, i));
		parked->waits.items[kept++] = *wait;
	}
	parked->waits.len = kept;
	key_table_free(&parked->wait_keys);
	parked->wait_keys = keys;
}

static void count_wait(struct parked_tasks *parked, const struct wait_key *key, double seconds,
		       uint64_t now_ns)
{
	if (parked->waits.len == MOST_WAITS)
		forget_brief_waits(parked, now_ns);

	uint32_t index = key_table_add(&parked->wait_keys, key);

	if (index == parked->waits.len)
		*vec_push(&parked->waits) =
			(struct parked_wait){ key->row, .first_seen_ns = now_ns };
	parked->waits.items[index].last_seen_ns = now_ns;
	parked->waits.items[index].seconds += seconds;
	parked->seconds.items[key->row] += seconds;
}

COMPARISON(by_row, struct wait_key, ASCENDING(a->row, b->row))

/* What a look finds stands for the time since the last. It reorders look->found. */
static void log_times(struct look *look, const struct window *window, double since_s, double each_s)
{
	int64_t now_ns = (int64_t)(kernel_clock_ns() - window->bpf->bss->window.start_ns);
	struct timed_row row = { now_ns - llround(since_s * NS_PER_S), now_ns, .amount = 0 };

	vec_sort(&look->found, by_row);
	for (size_t i = 0; i < look->found.len; i++) {
		row.source = (uint32_t)look->found.items[i].row;
		row.amount += each_s;
		if (i + 1 < look->found.len && look->found.items[i + 1].row == row.source)
			continue;
		timed_log_add(&look->parked->times, row);
		row.amount = 0;
	}
}

/* Returns whether any process has such tasks. */
static bool look_at_all(struct parked_tasks *parked, struct window *window, uint64_t now_ns)
{
	struct stack_store *store = &window->stacks;
	double since_s = parked->looked_ns ? (double)(now_ns - parked->looked_ns) / NS_PER_S : 0;
	bool any = false;

	spaces_for_each_living(process, &store->spaces) {
		struct vm *vm = spaces_vm(&store->spaces, process);
		const struct vm_reader *reader = vm ? vm->image->runtime->reader : NULL;
		struct look look = { parked, store, process->pid, { 0 }, { 0 } };

		if (!reader || !reader->visit_parked)
			continue;

		double stands_for = reader->visit_parked(vm, TASKS_IN_A_LOOK, take_task, &look);

		vec_for_each(key, &look.found)
			count_wait(parked, key, stands_for * since_s, now_ns);
		mark_tasks(&look, window, stands_for * since_s);
		log_times(&look, window, since_s, stands_for * since_s);
		vec_free(&look.found);
		vec_free(&look.tasks);
		any = true;
	}
	parked->looked_ns = now_ns;
	return any;
}

uint64_t parked_tasks_step(struct parked_tasks *parked, struct window *window, uint64_t now_ns)
{
	if (now_ns < parked->due_ns)
		return parked->due_ns;

	uint64_t began_ns = thread_cpu_ns();

	allowance_wait_ns(&parked->allowance, now_ns);
	if (!look_at_all(parked, window, now_ns))
		return NEVER_NS;
	parked_tasks_label(parked, window);
	allowance_spend_cpu(&parked->allowance, began_ns);

	uint64_t rest_ns = allowance_wait_ns(&parked->allowance, now_ns);
	uint64_t gap_ns = window_period_ns(window, LOOKS_SO_FAR, LOOK_EVERY_NS, LONGEST_GAP_NS);

	parked->due_ns = now_ns + (uint64_t)jitter((double)MAX(rest_ns, gap_ns), LOOK_SPREAD);
	return parked->due_ns;
}

typedef VEC(const char *) function_list;

static const struct parked_row *row_at(const struct parked_tasks *parked, size_t index)
{
	return key_table_at(&parked->rows, index);
}

/* The program's own functions that are in the middle of accepting a connection. */
static function_list find_acceptors(const struct parked_tasks *parked,
				    const struct stack_names *names, const struct profile *profile,
				    const struct task_roles *roles)
{
	function_list acceptors = { 0 };

	for (size_t i = 0; i < parked->seconds.len; i++) {
		struct stack stack = stack_names_read(names, row_at(parked, i)->stack);
		size_t own = stack_own_depth(profile, &stack);
		struct stack callee = stack_from(&stack, own ? own - 1 : 0);

		callee.frames.len = own && own < stack.frames.len;
		if (stack_passes_through(profile, &callee, roles->accepts))
			*vec_push(&acceptors) = stack_frame(profile, &stack, own)->function;
		vec_free(&stack.frames);
	}
	return acceptors;
}

/* Without a known server's frames, it serves a connection if what accepts those has started it. */
static bool holds_request(const struct profile *profile, const struct task_roles *roles,
			  const function_list *acceptors, const struct stack *stack,
			  const struct stack *creator, enum construct construct)
{
	const struct frame *starter = stack_frame(profile, creator, 0);

	if (stack_passes_through(profile, stack, roles->handlers))
		return true;
	return construct != CONSTRUCT_UPSTREAM && construct != CONSTRUCT_CONDITION && starter &&
	       vec_find(each, acceptors, *each == starter->function);
}

static enum wait_reason reason_of(enum construct construct)
{
	if (construct == CONSTRUCT_UPSTREAM || construct == CONSTRUCT_CLIENT)
		return WAIT_NETWORK;
	return construct == CONSTRUCT_SLEEP ? WAIT_SLEEP : construct ? WAIT_LOCK : WAIT_OTHER;
}

/* Its stack is divided among the requests that some of its goroutines were traced to. */
static void add_wait(wait_list *waits, struct wait wait, const struct parked_tasks *parked,
		     size_t row, uint32_t stack)
{
	struct wait_stack whole = {
		row_at(parked, row)->pid,   0, stack, UNKNOWN_COUNT, wait.seconds,
		{ .endpoint = NO_ENDPOINT }
	};

	if (!(wait.seconds > 0) || stack == NO_INDEX)
		return;
	double labelled_s = vec_sum(each, &parked->labelled, each->row == row ? each->seconds : 0);

	vec_for_each(each, &parked->labelled) {
		if (each->row != row || !(each->seconds > 0))
			continue;
		struct wait_stack *part = vec_push(&wait.stacks);

		*part = whole;
		part->seconds *= each->seconds / labelled_s;
		part->request = marks_describe(parked->marks, each->label);
	}
	if (!wait.stacks.len)
		*vec_push(&wait.stacks) = whole;
	*vec_push(waits) = wait;
}

struct lasting {
	double seconds, longest_ms;
	int64_t count;
};

/* For each row, the waits that went on for longer than any request that was answered. */
static struct lasting *find_lasting(const struct parked_tasks *parked,
				    const struct profile *profile)
{
	struct lasting *rows = xcalloc(parked->seconds.len + 1, sizeof(*rows));
	double least_ms = fmax(profile->requests.seen ? profile->requests.response_ms.max : 0,
			       (double)LASTING_NS / NS_PER_MS);

	vec_for_each(wait, &parked->waits) {
		double ms = (double)(wait->last_seen_ns - wait->first_seen_ns) / NS_PER_MS;
		struct lasting *row = &rows[wait->row];

		/* A goroutine's count of its waits is a byte, so the same one comes round again. */
		if (ms > least_ms && wait->seconds * MS_PER_S >= ms / 2)
			*row = (struct lasting){ row->seconds + wait->seconds,
						 fmax(row->longest_ms, ms), row->count + 1 };
	}
	return rows;
}

wait_list parked_tasks_report(struct parked_tasks *parked, struct stack_names *names,
			      struct profile *profile)
{
	const struct task_roles *roles = &runtime_of_language(LANGUAGE_GO)->tasks;
	AUTO_VEC function_list acceptors = find_acceptors(parked, names, profile, roles);
	AUTO_FREE struct lasting *lasting = find_lasting(parked, profile);
	wait_list waits = { 0 };

	for (size_t i = 0; i < parked->seconds.len; i++) {
		const struct parked_row *row = row_at(parked, i);
		struct stack stack = stack_names_read(names, row->stack);
		struct stack creator = stack_names_read(names, row->creator);
		enum construct construct = stack_construct(profile, &stack);
		struct wait wait = { reason_of(construct),
				     construct,
				     .of_goroutines = true,
				     .seconds = parked->seconds.items[i] - lasting[i].seconds,
				     .count = UNKNOWN_COUNT,
				     .max_ms = NAN };

		wait.on_condition = wait.reason == WAIT_LOCK && !construct_is_lock(construct);
		*vec_push(&parked->reported) = NO_INDEX;
		if (holds_request(profile, roles, &acceptors, &stack, &creator, construct)) {
			uint32_t index = stack_names_index(names, row->stack);

			parked->reported.items[i] = index;
			add_wait(&waits, wait, parked, i, index);
			wait.seconds = lasting[i].seconds;
			wait.count = lasting[i].count;
			wait.max_ms = lasting[i].longest_ms;
			add_wait(&waits, wait, parked, i, index);
		}
		vec_free(&stack.frames);
		vec_free(&creator.frames);
	}
	return waits;
}

struct naming {
	const struct parked_tasks *parked;
	const int64_t *wait_of_stack;
};

static bool name_row(void *context, const struct timed_row *row, struct timed_stack *named)
{
	const struct naming *naming = context;
	uint32_t stack = naming->parked->reported.items[row->source];

	*named = (struct timed_stack){
		.stack = stack,
		.wait = stack == NO_INDEX ? NO_WAIT : naming->wait_of_stack[stack],
		.seconds = row->amount,
	};
	return named->wait != NO_WAIT;
}

void parked_tasks_report_times(struct parked_tasks *parked, struct profile *profile)
{
	AUTO_FREE int64_t *wait_of_stack = xcalloc(profile->stacks.len + 1, sizeof(int64_t));

	for (size_t i = 0; i < profile->stacks.len; i++)
		wait_of_stack[i] = NO_WAIT;
	for (size_t i = profile->waits.len; i--;)
		if (profile->waits.items[i].of_goroutines)
			vec_for_each(part, &profile->waits.items[i].stacks)
				wait_of_stack[part->stack] = (int64_t)i;
	timed_log_report(&parked->times, name_row, &(struct naming){ parked, wait_of_stack },
			 profile);
}

void parked_tasks_free(struct parked_tasks *parked)
{
	vec_free(&parked->times.rows);
	vec_free(&parked->reported);
	key_table_free(&parked->rows);
	key_table_free(&parked->wait_keys);
	vec_free(&parked->seconds);
	vec_free(&parked->waits);
	vec_free(&parked->unlabelled);
	vec_free(&parked->labelled);
	key_table_free(&parked->label_keys);
}
