#include "collect/target/groups.h"

#include <math.h>
#include <unistd.h>

#include "util/alloc.h"
#include "util/units.h"

struct group_draft {
	const struct cgroup_owner *owner;
	struct group group;
	struct cpu_allowance allowance;
	struct response_histogram histogram;
	bool quota_noted;
};

static const struct cgroup_owner kernel_threads = { GROUP_KERNEL, "(kernel)", .path = "" };
/* Of processes that were gone before their cgroup could be read. */
static const struct cgroup_owner unknown_owner = { GROUP_CGROUP, "(exited)", .path = "" };

/* Returns 1 more than its index. */
static size_t add_quota(struct cpu_allowance *allowance, struct cgroup_limit quota, size_t parent)
{
	for (size_t i = parent; i < allowance->quotas.len; i++)
		if (allowance->quotas.items[i].quota.cgroup_id == quota.cgroup_id)
			return i + 1;
	*vec_push(&allowance->quotas) = (struct quota_node){ quota, parent, false };
	return allowance->quotas.len;
}

void cpu_allowance_add(struct cpu_allowance *allowance, const struct member *member)
{
	for (int word = 0; word < CPU_MASK_WORDS; word++)
		allowance->cpu_mask[word] |= member->cpu_mask[word];
	if (!member->place)
		return;

	const struct cgroup_limits *quotas = &member->place->cpu;
	size_t node = 0;

	for (size_t i = quotas->len; i--;)
		node = add_quota(allowance, quotas->items[i], node);
	if (node)
		allowance->quotas.items[node - 1].has_member = true;
	else
		allowance->unlimited = true;
}

/* The quotas of siblings add up, but to no more than their parent's. */
double cpu_allowance_quota(const struct cpu_allowance *allowance)
{
	AUTO_FREE double *below = xcalloc(allowance->quotas.len + 1, sizeof(*below));

	for (size_t i = allowance->quotas.len; i; i--) {
		const struct quota_node *node = &allowance->quotas.items[i - 1];

		below[node->parent] +=
			fmin(node->quota.value, node->has_member ? INFINITY : below[i]);
	}
	return allowance->unlimited ? 0 : below[0];
}

double usable_cores(const __u64 cpu_mask[CPU_MASK_WORDS], double quota_cores)
{
	double cores = 0;

	for (int word = 0; word < CPU_MASK_WORDS; word++)
		cores += __builtin_popcountll(cpu_mask[word]);
	cores = fmax(1, fmin(cores, (double)sysconf(_SC_NPROCESSORS_ONLN)));
	return quota_cores > 0 ? fmin(cores, quota_cores) : cores;
}

struct process_requests requests_of_histogram(const struct response_histogram *histogram)
{
	struct process_requests requests = { .count = histogram_count(histogram),
					     .response_ms = histogram_distribution(histogram) };

	requests.seen = requests.count > 0;
	vec_for_each(bucket, &histogram->buckets)
		for (int phase = 0; phase < PHASES && requests.seen; phase++)
			requests.split_ms[phase] +=
				(bucket->queued_ms[phase] + bucket->served_ms[phase]) /
				(double)requests.count;
	return requests;
}

static bool is_taken(const group_drafts *groups, const char *name)
{
	return vec_find(other, groups, other->group.name == name);
}

static const char *unique_name(const group_drafts *groups, const struct cgroup_owner *owner,
			       struct profile *profile)
{
	const char *name = profile_text(profile, owner->name);

	if (is_taken(groups, name) && owner->pod_namespace)
		name = profile_textf(profile, "%s/%s", owner->pod_namespace, owner->name);
	if (is_taken(groups, name))
		name = profile_textf(profile, "%s (%s)", owner->name, owner->path);
	return name;
}

static struct group_draft *draft_of(group_drafts *groups, const struct cgroup_owner *owner,
				    struct profile *profile)
{
	vec_for_each(draft, groups)
		if (draft->owner == owner)
			return draft;

	struct group group = { .kind = owner->kind,
			       .name = unique_name(groups, owner, profile),
			       .cgroup = profile_text(profile, owner->path),
			       .pod_namespace = profile_text(profile, owner->pod_namespace ?: ""),
			       .pod = profile_text(profile, owner->pod ?: ""),
			       .container = profile_text(profile, owner->container ?: "") };
	struct group_draft *draft = vec_push(groups);

	*draft = (struct group_draft){ owner, .group = group };
	return draft;
}

static void note_new_quota(struct group_draft *draft, const struct place *place,
			   struct profile *profile)
{
	if (draft->quota_noted || place->cpu.tightest == place->first_quota_cores)
		return;
	draft->quota_noted = true;
	profile_note(profile,
		     "The CPU quota of %s changed during the profile. U and the ceiling are by the "
		     "last one, so take another profile to judge them.",
		     draft->group.name);
}

void groups_add(group_drafts *groups, const struct member *member, struct process *process,
		struct profile *profile)
{
	const struct cgroup_owner *owner = member->place ? member->place->owner : &unknown_owner;
	struct group_draft *draft =
		draft_of(groups, member->in_kernel ? &kernel_threads : owner, profile);

	process->group = draft->group.name;
	draft->group.processes += member->count;
	time_split_add(&draft->group.time, &process->time);
	cpu_allowance_add(&draft->allowance, member);
	if (member->place)
		note_new_quota(draft, member->place, profile);
	vec_for_each(bucket, &member->histogram.buckets)
		histogram_add(&draft->histogram, bucket);
}

COMPARISON(groups_by_cpu, struct group,
	   DESCENDING(a->cpu.seconds, b->cpu.seconds) ?: strcmp(a->name, b->name))

void groups_report(group_drafts *groups, struct profile *profile)
{
	vec_for_each(draft, groups) {
		struct group *group = vec_push(&profile->groups);

		*group = draft->group;
		group->cpu.seconds = group->time.on_cpu_s;
		group->cpu.cores = usable_cores(draft->allowance.cpu_mask,
						cpu_allowance_quota(&draft->allowance));
		group->requests = requests_of_histogram(&draft->histogram);
		vec_free(&draft->allowance.quotas);
		vec_free(&draft->histogram.buckets);
	}
	vec_free(groups);
	vec_sort(&profile->groups, groups_by_cpu);
}
