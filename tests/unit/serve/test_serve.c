/* The table of services, its text for Prometheus, and the address of --listen. */
#include "tests/unit/served_profile.h"

#include "profile/backlog.h"
#include "render/prometheus/metrics.h"
#include "serve/http/address.h"
#include "serve/services/services.h"
#include "util/alloc.h"

#define GRACE_S 10

static struct profile interval_of(double seconds, enum group_kind kind, double group_cores)
{
	struct profile interval = { .window.seconds = seconds, .cpu.cores = 8 };

	*vec_push(&interval.groups) = (struct group){ .kind = kind,
						      .name = profile_text(&interval, "shop"),
						      .cpu.cores = group_cores };
	return interval;
}

/* On one core, with 1000 bytes. */
static void add_process(struct profile *interval, const char *name, double cpu_s)
{
	*vec_push(&interval->processes) = (struct process){
		.pid = 1,
		.name = profile_text(interval, name),
		.group = interval->groups.items[0].name,
		.cpu.cores = 1,
		.time.on_cpu_s = cpu_s,
		.memory.rss_bytes = 1000,
	};
}

static void add_responses(struct profile *interval, const char *name, int64_t count, double ms)
{
	*vec_push(&interval->responses) =
		(struct process_responses){ .process = profile_text(interval, name),
					    .group = interval->groups.items[0].name,
					    .count = count,
					    .total_ms = (double)count * ms };
}

static void take(struct services *services, struct profile *interval)
{
	services_add(services, interval, GRACE_S);
	profile_free(interval);
}

static bool has_line(const struct services *services, const char *start)
{
	AUTO_FREE char *wanted = xasprintf("\nperfbpf_%s", start);
	AUTO_FREE char *text = NULL;
	size_t size;
	FILE *out = must(open_memstream(&text, &size));

	render_metrics(out, services, "1");
	fclose(out);
	return strstr(text, wanted);
}

static void test_intervals_add_up_and_buckets_are_cumulative(void **state)
{
	struct services services = { 0 };

	(void)state;
	for (int i = 0; i < 2; i++) {
		struct profile interval = interval_of(2, GROUP_CONTAINER, 1.5);

		add_process(&interval, "web", 0.5);
		add_process(&interval, "db", 1);
		add_responses(&interval, "web", 10, 0.7);
		add_responses(&interval, "db", 1, 20000);
		take(&services, &interval);
	}

	static const char *const lines[] = {
		"requests_total{service=\"shop\"} 22\n",
		"request_duration_seconds_bucket{service=\"shop\",le=\"0.0005\"} 0\n",
		"request_duration_seconds_bucket{service=\"shop\",le=\"0.001\"} 20\n",
		"request_duration_seconds_bucket{service=\"shop\",le=\"10\"} 20\n",
		"request_duration_seconds_bucket{service=\"shop\",le=\"+Inf\"} 22\n",
		"request_duration_seconds_sum{service=\"shop\"} 40.014\n",
		"cpu_seconds_total{service=\"shop\"} 3\n",
		"resident_memory_bytes{service=\"shop\"} 2000\n",
		"budget_used{service=\"shop\",budget=\"cpu\"} 0.75\n",
		"budget_limit{service=\"shop\",budget=\"cpu\"} 1.5\n",
	};

	for (size_t i = 0; i < ARRAY_LEN(lines); i++)
		assert_string_equal(has_line(&services, lines[i]) ? lines[i] : "", lines[i]);
	services_free(&services);
}

static void test_a_dead_service_loses_its_gauges_and_then_its_counters(void **state)
{
	struct services services = { 0 };
	struct profile interval = interval_of(1, GROUP_CGROUP, 1);

	(void)state;
	add_process(&interval, "job", 1);
	take(&services, &interval);
	assert_true(has_line(&services, "budget_used{"));
	interval = interval_of(GRACE_S, GROUP_CGROUP, 1);
	take(&services, &interval);
	assert_true(has_line(&services, "cpu_seconds_total{service=\"job\"} 1\n"));
	assert_false(has_line(&services, "budget_used{"));
	assert_false(has_line(&services, "resident_memory_bytes{"));
	interval = interval_of(1, GROUP_CGROUP, 1);
	take(&services, &interval);
	assert_false(has_line(&services, "cpu_seconds_total{"));
	services_free(&services);
}

static void test_random_names_are_bounded_and_their_time_is_kept(void **state)
{
	struct services services = { 0 };
	struct profile interval = interval_of(1, GROUP_CGROUP, 1);
	unsigned int seed = 1;
	double cpu_s = 0;

	(void)state;
	for (int i = 0; i < 2 * MAX_SERVICES; i++) {
		char name[400] = "";

		for (int at = rand_r(&seed) % (int)sizeof(name); at--;)
			name[at] = (char)(1 + rand_r(&seed) % 255);
		add_process(&interval, name, 1);
	}
	take(&services, &interval);
	assert_int_equal(services.all.len, MAX_SERVICES + 1);
	vec_for_each(service, &services.all) {
		cpu_s += service->time.on_cpu_s;
		assert_null(strpbrk(service->name, "\n\r\033"));
		assert_string_equal(profile_text(&interval, service->name), service->name);
	}
	assert_true(cpu_s == 2 * MAX_SERVICES);
	profile_free(&interval);
	services_free(&services);
}

static void add_container(struct profile *interval, const char *pod_namespace, const char *pod,
			  const char *container)
{
	const char *name = profile_textf(interval, "group %zu", interval->groups.len);

	*vec_push(&interval->groups) = (struct group){ .kind = GROUP_CONTAINER,
						       .name = name,
						       .pod_namespace = pod_namespace,
						       .pod = pod,
						       .container = container,
						       .cpu.cores = 1 };
	add_process(interval, "server", 1);
	interval->processes.items[interval->processes.len - 1].group = name;
}

static void test_a_pods_container_is_one_service_through_a_restart(void **state)
{
	struct services services = { 0 };
	struct profile interval = interval_of(1, GROUP_CGROUP, 1);

	(void)state;
	add_container(&interval, "prod", "web", "app");
	add_container(&interval, "prod", "web", "app");
	add_container(&interval, "prod", "web", "");
	add_container(&interval, "test", "web", "app");
	add_container(&interval, "", "", "cache");
	take(&services, &interval);
	assert_int_equal(services.all.len, 3);
	assert_true(has_line(&services, "cpu_seconds_total{service=\"web/app\",namespace=\"prod\","
					"pod=\"web\",container=\"app\"} 2\n"));
	assert_true(has_line(&services, "cpu_seconds_total{service=\"web/app\",namespace=\"test\","
					"pod=\"web\",container=\"app\"} 1\n"));
	assert_true(has_line(&services,
			     "cpu_seconds_total{service=\"cache\",container=\"cache\"} 1\n"));
	services_free(&services);
}

static void test_a_sandbox_that_does_its_pods_work_has_series(void **state)
{
	struct services services = { 0 };

	(void)state;
	for (int round = 0; round < 2; round++) {
		struct profile interval = interval_of(1, GROUP_CGROUP, 1);

		add_container(&interval, "prod", "web", "");
		interval.groups.items[1].cpu.seconds = round ? 0.01 : 1;
		take(&services, &interval);
	}
	assert_true(has_line(
		&services,
		"cpu_seconds_total{service=\"web/POD\",namespace=\"prod\",pod=\"web\"} 2\n"));
	services_free(&services);
}

static void test_dead_pods_make_room_for_living_ones(void **state)
{
	const int pods = MAX_SERVICES / 2 - 1;
	struct services services = { 0 };

	(void)state;
	for (int round = 0; round < 6; round++) {
		struct profile interval = interval_of(0.1, GROUP_CGROUP, 1);

		for (int i = 0; i < pods; i++)
			add_container(&interval, "prod",
				      profile_textf(&interval, "%d-%d", round, i), "app");
		add_container(&interval, "prod", "db", "app");
		take(&services, &interval);
		assert_true(vec_sum(each, &services.all, (double)each->pids.len) == pods + 1);
		assert_false(has_line(&services, "cpu_seconds_total{service=\"other\""));
	}
	assert_int_equal(services.all.len, MAX_SERVICES);
	assert_true(has_line(&services, "cpu_seconds_total{service=\"db/app\",namespace=\"prod\","
					"pod=\"db\",container=\"app\"} 6\n"));
	services_free(&services);
}

static struct process *add_server(struct profile *interval, int64_t requests, double usual_s)
{
	add_process(interval, "web", 0);

	struct process *process = &interval->processes.items[interval->processes.len - 1];

	process->requests = (struct process_requests){ .seen = true, .count = requests };
	process->backlog = (struct backlog){
		.seen = true, .connections = 1, .usual_s = usual_s, .usual_weight = (double)requests
	};
	return process;
}

static void test_a_scrape_just_after_a_reading_still_finds_the_overload(void **state)
{
	struct services services = { 0 };
	struct profile interval = interval_of(5, GROUP_CONTAINER, 1);

	(void)state;
	add_server(&interval, 1000, 0.01)->backlog.refused = 100;
	take(&services, &interval);
	interval = interval_of(0.01, GROUP_CONTAINER, 1);
	add_server(&interval, 2, 0.01);
	take(&services, &interval);
	assert_int_equal(services.all.items->health, HEALTH_OVERLOADED);
	assert_int_equal(services.all.items->refused, 100);

	interval = interval_of(5, GROUP_CONTAINER, 1);
	add_server(&interval, 1000, 0.01);
	take(&services, &interval);
	assert_int_equal(services.all.items->health, HEALTH_HEALTHY);
	services_free(&services);
}

static void test_one_long_request_of_one_process_hides_no_hang(void **state)
{
	struct services services = { 0 };
	struct profile interval = interval_of(10, GROUP_CONTAINER, 1);
	struct backlog *stuck = &add_server(&interval, 5000, 0.001)->backlog;

	(void)state;
	stuck->held = (struct open_requests){ 3, 3, 4 };
	stuck->quiet_s = 4;
	add_server(&interval, 1, 600)->backlog.quiet_s = 8;
	take(&services, &interval);
	assert_int_equal(services.all.items->health, HEALTH_HUNG);
	services_free(&services);
}

static void test_losses_go_on_under_a_new_collector(void **state)
{
	static const int64_t so_far[] = { 3, 5, 2 };
	struct services services = { 0 };

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(so_far); i++) {
		struct profile interval = { 0 };

		if (i == 2)
			services_change_collector(&services);
		profile_lost(&interval, "events", so_far[i]);
		take(&services, &interval);
	}
	assert_true(has_line(&services, "lost_total{kind=\"events\"} 7\n"));
	services_free(&services);
}

static void assert_address(const char *text, const char *expected)
{
	union address address;
	struct error err;

	assert_int_equal(address_parse(text, &address, &err), 0);

	AUTO_FREE char *printed = address_text(&address);

	assert_string_equal(printed, expected);
}

static void test_addresses_read_back_and_bad_ones_are_refused(void **state)
{
	static const char *const bad[] = { "",	     "80",    ":",     ":65536",   ":-1",
					   "::1:80", "[]:80", "[::1]", "1.2.3:80", "name:80" };
	unsigned int seed = 1;
	union address address;
	struct error err;

	(void)state;
	assert_address(":80", "127.0.0.1:80");
	assert_address("localhost:0", "127.0.0.1:0");
	for (int i = 0; i < 1000; i++) {
		int byte = 1 + rand_r(&seed) % 255, port = rand_r(&seed) % 65536;
		AUTO_FREE char *text = i % 2 ? xasprintf("127.0.%d.1:%d", byte, port)
					     : xasprintf("[fd00::%x]:%d", byte, port);

		assert_address(text, text);
	}
	for (size_t i = 0; i < ARRAY_LEN(bad); i++)
		assert_int_equal(address_parse(bad[i], &address, &err), -1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_intervals_add_up_and_buckets_are_cumulative),
		cmocka_unit_test(test_a_dead_service_loses_its_gauges_and_then_its_counters),
		cmocka_unit_test(test_a_pods_container_is_one_service_through_a_restart),
		cmocka_unit_test(test_a_sandbox_that_does_its_pods_work_has_series),
		cmocka_unit_test(test_dead_pods_make_room_for_living_ones),
		cmocka_unit_test(test_random_names_are_bounded_and_their_time_is_kept),
		cmocka_unit_test(test_a_scrape_just_after_a_reading_still_finds_the_overload),
		cmocka_unit_test(test_one_long_request_of_one_process_hides_no_hang),
		cmocka_unit_test(test_losses_go_on_under_a_new_collector),
		cmocka_unit_test(test_addresses_read_back_and_bad_ones_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
