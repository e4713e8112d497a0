#include "render/stacks/flame_tree.h"

#include <math.h>

#include "profile/stacks.h"
#include "profile/waits.h"
#include "util/alloc.h"
#include "util/escape.h"
#include "util/key_table.h"
#include "util/prefix.h"
#include "util/units.h"

#define MAX_MERGED_NODES 2000000
#define MAX_SHOWN_NODES 10000
#define MAX_DEPTH 200
#define NAME_COLUMNS 300
#define ROOT 0
#define NO_TAG (-1)
#define MAX_ROW_S 1e9
#define RANKED_STALLS 256
#define STALL_RANK 1e6 /* however long the profile, a stall's frames are the last to be pruned */

/* Names are pooled and the rest are literals, so all compare as pointers. */
struct label {
	const char *kind, *origin, *name;
};

struct node_key {
	size_t parent;
	struct label label;
};

struct node {
	double rank;  /* no less than that of any child */
	size_t place; /* in the output; 0 if it is left out */
};

struct end_key {
	size_t node;
	int64_t pruned, tag;
};

struct end {
	struct end_key key;
	double weight;
};

struct tree {
	const struct profile *profile;
	struct profile names;
	struct label *of_frame;
	struct key_table keys;
	VEC(struct node) nodes;
	VEC(struct end) ends;
};

static struct label label_of(struct tree *tree, const char *kind, const char *origin,
			     const char *name)
{
	AUTO_FREE char *bounded = weighted_name(name && *name ? name : "[unknown]");
	AUTO_FREE char *shown = escaped_clip(bounded, NAME_COLUMNS);

	return (struct label){ kind, origin, profile_text(&tree->names, shown) };
}

/* An older profile's frames have no language, and a newer one's may have any. */
static const char *kind_of(const struct frame *frame)
{
	if (module_is_kernel(frame->module))
		return language_names[LANGUAGE_KERNEL];
	return language_names[frame->language < LANGUAGES ? frame->language : LANGUAGE_NONE];
}

static const char *origin_of(const struct frame *frame)
{
	if (module_is_kernel(frame->module))
		return "";
	if (frame_is_runtimes_own(frame))
		return "runtime";
	return frame_is_own(frame) ? "own" : "library";
}

static struct label frame_label(struct tree *tree, int64_t index)
{
	const struct frame *frame = &tree->profile->frames.items[index];

	if (!tree->of_frame[index].name)
		tree->of_frame[index] =
			label_of(tree, kind_of(frame), origin_of(frame), frame->function);
	return tree->of_frame[index];
}

/* Moves the end to a child of its node. Without room for that, it is pruned where it is. */
static void descend(struct tree *tree, struct end_key *end, struct label label, double rank)
{
	size_t child = end->pruned
			       ? NO_INDEX
			       : key_table_add(&tree->keys, &(struct node_key){ end->node, label });

	end->pruned = child == NO_INDEX;
	if (end->pruned)
		return;
	if (child == tree->nodes.len)
		vec_push(&tree->nodes);
	tree->nodes.items[child].rank += rank;
	end->node = child;
}

static void add_row(struct tree *tree, const struct weighted_stack *row, int64_t tag, double rank)
{
	const char *process = !row->pid && !*row->process ? "[exited]" : row->process;
	const char *missing = weighted_root(row);
	size_t frames = row->stack->frames.len;
	struct end_key end = { ROOT, false, tag };

	tree->nodes.items[ROOT].rank += rank;
	descend(tree, &end, label_of(tree, "label", "", process), rank);
	if (missing)
		descend(tree, &end, label_of(tree, "label", "", missing), rank);
	for (size_t depth = 0; depth < frames && depth < MAX_DEPTH; depth++)
		descend(tree, &end, frame_label(tree, row->stack->frames.items[frames - 1 - depth]),
			rank);
	end.pruned |= frames > MAX_DEPTH;
	if (row->leaf)
		descend(tree, &end, label_of(tree, "cause", "", row->leaf), rank);
	*vec_push(&tree->ends) = (struct end){ end, (double)row->weight };
}

/* A parent ranks no lower than its child, and is older: so it sorts before it. */
static int highest_rank_first(const void *left, const void *right, void *all)
{
	const struct node *nodes = all;
	size_t a = *(const size_t *)left, b = *(const size_t *)right;

	return DESCENDING(nodes[a].rank, nodes[b].rank) ?: ASCENDING(a, b);
}

static json_t *shown_nodes(struct tree *tree)
{
	AUTO_FREE size_t *order = xcalloc(tree->nodes.len, sizeof(*order));
	struct node *nodes = tree->nodes.items;
	json_t *rows = must(json_array());

	for (size_t i = 0; i < tree->nodes.len; i++)
		order[i] = i;
	qsort_r(order, tree->nodes.len, sizeof(*order), highest_rank_first, nodes);
	for (size_t i = 0; i < tree->nodes.len && i < MAX_SHOWN_NODES; i++) {
		const struct node_key *key = key_table_at(&tree->keys, order[i]);

		nodes[order[i]].place = i;
		json_array_append_new(
			rows, must(json_pack("[Isss]", (json_int_t)nodes[key->parent].place,
					     key->label.kind, key->label.origin, key->label.name)));
	}
	return rows;
}

static json_t *shown_ends(const struct tree *tree)
{
	struct key_table keys = KEY_TABLE(struct end_key, NO_INDEX);
	AUTO_FREE double *weights = xcalloc(tree->ends.len + 1, sizeof(*weights));
	json_t *rows = must(json_array());

	vec_for_each(end, &tree->ends) {
		struct end_key key = end->key;

		for (; key.node != ROOT && !tree->nodes.items[key.node].place; key.pruned = true)
			key.node = ((const struct node_key *)key_table_at(&tree->keys, key.node))
					   ->parent;
		key.node = tree->nodes.items[key.node].place;
		weights[key_table_add(&keys, &key)] += end->weight;
	}
	for (size_t i = 0; i < keys.keys.len; i++) {
		const struct end_key *key = key_table_at(&keys, i);

		json_array_append_new(rows, must(json_pack("[IIfI]", (json_int_t)key->node,
							   (json_int_t)key->pruned, weights[i],
							   (json_int_t)key->tag)));
	}
	key_table_free(&keys);
	return rows;
}

static void begin_tree(struct tree *tree, const struct profile *profile)
{
	*tree = (struct tree){ .profile = profile,
			       .of_frame = xcalloc(profile->frames.len + 1, sizeof(struct label)),
			       .keys = KEY_TABLE(struct node_key, MAX_MERGED_NODES) };
	key_table_add(&tree->keys, &(struct node_key){ ROOT, { "label", "", "all" } });
	vec_push(&tree->nodes);
}

static json_t *end_tree(struct tree *tree)
{
	json_t *flame = must(json_pack("{s:o}", "nodes", shown_nodes(tree)));

	json_object_set_new(flame, "ends", shown_ends(tree));
	free(tree->of_frame);
	vec_free(&tree->nodes);
	vec_free(&tree->ends);
	key_table_free(&tree->keys);
	profile_free(&tree->names);
	return flame;
}

COMPARISON(heaviest_row_first, struct weighted_stack, DESCENDING(a->weight, b->weight))

json_t *flame_tree(const struct profile *profile, const struct stack_source *source)
{
	struct weighted_stacks stacks = weighted_collect(profile, source);
	struct tree tree;

	begin_tree(&tree, profile);
	vec_sort(&stacks.rows, heaviest_row_first);
	vec_for_each(row, &stacks.rows) {
		bool has_endpoint = row->request && row->request->endpoint != NO_ENDPOINT;

		if (row->weight > 0)
			add_row(&tree, row, has_endpoint ? row->request->endpoint : NO_TAG,
				(double)row->weight);
	}
	weighted_free(&stacks);
	return end_tree(&tree);
}

/* A timed stack names no process, so it gets the one that has that stack in the whole window. */
static const char **processes_by_stack(const struct profile *profile, bool waits)
{
	struct weighted_stacks stacks =
		weighted_collect(profile, waits ? &offcpu_source : &cpu_source);
	const char **processes = xcalloc(profile->stacks.len + 1, sizeof(*processes));

	vec_for_each(row, &stacks.rows) {
		if (!row->request)
			continue; /* it has none of the profile's stacks */

		const char **known = &processes[row->stack - profile->stacks.items];

		*known = !*known || text_is(*known, row->process) ? row->process
								  : "[several processes]";
	}
	weighted_free(&stacks);
	return processes;
}

static bool lies_in_a_stall(const struct profile *profile, const struct timed_stack *timed)
{
	double middle_s = (timed->from_s + timed->to_s) / 2;

	for (size_t i = 0; i < profile->stalls.len && i < RANKED_STALLS; i++) {
		const struct stall *stall = &profile->stalls.items[i];

		if (middle_s >= stall->at_s && middle_s <= stall->at_s + stall->ms / MS_PER_S)
			return true;
	}
	return false;
}

/* A file may hold any numbers. */
static bool has_time(const struct timed_stack *timed)
{
	return timed->from_s >= 0 && timed->to_s > timed->from_s && timed->to_s <= MAX_ROW_S &&
	       timed->seconds > 0 && timed->seconds <= MAX_ROW_S;
}

json_t *flame_tree_in_time(const struct profile *profile, bool waits)
{
	AUTO_FREE const char **processes = processes_by_stack(profile, waits);
	struct key_table stretches = KEY_TABLE(double[2], NO_INDEX);
	json_t *edges = must(json_array()), *flame;
	struct tree tree;

	begin_tree(&tree, profile);
	vec_for_each(timed, &profile->timed_stacks) {
		const struct wait *wait = wait_at(profile, timed->wait);

		if ((wait != NULL) != waits || !has_time(timed))
			continue;

		const struct weighted_stack row = {
			.stack = &profile->stacks.items[timed->stack],
			.weight = llround(timed->seconds * NS_PER_S),
			.leaf = wait ? wait_label(&tree.names, wait) : NULL,
			.process = processes[timed->stack] ?: text_or_empty(profile->target.name),
		};
		uint32_t tag = key_table_add(&stretches, (double[]){ timed->from_s, timed->to_s });

		if (tag == json_array_size(edges))
			json_array_append_new(edges, json_pack("[ff]", timed->from_s, timed->to_s));
		add_row(&tree, &row, tag,
			timed->seconds * (lies_in_a_stall(profile, timed) ? STALL_RANK : 1));
	}
	key_table_free(&stretches);
	flame = end_tree(&tree);
	json_object_set_new(flame, "stretches", edges);
	return flame;
}
