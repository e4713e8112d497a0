#include "analyze/derive/tally.h"

#include <string.h>

#define MERGE_SLACK 32

COMPARISON(by_key, struct tally_entry, ASCENDING(a->key, b->key))

COMPARISON(by_count, struct tally_entry, DESCENDING(a->count, b->count) ?: by_key(a, b))

static void absorb(struct tally_entry *sum, const struct tally_entry *entry)
{
	sum->count += entry->count;
	sum->part += entry->part;
}

static void merge(struct tally *tally)
{
	struct tally_entry *entries = tally->entries.items;
	size_t len = 0;

	vec_sort(&tally->entries, by_key);
	for (size_t i = 0; i < tally->entries.len; i++) {
		if (len && entries[len - 1].key == entries[i].key)
			absorb(&entries[len - 1], &entries[i]);
		else
			entries[len++] = entries[i];
	}
	tally->entries.len = tally->merged = len;
}

void tally_add(struct tally *tally, struct tally_entry entry)
{
	struct tally_entry *known = NULL;

	if (tally->merged)
		known = bsearch(&entry, tally->entries.items, tally->merged, sizeof(entry), by_key);
	if (known) {
		absorb(known, &entry);
		return;
	}
	*vec_push(&tally->entries) = entry;
	if (tally->entries.len > 2 * tally->merged + MERGE_SLACK)
		merge(tally);
}

void tally_keep_top(struct tally *tally, size_t max)
{
	merge(tally);
	vec_sort(&tally->entries, by_count);
	tally->merged = 0;
	if (tally->entries.len > max)
		tally->entries.len = max;
}

COMPARISON(by_name, struct named_sum, strcmp(a->name, b->name))

COMPARISON(by_sum, struct named_sum, DESCENDING(a->sum, b->sum) ?: by_name(a, b))

void named_sums_rank(named_sums *sums)
{
	size_t kept = 0;

	vec_sort(sums, by_name);
	vec_for_each(entry, sums) {
		if (kept && by_name(&sums->items[kept - 1], entry) == 0)
			sums->items[kept - 1].sum += entry->sum;
		else
			sums->items[kept++] = *entry;
	}
	sums->len = kept;
	vec_sort(sums, by_sum);
}
