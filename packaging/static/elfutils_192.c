/*
 * The archives of elfutils 0.192, which is Debian 13's, call these and do not hold them (Sourceware
 * bug 32293). A tree of theirs starts with its tsearch() root. Debian builds it without a lock.
 */
#include <search.h>
#include <stddef.h>

__typeof__(tsearch) eu_tsearch;
__typeof__(tfind) eu_tfind;
__typeof__(tdelete) eu_tdelete;
void eu_tdestroy(void **root, void (*release)(void *));
void eu_search_tree_init(void **root);
void eu_search_tree_fini(void **root, void (*release)(void *));

void *eu_tsearch(const void *key, void **root, comparison_fn_t compare)
{
	return tsearch(key, root, compare);
}

void *eu_tfind(const void *key, void *const *root, comparison_fn_t compare)
{
	return tfind(key, root, compare);
}

void *eu_tdelete(const void *key, void **root, comparison_fn_t compare)
{
	return tdelete(key, root, compare);
}

void eu_tdestroy(void **root, void (*release)(void *))
{
	tdestroy(*root, release);
	*root = NULL;
}

void eu_search_tree_init(void **root)
{
	*root = NULL;
}

void eu_search_tree_fini(void **root, void (*release)(void *))
{
	eu_tdestroy(root, release);
}
