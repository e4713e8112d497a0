#include "collect/cgroups/search.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "collect/cgroups/containers.h"
#include "collect/cgroups/layout.h"
#include "collect/cgroups/tree.h"
#include "collect/cgroups/unit_alias.h"
#include "util/alloc.h"
#include "util/prefix.h"

#define MAX_LISTED 8
#define MAX_LISTED_BYTES 600 /* so that the advice after the list fits in an error */

struct candidate {
	const struct cgroup_node *node;
	char *key;   /* the same in each hierarchy that has it */
	char *name;  /* for the profile */
	char *entry; /* for a list; it has what tells it from the others */
	bool has_tasks;
};

struct search {
	const char *text;
	char *real_unit; /* the one that the text is an alias of, or NULL */
	cgroup_mount_vec mounts;
	cgroup_node_vec tree;
	container_vec containers;
	VEC(struct candidate) found;
};

/* Offers the node, or one that it leads to, if it is what search->text names. */
typedef void matcher(struct search *search, const struct cgroup_node *node);

struct search_kind {
	const char *noun;
	matcher *const *matchers; /* the most exact first; ends with NULL */
	matcher *any;		  /* offers all of the kind */
	const char *advice;	  /* for several matches */
};

/* Of the hierarchies that have the same thing, the first where it has tasks is taken. */
static void offer(struct search *search, const struct cgroup_node *node, const char *key,
		  const char *name, const char *entry)
{
	vec_for_each(known, &search->found) {
		if (strcmp(known->key, key) != 0)
			continue;
		if (!known->has_tasks && cgroup_has_tasks(&search->tree, node)) {
			known->node = node;
			known->has_tasks = true;
		}
		return;
	}
	*vec_push(&search->found) =
		(struct candidate){ node, xstrdup(key), xstrdup(name), xstrdup(entry),
				    cgroup_has_tasks(&search->tree, node) };
}

static void offer_cgroup(struct search *search, const struct cgroup_node *node)
{
	offer(search, node, node->path, node->path, node->path);
}

static void match_folder(struct search *search, const struct cgroup_node *node)
{
	if (!strcmp(node->folder, search->text))
		offer_cgroup(search, node);
}

static void match_path(struct search *search, const struct cgroup_node *node)
{
	if (!strcmp(node->path, search->text))
		offer_cgroup(search, node);
}

/* The same last name elsewhere, or a sibling: what a mistyped path most likely meant. */
static void offer_near_path(struct search *search, const struct cgroup_node *node)
{
	const char *name = basename(search->text);
	size_t length = (size_t)(name - search->text);
	const char *const forms[] = { node->path, node->folder };

	if (!strcmp(node->path, "/"))
		return;
	for (size_t i = 0; i < ARRAY_LEN(forms); i++)
		if (!strcmp(basename(forms[i]), name) ||
		    (!strncmp(forms[i], search->text, length) && !strchr(forms[i] + length, '/')))
			offer_cgroup(search, node);
}

static void offer_container(struct search *search, const struct cgroup_node *node)
{
	const char *id = node->container;

	if (!id)
		return;

	AUTO_FREE char *label = containers_label(&search->containers, id);
	AUTO_FREE char *entry =
		after_prefix(id, label) ? xstrdup(label) : xasprintf("%.12s (%s)", id, label);

	offer(search, node, id, label, entry);
}

/* Whether `text` is `full`, or its end from after a slash. */
static bool is_tail(const char *text, const char *full)
{
	for (const char *tail = full; tail; tail = strchr(tail, '/')) {
		tail += *tail == '/';
		if (!strcmp(tail, text))
			return true;
	}
	return false;
}

static void match_id(struct search *search, const struct cgroup_node *node)
{
	if (node->container && !strcmp(node->container, search->text))
		offer_container(search, node);
}

static void match_id_prefix(struct search *search, const struct cgroup_node *node)
{
	if (node->container && after_prefix(node->container, search->text))
		offer_container(search, node);
}

static void match_name(struct search *search, const struct cgroup_node *node)
{
	const struct container *container = containers_find(&search->containers, node->container);

	if (!container || !container->name)
		return;

	AUTO_FREE char *full = xasprintf("%s/%s/%s", container->pod_namespace ?: "",
					 container->pod ?: "", container->name);

	if (is_tail(search->text, full))
		offer_container(search, node);
}

static const struct cgroup_node *parent_of(const struct search *search,
					   const struct cgroup_node *node)
{
	for (const struct cgroup_node *other = node; other > search->tree.items;)
		if (cgroup_path_below(node->folder, (--other)->folder))
			return other;
	return NULL;
}

static void match_pod(struct search *search, const struct cgroup_node *node)
{
	const struct container *container = containers_find(&search->containers, node->container);

	if (!container || !container->pod)
		return;

	AUTO_FREE char *full = xasprintf("%s/%s", container->pod_namespace ?: "", container->pod);

	if (!is_tail(search->text, full))
		return;

	const struct cgroup_node *pod = parent_of(search, node);

	if (pod && cgroup_layout_is_pod(basename(pod->folder)))
		offer(search, pod, pod->path, container->pod, full);
	else
		offer_container(search, node);
}

/* runc names a cgroup after its container, and may keep its state where perfbpf does not look. */
static void match_bare_name(struct search *search, const struct cgroup_node *node)
{
	/* Its path is below that of runc's caller, which may differ between hierarchies. */
	vec_for_each(known, &search->found)
		if (known->has_tasks && known->node->mount != node->mount)
			return;
	if (!strcmp(basename(node->path), search->text))
		offer(search, node, node->path, search->text, node->path);
}

static void match_unit(struct search *search, const struct cgroup_node *node)
{
	const char *name = basename(node->path);
	AUTO_FREE char *service = xasprintf("%s.service", search->text);

	if (!strcmp(name, service) || (strchr(name, '.') && !strcmp(name, search->text)))
		offer(search, node, node->path, name, node->path);
}

static bool is_of_system(const struct cgroup_node *node)
{
	const size_t length = strlen(".slice");

	for (const char *slash = strchr(node->path + 1, '/'); slash; slash = strchr(slash + 1, '/'))
		if (slash < node->path + length || strncmp(slash - length, ".slice", length) != 0)
			return false;
	return true;
}

/* As for systemctl, a unit is the system's before it is a user's or a container's. */
static void match_system_unit(struct search *search, const struct cgroup_node *node)
{
	if (is_of_system(node))
		match_unit(search, node);
}

static void match_alias(struct search *search, const struct cgroup_node *node)
{
	if (search->real_unit && !strcmp(basename(node->path), search->real_unit) &&
	    is_of_system(node))
		offer(search, node, node->path, search->real_unit, node->path);
}

static void offer_any_unit(struct search *search, const struct cgroup_node *node)
{
	const char *name = basename(node->path);

	if (cgroup_layout_is_unit(name))
		offer(search, node, name, name, name);
}

static const struct search_kind cgroups = {
	.noun = "cgroup",
	.matchers = (matcher *const[]){ match_folder, match_path, NULL },
	.any = offer_near_path,
	.advice = "Give its path with the mount point.",
};

static const struct search_kind containers = {
	.noun = "container",
	.matchers = (matcher *const[]){ match_id, match_name, match_pod, match_id_prefix,
					match_bare_name, NULL },
	.any = offer_container,
	.advice = "Give more of the id, or NAMESPACE/POD/NAME.",
};

static const struct search_kind units = {
	.noun = "unit",
	.matchers = (matcher *const[]){ match_system_unit, match_alias, match_unit, NULL },
	.any = offer_any_unit,
	.advice = "Give one of these to --cgroup.",
};

static void run_matcher(struct search *search, matcher *match)
{
	vec_for_each(node, &search->tree)
		match(search, node);
}

static size_t shared_start(const char *a, const char *b)
{
	size_t length = 0;

	while (a[length] && a[length] == b[length])
		length++;
	return length;
}

static int candidates_by_likeness(const void *left, const void *right, void *text)
{
	const struct candidate *a = left, *b = right;

	return DESCENDING(shared_start(a->name, text), shared_start(b->name, text))
		       ?: strcmp(a->entry, b->entry);
}

/* For the caller to free. Those that start most like what was typed come first. */
static char *list_found(struct search *search, bool running_only)
{
	size_t size = 0, listed = 0, left_out = 0;
	char *list = NULL;
	FILE *out = must(open_memstream(&list, &size));

	if (search->found.len)
		qsort_r(search->found.items, search->found.len, sizeof(search->found.items[0]),
			candidates_by_likeness, (void *)search->text);
	vec_for_each(candidate, &search->found) {
		if (running_only && !candidate->has_tasks)
			continue;
		if (listed < MAX_LISTED && ftell(out) < MAX_LISTED_BYTES)
			fprintf(out, "%s%.160s", listed++ ? ", " : "", candidate->entry);
		else
			left_out++;
	}
	if (left_out)
		fprintf(out, " and %zu more", left_out);
	fclose(out);
	return list;
}

static int fail_no_match(struct search *search, const struct search_kind *kind, struct error *err)
{
	run_matcher(search, kind->any);

	AUTO_FREE char *list = list_found(search, true);

	if (!*list)
		return fail(
			err, ERROR_CANNOT_PROFILE,
			"no such %s: '%.120s', and no other with a process in it is in sight. "
			"Find the server's cgroup in /proc/PID/cgroup, and give it to --cgroup.",
			kind->noun, search->text);
	return fail(err, ERROR_CANNOT_PROFILE, "no such %s: '%.120s'. Candidates: %s.", kind->noun,
		    search->text, list);
}

static int take(const struct candidate *candidate, struct cgroup_target *target, struct error *err)
{
	const struct cgroup_node *node = candidate->node;
	struct stat status;

	target->absent = stat(node->folder, &status) != 0;
	if (target->absent)
		return fail(err, ERROR_CANNOT_PROFILE,
			    "cannot open the cgroup %.300s: %s. Check that it is still there.",
			    node->folder, strerror(errno));
	*target =
		(struct cgroup_target){ node->mount->hierarchy, status.st_ino, xstrdup(node->path),
					xstrdup(node->folder), .name = xstrdup(candidate->name) };
	return 0;
}

static int choose(struct search *search, const struct search_kind *kind,
		  struct cgroup_target *target, struct error *err)
{
	if (!search->mounts.len)
		return fail(err, ERROR_CANNOT_PROFILE,
			    "cannot look for the %s: no cgroup file system is mounted. Mount "
			    "/sys/fs/cgroup, or use -p.",
			    kind->noun);
	for (matcher *const *match = kind->matchers; *match && !search->found.len; match++)
		run_matcher(search, *match);
	target->absent = !search->found.len;
	if (target->absent)
		return fail_no_match(search, kind, err);

	const struct candidate *chosen = search->found.items;
	size_t running = 0;

	/* Runtimes and systemd leave empty cgroups, which must not make a name ambiguous. */
	vec_for_each(candidate, &search->found)
		if (candidate->has_tasks) {
			chosen = candidate;
			running++;
		}

	size_t count = running ?: search->found.len;

	if (count == 1)
		return take(chosen, target, err);

	AUTO_FREE char *list = list_found(search, running > 0);

	return fail(err, ERROR_CANNOT_PROFILE, "'%.120s' matches %zu %ss: %s. %s", search->text,
		    count, kind->noun, list, kind->advice);
}

/* With one slash before each name, and none at the end. */
static char *tidy_path(const char *text)
{
	AUTO_FREE char *names = xstrdup(text);
	char *path = xcalloc(strlen(text) + 2, 1), *end = path, *rest = names;

	for (const char *name; (name = strsep(&rest, "/"));)
		if (*name && strcmp(name, ".") != 0)
			end = stpcpy(stpcpy(end, "/"), name);
	*path = '/';
	return path;
}

/* Mount points are often reached by links: /sys/fs/cgroup/cpu may lead to cpu,cpuacct. */
static char *cgroup_text(const cgroup_mount_vec *mounts, const char *text)
{
	AUTO_FREE char *real = realpath(text, NULL);

	vec_for_each(mount, mounts)
		if (real && cgroup_path_below(real, mount->folder))
			return xstrdup(real);
	return tidy_path(text);
}

int cgroup_target_find(const struct target_settings *settings, struct cgroup_target *target,
		       struct error *err)
{
	struct search search = { .mounts = cgroup_mounts_read() };
	AUTO_FREE char *path =
		settings->cgroup ? cgroup_text(&search.mounts, settings->cgroup) : NULL;
	const struct search_kind *kind = path		       ? &cgroups
					 : settings->container ? &containers
							       : &units;

	*target = (struct cgroup_target){ 0 };
	search.text = path ?: settings->container ?: settings->unit;
	if (kind == &containers)
		search.containers = containers_read();
	if (kind == &units)
		search.real_unit = unit_alias_resolve(search.text);
	search.tree = cgroup_tree_read(&search.mounts, &search.containers);

	int result = choose(&search, kind, target, err);

	vec_for_each(candidate, &search.found) {
		free(candidate->key);
		free(candidate->name);
		free(candidate->entry);
	}
	vec_free(&search.found);
	free(search.real_unit);
	containers_free(&search.containers);
	cgroup_tree_free(&search.tree);
	cgroup_mounts_free(&search.mounts);
	return result;
}

void cgroup_target_free(struct cgroup_target *target)
{
	free(target->path);
	free(target->folder);
	free(target->name);
}
