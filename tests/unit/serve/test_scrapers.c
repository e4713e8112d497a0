/*
 * /debug/pprof/ under the default intervals and timeouts of Alloy and Parca, on a made-up clock.
 * The target uses one core, so the weights of the answers add up to the time that they cover.
 */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <cmocka.h>
#undef fail /* util/error.h has its own */

#include "render/stacks/pprof_fields.h"
#include "serve/pprof/routes.h"
#include "util/input.h"
#include "util/units.h"

#define STEP_S 0.05
#define FINISH_S 0.5 /* from the end of a window until its collection exits */
#define RENDER_S 0.2

struct http_client {
	const char *agent, *name, *seconds;
	double interval_s, timeout_s, due_s;
	double asked_s; /* 0 unless it waits */
	enum http_status status;
	double last_s, sum_s, duration_s; /* of the weights, and the last answer's duration */
};

static const struct http_client alloy_cpu = { "Alloy/v1", "profile", "14", 15, .timeout_s = 24 };
static const struct http_client alloy_heap = { "Alloy/v1", "allocs", NULL, 15, .timeout_s = 10 };
static const struct http_client parca_cpu = { "conprof/0.24", "profile", "10", 10,
					      .timeout_s = 13 };
static const struct http_client parca_block = { "conprof/0.24", "block", NULL, 10,
						.timeout_s = 13 };

static struct child {
	double opens_s, closes_s, exits_s;
	bool fails;
} children[4096];
static int child_count, running;
static double now_s, startup_s;
static bool target_is_gone;
static const char *heap_remark;
static struct collect_options options = { .target.unit = "web" };
static struct pprof_routes routes;

/* The linker's --wrap sends these calls here. A stand-in needs few of its arguments. */
#define WRAP(name) __typeof__(name) __wrap_##name
WRAP(job_clock_s);
WRAP(job_start);
WRAP(job_has_ended);
WRAP(job_window_is_open);
WRAP(job_end_window);
WRAP(job_kill);
WRAP(job_succeeded);
WRAP(job_close);
WRAP(http_header);
WRAP(http_visit_parameters);
WRAP(http_has_left);
WRAP(http_add_header);
WRAP(http_say);
WRAP(http_send_file);
WRAP(http_reply);
#pragma GCC diagnostic ignored "-Wunused-parameter"

double __wrap_job_clock_s(void)
{
	return now_s;
}

static int rendered(const struct child *collection)
{
	uint64_t ns = (uint64_t)((collection->closes_s - collection->opens_s) * NS_PER_S);
	struct message pprof = { 0 }, sample = { 0 }, values = { 0 };
	int fd = memfd_create("pprof", 0);
	AUTO_FCLOSE FILE *out = fdopen(dup(fd), "w");

	message_varint(&values, 1);
	message_varint(&values, ns);
	message_nest(&sample, SAMPLE_VALUES, &values);
	message_nest(&pprof, PPROF_SAMPLE, &sample);
	message_number(&pprof, PPROF_DURATION_NS, ns);
	message_write_gzip(out, &pprof);
	return fd;
}

/* A collection's output is its own number, negated. */
int __wrap_job_start(struct job *job, const string_list *arguments, int input, double seconds,
		     struct error *err)
{
	int id = ++child_count;

	running++;
	*job = (struct job){ .open = true, .pid = id, .output = -id };
	if (strcmp(arguments->items[0], "report") == 0) {
		children[id] = (struct child){ .exits_s = now_s + RENDER_S };
		job->output = rendered(&children[-input]);
	} else if (target_is_gone) {
		children[id] = (struct child){ INFINITY, .exits_s = now_s + STEP_S, .fails = true };
	} else {
		children[id] = (struct child){ now_s + startup_s, .exits_s = INFINITY };
	}
	return 0;
}

bool __wrap_job_has_ended(struct job *job)
{
	return now_s >= children[job->pid].exits_s;
}

bool __wrap_job_window_is_open(const struct job *job)
{
	return now_s >= children[job->pid].opens_s;
}

void __wrap_job_end_window(struct job *job)
{
	children[job->pid].closes_s = now_s;
	children[job->pid].exits_s = now_s + FINISH_S;
}

void __wrap_job_kill(const struct job *job)
{
	children[job->pid].exits_s = now_s + FINISH_S;
}

bool __wrap_job_succeeded(const struct job *job, struct error *remark)
{
	fail(remark, ERROR_CANNOT_PROFILE, "%s", heap_remark ?: "");
	return !children[job->pid].fails;
}

void __wrap_job_close(struct job *job)
{
	running -= job->open;
	if (job->open)
		release_fd(&job->output);
	*job = (struct job){ 0 };
}

const char *__wrap_http_header(const struct http_client *client, const char *name)
{
	return client->agent;
}

void __wrap_http_visit_parameters(const struct http_client *client, http_parameter_visitor *visit,
				  void *context)
{
	if (client->seconds)
		visit(context, "seconds", client->seconds);
}

bool __wrap_http_has_left(const struct http_client *client)
{
	return false;
}

void __wrap_http_add_header(struct http_client *client, const char *name, const char *value)
{
}

void __wrap_http_say(struct http_client *client, enum http_status status, const char *text)
{
	client->status = status;
	client->asked_s = 0;
}

void __wrap_http_send_file(struct http_client *client, const char *content_type, int fd)
{
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", fd);
	struct error err;
	struct span rest;
	AUTO_FREE char *pprof = input_read(path, 1, &rest.size, &err);
	struct wire_field values;
	uint64_t ns;

	rest.start = (unsigned char *)pprof;
	client->last_s = client->duration_s = 0;
	for (struct wire_field field; span_field(&rest, &field);) {
		if (field.id == PPROF_DURATION_NS)
			client->duration_s = (double)field.number / NS_PER_S;
		if (field.id == PPROF_SAMPLE && span_field(&field.bytes, &values) &&
		    span_varint(&values.bytes, &ns) && span_varint(&values.bytes, &ns))
			client->last_s += (double)ns / NS_PER_S;
	}
	client->sum_s += client->last_s;
	close(fd);
	__wrap_http_say(client, STATUS_OK, "");
}

void __wrap_http_reply(struct http_client *client, enum http_status status,
		       const char *content_type, const void *body, size_t size)
{
	int fd = memfd_create("body", 0);

	assert_int_equal(write(fd, body, size), size);
	__wrap_http_send_file(client, content_type, fd);
}

static void restart(double startup)
{
	pprof_routes_close(&routes);
	assert_int_equal(running, 0);
	routes = (struct pprof_routes){ .profiler.options = &options };
	child_count = 0;
	now_s = 1;
	startup_s = startup;
}

/* A tick that passes during a scrape starts the next as soon as that is over. */
static void scrape_if_due(struct http_client *client)
{
	assert_true(!client->asked_s || now_s - client->asked_s < client->timeout_s);
	if (client->asked_s || now_s < client->due_s)
		return;

	AUTO_FREE char *path = xasprintf(PPROF_PREFIX "%s", client->name);

	while (client->due_s <= now_s)
		client->due_s += client->interval_s;
	client->asked_s = now_s;
	pprof_routes_answer(&routes, client, path);
}

static void play(struct http_client *clients, size_t count, double seconds)
{
	for (int step = 0; step < (int)(seconds / STEP_S); step++) {
		now_s += STEP_S;
		for (size_t i = 0; i < count; i++)
			scrape_if_due(&clients[i]);
		pprof_routes_step(&routes);
	}
}

static void assert_between(double value, double least, double most)
{
	if (value < least || value > most)
		print_error("%g is not between %g and %g\n", value, least, most);
	assert_true(value >= least && value <= most);
}

/* It lacks the first start, and the window that is still open. */
static void assert_covers(double covered_s, double seconds)
{
	assert_between(covered_s, seconds * 0.99 - 35, seconds * 1.005);
}

static void test_each_scraper_gets_all_of_the_time_within_its_timeout(void **state)
{
	const struct http_client pairs[][2] = {
		{ alloy_cpu, alloy_heap }, { parca_cpu, parca_block }, { alloy_cpu, alloy_cpu },
		{ parca_cpu, parca_cpu },  { alloy_cpu, parca_cpu },   { alloy_heap, parca_block },
	};
	const double seconds = 900;

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(pairs); i++) {
		for (int phase = 0; phase < 20; phase++) {
			struct http_client pair[] = { pairs[i][0], pairs[i][1] };

			restart(phase % 2 ? 0.4 : 1);
			pair[0].due_s = now_s;
			pair[1].due_s = now_s + phase * pair[1].interval_s / 20;
			play(pair, 2, seconds);
			for (int j = 0; j < 2; j++)
				assert_covers(pair[j].seconds ? pair[j].sum_s : pair[j].last_s,
					      seconds);
			restart(0);
		}
	}
}

static void test_a_slow_start_leaves_no_gap_and_breaks_no_timeout(void **state)
{
	struct http_client client = parca_cpu;

	(void)state;
	restart(6);
	play(&client, 1, 900);
	assert_covers(client.sum_s, 900);
	assert_between(client.last_s, client.duration_s - 1e-6, client.duration_s + 1e-6);
	restart(0);
}

static void test_a_start_that_is_suddenly_slow_costs_alloy_nothing(void **state)
{
	struct http_client client = alloy_cpu;

	(void)state;
	restart(0.5);
	for (int round = 0; round < 60; round++) {
		startup_s = round % 2 ? 5 : 0.5;
		play(&client, 1, 15);
	}
	assert_covers(client.sum_s, 900);
	restart(0);
}

static void test_a_long_request_gets_its_seconds_between_short_ones(void **state)
{
	struct http_client clients[] = { { "curl", "profile", "60", INFINITY, .timeout_s = 66 },
					 { "curl", "profile", "3", 7, .timeout_s = 7 } };

	(void)state;
	restart(0.5);
	play(clients, 2, 70);
	assert_between(clients[0].duration_s, 60, 65);
	restart(0);
}

static void test_collecting_ends_when_nobody_asks_any_more(void **state)
{
	struct http_client person = { "curl", "allocs", NULL, INFINITY, .timeout_s = 7 };
	struct http_client cpu = alloy_cpu, heap = alloy_heap;

	(void)state;
	restart(0.5);
	play(&person, 1, 7);
	assert_between(person.duration_s, 5, 5.2);
	assert_int_equal(running, 0);
	play(&cpu, 1, 1);
	play(NULL, 0, 22);
	assert_int_equal(running, 0);
	heap.interval_s = 120;
	heap.due_s = now_s;
	play(&heap, 1, 241);
	assert_covers(heap.last_s, 240);
	assert_true(heap.duration_s == 0); /* or Parca would take it for a difference */
	play(NULL, 0, 135);
	assert_int_equal(running, 0);
}

static void test_totals_that_stop_growing_are_an_error_until_they_grow_again(void **state)
{
	struct http_client heap = alloy_heap;

	(void)state;
	restart(0.5);
	play(&heap, 1, 60);
	target_is_gone = true;
	play(&heap, 1, 60);
	assert_int_equal(heap.status, STATUS_INTERNAL_ERROR);
	assert_in_range(routes.profiler.collections, 10, 20);
	target_is_gone = false;
	heap_remark = HEAP_NOT_COUNTED;
	play(&heap, 1, 60);
	assert_int_equal(heap.status, STATUS_NOT_IMPLEMENTED);
	heap_remark = NULL;
	play(&heap, 1, 60);
	assert_int_equal(heap.status, STATUS_OK);
	assert_between(heap.last_s, 100, 135);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_each_scraper_gets_all_of_the_time_within_its_timeout),
		cmocka_unit_test(test_a_slow_start_leaves_no_gap_and_breaks_no_timeout),
		cmocka_unit_test(test_a_start_that_is_suddenly_slow_costs_alloy_nothing),
		cmocka_unit_test(test_a_long_request_gets_its_seconds_between_short_ones),
		cmocka_unit_test(test_collecting_ends_when_nobody_asks_any_more),
		cmocka_unit_test(test_totals_that_stop_growing_are_an_error_until_they_grow_again),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
