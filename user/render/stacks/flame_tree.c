#include "render/stacks/flame_tree.h"

#include "profile/stacks.h"
#include "util/alloc.h"
#include "util/escape.h"
#include "util/key_table.h"

#define MAX_MERGED_NODES 2000000
#define MAX_SHOWN_NODES 10000
#define MAX_DEPTH 200
#define NAME_COLUMNS 300
#define ROOT 0
#define PARTS_AT 5 /* in a row of the output */

/* Names are pooled and kinds are literals, so both compare as pointers. */
struct label {
	const char *kind, *name;
};

struct node_key {
	size_t parent;
	struct label label;
};

struct node {
	int64_t weight, self;
	int64_t shown_below; /* the weight of the children that are kept */
	size_t place;	     /* in the output */
};

struct part_key {
	size_t node;
	int64_t endpoint;
};

struct tree {
	const struct profile *profile;
	struct profile names;
	struct label *of_frame;
	struct key_table keys;
	VEC(struct node) nodes;
	struct key_table part_keys;
	VEC(int64_t) parts; /* the weight that one endpoint has in one node */
};

static struct label label_of(struct tree *tree, const char *kind, const char *name)
{
	AUTO_FREE char *bounded = weighted_name(name && *name ? name : "[unknown]");
	AUTO_FREE char *shown = escaped_clip(bounded, NAME_COLUMNS);

	return (struct label){ kind, profile_text(&tree->names, shown) };
}

static struct label frame_label(struct tree *tree, int64_t index)
{
	const struct frame *frame = &tree->profile->frames.items[index];

	if (!tree->of_frame[index].name) {
		const char *kind = frame_is_own(frame) && !frame->in_runtime ? "own" : "library";

		tree->of_frame[index] = label_of(
			tree, module_is_kernel(frame->module) ? "kernel" : kind, frame->function);
	}
	return tree->of_frame[index];
}

static void add_weight(struct tree *tree, size_t node, const struct weighted_stack *row)
{
	size_t part = row->request && row->request->endpoint != NO_ENDPOINT
			      ? key_table_add(&tree->part_keys,
					      &(struct part_key){ node, row->request->endpoint })
			      : NO_INDEX;

	tree->nodes.items[node].weight += row->weight;
	if (part == tree->parts.len)
		vec_push(&tree->parts);
	if (part != NO_INDEX)
		tree->parts.items[part] += row->weight;
}

/* Adds the row to that child of `parent`. NO_INDEX if there is no room for it, or no parent. */
static size_t descend(struct tree *tree, size_t parent, struct label label,
		      const struct weighted_stack *row)
{
	size_t child = parent == NO_INDEX
			       ? NO_INDEX
			       : key_table_add(&tree->keys, &(struct node_key){ parent, label });

	if (child == NO_INDEX)
		return NO_INDEX;
	if (child == tree->nodes.len)
		vec_push(&tree->nodes);
	add_weight(tree, child, row);
	return child;
}

static void add_row(struct tree *tree, const struct weighted_stack *row)
{
	const char *process = !row->pid && !*row->process ? "[exited]" : row->process;
	const char *missing = weighted_root(row);
	size_t frames = row->stack->frames.len, at;

	add_weight(tree, ROOT, row);
	at = descend(tree, ROOT, label_of(tree, "label", process), row);
	if (missing)
		at = descend(tree, at, label_of(tree, "label", missing), row);
	for (size_t depth = 0; depth < frames; depth++) {
		if (depth == MAX_DEPTH || at == NO_INDEX)
			return;
		at = descend(tree, at,
			     frame_label(tree, row->stack->frames.items[frames - 1 - depth]), row);
	}
	if (row->leaf)
		at = descend(tree, at, label_of(tree, "cause", row->leaf), row);
	if (at != NO_INDEX)
		tree->nodes.items[at].self += row->weight;
}

COMPARISON(heaviest_row_first, struct weighted_stack, DESCENDING(a->weight, b->weight))

/* A parent weighs no less than its child, and is older: so it sorts before it. */
static int heaviest_node_first(const void *left, const void *right, void *all)
{
	const struct node *nodes = all;
	size_t a = *(const size_t *)left, b = *(const size_t *)right;

	return DESCENDING(nodes[a].weight, nodes[b].weight) ?: ASCENDING(a, b);
}

static json_t *heaviest_nodes(struct tree *tree)
{
	size_t shown = tree->nodes.len < MAX_SHOWN_NODES ? tree->nodes.len : MAX_SHOWN_NODES;
	AUTO_FREE size_t *order = xcalloc(tree->nodes.len, sizeof(*order));
	struct node *nodes = tree->nodes.items;
	json_t *rows = must(json_array());

	for (size_t i = 0; i < tree->nodes.len; i++)
		order[i] = i;
	qsort_r(order, tree->nodes.len, sizeof(*order), heaviest_node_first, nodes);
	for (size_t i = 1; i < shown; i++) {
		const struct node_key *key = key_table_at(&tree->keys, order[i]);

		nodes[order[i]].place = i;
		nodes[key->parent].shown_below += nodes[order[i]].weight;
	}
	for (size_t i = 0; i < shown; i++) {
		const struct node_key *key = key_table_at(&tree->keys, order[i]);
		const struct node *node = &nodes[order[i]];

		json_array_append_new(
			rows,
			must(json_pack(
				"[IssII[]]", (json_int_t)nodes[key->parent].place, key->label.kind,
				key->label.name, (json_int_t)node->weight,
				(json_int_t)(node->weight - node->self - node->shown_below))));
	}
	for (size_t i = 0; i < tree->parts.len; i++) {
		const struct part_key *key = key_table_at(&tree->part_keys, i);
		size_t place = nodes[key->node].place;

		if (place || key->node == ROOT)
			json_array_append_new(json_array_get(json_array_get(rows, place), PARTS_AT),
					      json_pack("[II]", (json_int_t)key->endpoint,
							(json_int_t)tree->parts.items[i]));
	}
	return rows;
}

json_t *flame_tree(const struct profile *profile, const struct stack_source *source)
{
	struct weighted_stacks stacks = weighted_collect(profile, source);
	AUTO_FREE struct label *of_frame = xcalloc(profile->frames.len + 1, sizeof(*of_frame));
	struct tree tree = { .profile = profile,
			     .of_frame = of_frame,
			     .keys = KEY_TABLE(struct node_key, MAX_MERGED_NODES),
			     .part_keys = KEY_TABLE(struct part_key, MAX_MERGED_NODES) };
	json_t *rows;

	key_table_add(&tree.keys, &(struct node_key){ ROOT, { "label", "all" } });
	vec_push(&tree.nodes);
	vec_sort(&stacks.rows, heaviest_row_first);
	vec_for_each(row, &stacks.rows)
		if (row->weight > 0)
			add_row(&tree, row);
	rows = heaviest_nodes(&tree);
	vec_free(&tree.nodes);
	vec_free(&tree.parts);
	key_table_free(&tree.keys);
	key_table_free(&tree.part_keys);
	profile_free(&tree.names);
	weighted_free(&stacks);
	return rows;
}
