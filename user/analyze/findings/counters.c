/* What the hardware counters say of the code. The penalties are rough, and err on the high side. */
#include <math.h>

#include "analyze/findings/rules.h"
#include "analyze/words.h"
#include "profile/stacks.h"
#include "util/alloc.h"

#define MIN_CYCLES 100000000
#define BEST_IPC 4.0
#define LOW_IPC 1.0
#define MISSES_PER_1000 5.0 /* instructions */
#define CACHE_MISS_CYCLES 300.0
#define BRANCH_MISS_RATE 0.05
#define BRANCH_MISS_CYCLES 20.0
#define TELLING_SHARE 0.3 /* of the samples */

/* Counters cannot tell one way of reading memory from another; the hot functions' names can. */
static const struct access {
	const char *const *functions;
	const char *reading, *advice;
} accesses[] = {
	{ (const char *const[]){ "*[Hh]ash*", "*[Ll]ookup*", "*[Dd]ict*", "*[Bb]ucket*",
				 "*unordered_*", "*mapaccess*", NULL },
	  "hash lookups. About one miss for each is inherent to a table larger than the cache",
	  "Tuning the code will gain little. Look up fewer keys, prefetch a batch of them, or "
	  "shrink the entries; open addressing saves the misses of a chain." },
	{ (const char *const[]){ "*[Tt]ree*", "*[Ll]ist", "*[Ll]ist_*", "*List[A-Z:]*",
				 "*[Ss]kiplist*", "*[Cc]hase*", "*[Tt]raverse*", NULL },
	  "pointer chasing. A miss for each node is inherent to a linked structure",
	  "Tuning the code will gain little. Change the structure: an array or a B-tree, or nodes "
	  "from one arena in the order of their use." },
	{ (const char *const[]){ "*[Mm]atri[xc]*", "*matmul*", "*[Tt]ranspose*", "*[Ss]can*",
				 "*[Aa]rray*", "*[Cc]olumn*", "sum*", "*_sum*", NULL },
	  "passes over arrays. There the misses are not inherent: the order or the layout causes "
	  "them",
	  "Walk memory in the order in which it lies, work in blocks that fit the cache, and keep "
	  "the fields that the loop reads together." },
};

static bool has_counts(const struct profile *profile)
{
	return profile->counters.cycles >= MIN_CYCLES && profile->counters.instructions > 0 &&
	       profile->target.kind != TARGET_SYSTEM && profile->verdict.kind != VERDICT_IDLE;
}

/* The instructions themselves take some cycles, however few stalls are left. */
static double cost_of_stalls(const struct profile *profile, int64_t events, double cycles_each)
{
	double cycles = (double)profile->counters.cycles;
	double needed = (double)profile->counters.instructions / BEST_IPC;

	return cost_of_cpu(profile, fmin((double)events * cycles_each, cycles - needed) / cycles);
}

static bool is_access(const struct profile *profile, const struct cpu_sample *sample,
		      const void *context)
{
	const struct stack *stack = &profile->stacks.items[sample->stack];
	const struct frame *user = stack_user_frame(profile, stack);
	const struct frame *own = stack_own_frame(profile, stack);
	const struct access *access = context;

	return (user && text_matches(user->function, access->functions)) ||
	       (own && text_matches(own->function, access->functions));
}

static void explain_access(struct profile *profile, struct finding *finding)
{
	const struct access *likeliest = NULL;
	struct cpu_part most = { .share = TELLING_SHARE };

	for (size_t i = 0; i < ARRAY_LEN(accesses); i++) {
		struct cpu_part part = cpu_part_where(profile, is_access, &accesses[i]);

		if (part.share > most.share) {
			most = part;
			likeliest = &accesses[i];
		}
	}
	if (!likeliest)
		return;
	finding->text =
		profile_textf(profile, "%s By the functions' names, %s of the samples are %s.",
			      finding->text, words_share(profile, most.share), likeliest->reading);
	finding->advice = likeliest->advice;
	finding_at(finding, most.hottest);
}

void find_cache_misses(struct profile *profile)
{
	const struct counters *counters = &profile->counters;

	if (!has_counts(profile))
		return;

	double ipc = (double)counters->instructions / (double)counters->cycles;
	double per_1000 = 1000 * (double)counters->cache_misses / (double)counters->instructions;

	if (ipc >= LOW_IPC || per_1000 < MISSES_PER_1000)
		return;

	struct finding *finding = finding_add(
		profile, "cache_misses",
		cost_of_stalls(profile, counters->cache_misses, CACHE_MISS_CYCLES),
		profile_textf(profile,
			      "The CPU waits for memory: %.2f instructions a cycle, and %.0f cache "
			      "misses in 1,000 instructions.",
			      ipc, per_1000),
		"Read the hot line. In a hash lookup or a walk along pointers the misses come with "
		"the structure, so change or shrink that. In a loop over an array they do not: "
		"walk it in order, and pack the fields that it reads.");

	finding_at_hottest(profile, finding);
	explain_access(profile, finding);
}

void find_branch_misses(struct profile *profile)
{
	const struct counters *counters = &profile->counters;

	if (!has_counts(profile) || counters->branches <= 0)
		return;

	double rate = (double)counters->branch_misses / (double)counters->branches;

	if (rate < BRANCH_MISS_RATE)
		return;
	finding_at_hottest(
		profile,
		finding_add(
			profile, "branch_misses",
			cost_of_stalls(profile, counters->branch_misses, BRANCH_MISS_CYCLES),
			profile_textf(profile, "The CPU mispredicts %s of its branches.",
				      words_share(profile, fmin(rate, 1))),
			"Sort or group the data so that a branch goes the same way for long, or "
			"replace it with arithmetic or a table. Profile-guided optimization can "
			"do some of that."));
}
