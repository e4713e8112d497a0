#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>

#include "collect/cgroups/containers.h"
#include "collect/cgroups/layout.h"
#include "collect/cgroups/mounts.h"
#include "util/alloc.h"

#include <cmocka.h> /* last: its fail() macro would clash with util/error.h */

#define ROUNDS 5000
#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

static FILE *reader(const char *text)
{
	return must(fmemopen((void *)text, strlen(text), "r"));
}

static cgroup_place_vec places_in(const char *text)
{
	AUTO_FCLOSE FILE *file = reader(text);

	return cgroup_places_parse(file);
}

static cgroup_mount_vec mounts_in(const char *text, const cgroup_place_vec *own)
{
	AUTO_FCLOSE FILE *file = reader(text);

	return cgroup_mounts_parse(file, own);
}

/* Frees `text`. */
static void assert_made(char *text, const char *expected)
{
	assert_string_equal(text ?: "(none)", expected ?: "(none)");
	free(text);
}

static void test_version_2_yields_to_the_hierarchy_that_has_the_controller(void **state)
{
	cgroup_place_vec places =
		places_in("7:cpuset:/set\n4:cpuacct,cpu:/a:b\nnonsense\n0::/unified\n");

	(void)state;
	assert_int_equal(places.len, 3);
	assert_string_equal(cgroup_place_for(&places, "cpu")->path, "/a:b");
	assert_string_equal(cgroup_place_for(&places, "memory")->path, "/unified");
	cgroup_places_free(&places);
}

static void test_a_mount_shows_only_what_is_below_its_root(void **state)
{
	cgroup_place_vec own = places_in("4:cpu,cpuacct:/\n3:cpuset:/\n0::/\n");
	cgroup_mount_vec mounts =
		mounts_in("1 0 0:1 / /set rw - cgroup cgroup rw,cpuset\n"
			  "2 0 0:2 /docker/a /cpu rw shared:9 - cgroup none rw,cpu,cpuacct\n"
			  "3 0 0:3 / /tmp rw - tmpfs cgroup rw,cpu\n"
			  "4 0 0:4 / /two rw - cgroup2 cgroup2 rw\n",
			  &own);

	(void)state;
	assert_int_equal(mounts.len, 3);

	const struct cgroup_mount *two = &mounts.items[0], *cpu = &mounts.items[1];

	assert_int_equal(cpu->hierarchy, 4);
	assert_made(cgroup_mount_folder(cpu, "/docker/a"), "/cpu");
	assert_made(cgroup_mount_folder(cpu, "/docker/a/b"), "/cpu/b");
	assert_made(cgroup_mount_folder(cpu, "/docker/ab"), NULL);
	assert_made(cgroup_mount_folder(two, "/"), "/two");
	assert_made(cgroup_mount_folder(two, "/../sibling"), NULL);
	cgroup_mounts_free(&mounts);
	cgroup_places_free(&own);
}

static void test_a_mount_from_outside_the_namespace_maps_both_ways(void **state)
{
	const struct cgroup_mount mount = { .folder = "/m",
					    .root = "/../..",
					    .own_root = "/m/a/b" };
	static const char *const pairs[][2] = {
		{ "/", "/m/a/b" },	    { "/c", "/m/a/b/c" }, { "/../bb", "/m/a/bb" },
		{ "/../../x/b", "/m/x/b" }, { "/../..", "/m" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(pairs); i++) {
		assert_made(cgroup_mount_folder(&mount, pairs[i][0]), pairs[i][1]);
		assert_made(cgroup_mount_path(&mount, pairs[i][1]), pairs[i][0]);
	}
	assert_made(cgroup_mount_folder(&mount, "/../../../x"), NULL);
}

/* A path of one name, and the same as mountinfo spells it. */
static void random_path(unsigned int *seed, char *plain, char *escaped)
{
	static const char alphabet[] = "ab04 -\t\\:,";

	plain = stpcpy(plain, "/");
	escaped = stpcpy(escaped, "/");
	for (int left = 1 + rand_r(seed) % 8; left--;) {
		char letter = alphabet[rand_r(seed) % strlen(alphabet)];

		*plain++ = letter;
		escaped += sprintf(escaped, strchr(" \t\\", letter) ? "\\%03o" : "%c", letter);
	}
	*plain = '\0';
}

static void test_any_names_survive_the_way_from_path_to_folder_and_back(void **state)
{
	unsigned int seed = 1;

	(void)state;
	for (int round = 0; round < ROUNDS; round++) {
		char plain[3][16], escaped[3][64]; /* the root, the mount point and a child */

		for (size_t i = 0; i < ARRAY_LEN(plain); i++)
			random_path(&seed, plain[i], escaped[i]);

		AUTO_FREE char *path = xasprintf("%s%s", plain[0], plain[2]);
		AUTO_FREE char *folder = xasprintf("%s%s", plain[1], plain[2]);
		AUTO_FREE char *own = xasprintf("0::%s\n", path);
		AUTO_FREE char *line =
			xasprintf("1 0 0:1 %s %s rw - cgroup2 none rw\n", escaped[0], escaped[1]);
		cgroup_place_vec places = places_in(own);
		cgroup_mount_vec mounts = mounts_in(line, &places);

		assert_int_equal(mounts.len, 1);
		assert_made(cgroup_place_folder(&mounts, places.items, NULL), folder);
		assert_made(cgroup_mount_path(mounts.items, folder), path);
		cgroup_mounts_free(&mounts);
		cgroup_places_free(&places);
	}
}

static void test_folder_names_tell_containers_from_their_monitors(void **state)
{
	static const char *const cases[][2] = {
		{ ID, ID },
		{ "docker-" ID ".scope", ID },
		{ "crio-" ID, ID },
		{ "kubepods-pod1.slice:cri-containerd:" ID, ID },
		{ "runc-web.scope", "web" },
		{ "lxc.payload.web", "web" },
		{ "crio-conmon-" ID ".scope", NULL },
		{ "lxc.monitor.web", NULL },
		{ "runc-cleanup.service", NULL },
		{ "docker.service", NULL },
		{ ID "0", NULL },
		{ "", NULL },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(cases); i++)
		assert_made(cgroup_layout_container(cases[i][0]), cases[i][1]);
}

static void assert_labelled(enum container_state format, const char *text, const char *label)
{
	AUTO_FCLOSE FILE *file = reader(text);
	container_vec containers = { 0 };

	containers_parse(&containers, format, ID, file);
	assert_made(containers_label(&containers, ID), label);
	containers_free(&containers);
}

static void test_a_container_is_labelled_by_what_its_runtime_tells(void **state)
{
	(void)state;
	assert_labelled(CONTAINER_STATE_DOCKER, "{\"Name\": \"/web\"}", "web");
	assert_labelled(CONTAINER_STATE_DOCKER, "{\"Name\": 5, \"Config\": []}", "0123456789ab");
	assert_labelled(CONTAINER_STATE_DOCKER, "{\"Name\": \"/w", "0123456789ab");
	assert_labelled(CONTAINER_STATE_STORAGE, "[1, {\"id\": \"" ID "\", \"names\": [\"db\"]}]",
			"db");
	assert_labelled(CONTAINER_STATE_BUNDLE,
			"{\"hard\": 18446744073709551615, "
			"\"annotations\": {\"io.kubernetes.cri.sandbox-name\": \"web\"}}",
			"web/POD");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_version_2_yields_to_the_hierarchy_that_has_the_controller),
		cmocka_unit_test(test_a_mount_shows_only_what_is_below_its_root),
		cmocka_unit_test(test_a_mount_from_outside_the_namespace_maps_both_ways),
		cmocka_unit_test(test_any_names_survive_the_way_from_path_to_folder_and_back),
		cmocka_unit_test(test_folder_names_tell_containers_from_their_monitors),
		cmocka_unit_test(test_a_container_is_labelled_by_what_its_runtime_tells),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
