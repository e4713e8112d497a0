#include "protocols/routes.h"

#include "protocols/names/path.h"
#include "protocols/names/segment.h"
#include "util/vec.h"

#define MOST_ROUTES 8192
#define MOST_NODES 16384
#define LONGEST_PATH (DEEPEST_PATH + 2) /* with the ellipsis and the method */

/* Of the distinct words at one position. */
#define SUSPECT_WORDS 16   /* if most were seen once, a report hides those */
#define MANY_WORDS 40	   /* if most were seen once, the position varies */
#define MOST_WORDS 64	   /* it varies, however often they were seen */
#define MOST_TOP_WORDS 200 /* the same, where an API has its top level */

#define BUSY_HITS 8
/* A hidden word gets its name back with so many hits, if they are this share of its position's. */
#define RETURN_HITS 24
#define RETURN_SHARE 128
#define CANDIDATE_SETS 128
#define CANDIDATES_PER_SET 4

/* After these comes the top level of an API, and no id. */
static const char prefixes[] = "API APIS REST RPC INTERNAL PUBLIC ADMIN";

/* A busy id looks just like a busy fixed word, but for being none of these. */
static const char fixed_words[] =
	"ME SELF CURRENT NEW EDIT CREATE UPDATE DELETE LIST ALL SEARCH COUNT BATCH BULK EXPORT "
	"IMPORT "
	"UPLOAD DOWNLOAD LOGIN LOGOUT REGISTER SIGNUP SETTINGS PROFILE STATUS STATS HEALTH HEALTHZ "
	"METRICS LATEST RECENT POPULAR FEED STATIC ASSETS";

/* The method comes last, so that what is learned of a path holds for every method. */
struct node {
	struct node *parent, *children, *sibling;
	uint64_t hits;
	uint32_t hash;
	uint32_t route; /* NO_ROUTE for a segment */
	bool is_top;	/* its children are the top level */
	bool varies;	/* its children do */
	char text[];
};

struct route {
	struct node *method; /* NULL once it is merged */
	uint32_t merged_into;
};

/* Counts one hidden word, until others that share its set have outnumbered it. */
struct candidate {
	uint64_t key;
	uint64_t position_hits; /* when the count began */
	uint32_t hits;
};

struct routes {
	struct node *root;
	size_t nodes;
	VEC(struct route) all;
	struct candidate *candidates;
};

static bool is_prefix(struct piece word)
{
	return piece_among(word, prefixes) || segment_is_version(word);
}

static struct node *add_node(struct routes *routes, struct node *parent, struct piece text)
{
	struct node *node = xcalloc(1, sizeof(*node) + text.length + 1);

	memcpy(node->text, text.bytes, text.length);
	node->hash = piece_hash(text);
	node->route = NO_ROUTE;
	node->is_top = !parent || (parent->is_top && is_prefix(text));
	node->parent = parent;
	if (parent) {
		node->sibling = parent->children;
		parent->children = node;
	}
	routes->nodes++;
	return node;
}

struct routes *routes_create(void)
{
	struct routes *routes = xcalloc(1, sizeof(*routes));

	routes->root = add_node(routes, NULL, piece_of(""));
	return routes;
}

static void free_nodes(struct node *node)
{
	for (struct node *next; node; node = next) {
		next = node->sibling;
		free_nodes(node->children);
		free(node);
	}
}

void routes_free(struct routes *routes)
{
	if (!routes)
		return;
	free_nodes(routes->root);
	vec_free(&routes->all);
	free(routes->candidates);
	free(routes);
}

static struct node *find_child(const struct node *parent, struct piece text, bool is_method)
{
	uint32_t hash = piece_hash(text);
	struct node *child = parent->children;

	while (child && (child->hash != hash || (child->route != NO_ROUTE) != is_method ||
			 !piece_is(text, child->text)))
		child = child->sibling;
	return child;
}

static bool may_be_id(struct piece segment)
{
	return segment.length && !piece_is(segment, ELLIPSIS) && !take_prefix(&segment, ID_SEGMENT);
}

static bool is_word(const struct node *node)
{
	return node->route == NO_ROUTE && may_be_id(piece_of(node->text));
}

struct variety {
	size_t words;
	bool mostly_rare;
};

static struct variety variety_of(const struct node *position)
{
	size_t words = 0, rare = 0;

	for (const struct node *child = position->children; child; child = child->sibling) {
		words += is_word(child);
		rare += is_word(child) && child->hits <= 1;
	}
	return (struct variety){ words, 4 * rare >= 3 * words };
}

static size_t most_words(const struct node *position)
{
	return position->is_top ? MOST_TOP_WORDS : MOST_WORDS;
}

/* Whether it keeps its name at a position that varies. */
static bool is_fixed(const struct node *position, struct piece word, bool is_busy)
{
	if (position->is_top)
		return is_busy || is_prefix(word) || piece_among(word, fixed_words);
	return is_busy && piece_among(word, fixed_words);
}

static struct piece id_for(struct name *id, struct piece word)
{
	name_clear(id);
	name_add_id(id, word);
	return piece_of(id->text);
}

static void review(struct routes *routes, struct node *position);

/* Frees `from`, which is in no list. */
static void merge(struct routes *routes, struct node *from, struct node *into)
{
	into->hits += from->hits;
	into->varies |= from->varies;
	if (from->route != NO_ROUTE)
		routes->all.items[from->route] = (struct route){ .merged_into = into->route };
	for (struct node *child = from->children, *next; child; child = next) {
		struct node *twin =
			find_child(into, piece_of(child->text), child->route != NO_ROUTE);

		next = child->sibling;
		if (!twin && child->is_top)
			twin = add_node(routes, into, piece_of(child->text));
		if (twin) {
			merge(routes, child, twin);
		} else {
			child->parent = into;
			child->sibling = into->children;
			into->children = child;
		}
	}
	free(from);
	routes->nodes--;
	review(routes, into);
}

static void review(struct routes *routes, struct node *position)
{
	struct variety variety = variety_of(position);
	bool too_many = variety.words > most_words(position);
	struct node *hidden = NULL;
	struct name id;

	position->varies |= too_many || (variety.words >= MANY_WORDS && variety.mostly_rare);
	if (!position->varies)
		return;
	for (struct node **link = &position->children, *child; (child = *link);) {
		/* If most of so many are busy, being busy says nothing. */
		bool is_busy = child->hits >= BUSY_HITS && (!too_many || variety.mostly_rare);

		if (!is_word(child) || is_fixed(position, piece_of(child->text), is_busy)) {
			link = &child->sibling;
			continue;
		}
		*link = child->sibling;
		child->sibling = hidden;
		hidden = child;
	}
	for (struct node *next; hidden; hidden = next) {
		struct piece text = id_for(&id, piece_of(hidden->text));

		next = hidden->sibling;
		merge(routes, hidden,
		      find_child(position, text, false) ?: add_node(routes, position, text));
	}
}

/* Counts a word that is hidden, so that a busy route can come back after a scan. */
static bool has_become_busy(struct routes *routes, const struct node *position, struct piece word)
{
	uint64_t key = piece_hash(word) + 31 * (uint64_t)position->hash;

	if (!routes->candidates)
		routes->candidates =
			xcalloc(CANDIDATE_SETS * CANDIDATES_PER_SET, sizeof(*routes->candidates));

	struct candidate *set =
		&routes->candidates[(key ^ key >> 32) % CANDIDATE_SETS * CANDIDATES_PER_SET];
	struct candidate *candidate = set;

	for (size_t i = 1; i < CANDIDATES_PER_SET && candidate->key != key; i++)
		if (set[i].key == key || set[i].hits < candidate->hits)
			candidate = &set[i];
	if (!candidate->hits)
		*candidate = (struct candidate){ key, position->hits, 0 };
	candidate->hits += candidate->key == key ? 1 : -1;
	if (candidate->hits < RETURN_HITS)
		return false;
	candidate->hits = 0;
	return position->hits - candidate->position_hits <= RETURN_HITS * RETURN_SHARE &&
	       variety_of(position).words < most_words(position);
}

/* NULL if there is no room. */
static struct node *descend(struct routes *routes, struct node *position, struct piece segment)
{
	struct node *child = find_child(position, segment, false);
	bool is_busy = false;
	struct name id;

	if (!child && may_be_id(segment)) {
		if (!position->varies)
			review(routes, position);
		if (position->varies && is_fixed(position, segment, true))
			is_busy = has_become_busy(routes, position, segment);
		if (position->varies && !is_fixed(position, segment, is_busy)) {
			segment = id_for(&id, segment);
			child = find_child(position, segment, false);
		}
	}
	if (!child && routes->nodes < MOST_NODES && routes->all.len < MOST_ROUTES)
		child = add_node(routes, position, segment);
	if (child)
		child->hits += is_busy ? RETURN_HITS : 1;
	return child;
}

uint32_t routes_add(struct routes *routes, const char *name)
{
	struct piece whole = piece_of(name), path = take(&whole, LONGEST_NAME);
	struct piece method = take_until(&path, ' ');
	struct node *node = routes->root, *leaf;

	take_prefix(&path, "/");
	path.ran_out = false;
	node->hits++;
	for (int depth = 1; node && !path.ran_out && depth < LONGEST_PATH; depth++)
		node = descend(routes, node, take_until(&path, '/'));
	if (!node)
		return NO_ROUTE;
	leaf = find_child(node, method, true);
	if (leaf)
		return leaf->route;
	if (routes->all.len == MOST_ROUTES)
		return NO_ROUTE;
	leaf = add_node(routes, node, method);
	leaf->is_top = false;
	leaf->route = routes->all.len;
	vec_push(&routes->all)->method = leaf;
	return leaf->route;
}

/* Too few to merge for good, since more traffic may show them to be fixed words. */
static bool is_suspect(const struct node *node)
{
	if (node->hits >= BUSY_HITS || node->parent->is_top || !is_word(node))
		return false;

	struct variety variety = variety_of(node->parent);

	return variety.words >= SUSPECT_WORDS && variety.mostly_rare;
}

static void add_segments(struct name *name, const struct node *node)
{
	if (!node->parent)
		return;
	add_segments(name, node->parent);
	name_add(name, "/");
	if (is_suspect(node))
		name_add_id(name, piece_of(node->text));
	else
		name_add(name, node->text);
}

char *routes_name(const struct routes *routes, uint32_t route)
{
	struct name name = { 0 };

	while (!routes->all.items[route].method)
		route = routes->all.items[route].merged_into;
	name_add(&name, routes->all.items[route].method->text);
	name_add(&name, " ");
	add_segments(&name, routes->all.items[route].method->parent);
	return xstrdup(name.text);
}
