#include "binary/symbolize/symbols.h"

#include <string.h>

#include "binary/debuginfo/file.h"
#include "binary/elf/functions.h"
#include "binary/elf/range_index.h"
#include "binary/symbolize/demangle.h"
#include "util/alloc.h"
#include "util/prefix.h"

#define ALIAS_LIMIT 256
#define GLIBC_INTERNAL_PREFIX "__GI_"

struct symbol_names {
	function_vec functions;
	range_index ranges; /* for each address, of the last and so the largest function there */
	char **names;	    /* one for each function, made on first use */
};

static void *read_symbols(struct module *module)
{
	struct symbol_names *symbols = xcalloc(1, sizeof(*symbols));
	function_vec *functions = &symbols->functions;
	struct elf_file *extra = module_debug_file(module) ?: module_mini_debug_file(module);

	if (extra)
		functions_read(extra, functions);
	functions_read(module->file, functions);
	for (size_t i = 0; i < functions->len; i++) {
		const struct function *function = &functions->items[i];

		if (i + 1 == functions->len || function[1].address != function->address)
			range_index_add(&symbols->ranges, function->address,
					function->address + function->size, i);
	}
	range_index_sort(&symbols->ranges);
	symbols->names = xcalloc(functions->len + 1, sizeof(*symbols->names));
	return symbols;
}

static void free_symbols(void *data)
{
	AUTO_FREE struct symbol_names *symbols = data;

	for (size_t i = 0; i < symbols->functions.len; i++)
		free(symbols->names[i]);
	free(symbols->names);
	vec_free(&symbols->ranges);
	vec_free(&symbols->functions);
}

static size_t leading_underscores(const char *name)
{
	size_t count = 0;

	while (count < NAME_LIMIT_BYTES && name[count] == '_')
		count++;
	return count;
}

/* `write` before `__write`, `open` before `open64`, `free` before `cfree`. */
static bool is_better_known(const char *a, const char *b)
{
	size_t a_length = symbol_stem_length(a), b_length = symbol_stem_length(b);

	if (!a_length || !b_length)
		return a_length > b_length;
	if (leading_underscores(a) != leading_underscores(b))
		return leading_underscores(a) < leading_underscores(b);
	if (a_length != b_length)
		return a_length < b_length;
	return strncmp(a, b, a_length) < 0;
}

static const char *best_alias(const function_vec *functions, size_t last)
{
	const struct function *function = &functions->items[last];
	const char *best = function->name;

	for (size_t back = 1; back <= last && back < ALIAS_LIMIT; back++) {
		const struct function *alias = function - back;

		if (alias->address != function->address || alias->size != function->size)
			break;
		if (is_better_known(alias->name, best))
			best = alias->name;
	}
	return best;
}

/* A part is named after the internal name: _IO_fflush.cold belongs to fflush. */
static const char *name_of_whole(const struct symbol_names *symbols, const char *part)
{
	size_t length = symbol_stem_length(part), last;

	if (part[0] != '_' || part[length] != '.' || is_mangled(part))
		return part;
	vec_for_each(function, &symbols->functions)
		if (strncmp(function->name, part, length) == 0 && !function->name[length] &&
		    range_index_find(&symbols->ranges, function->address, &last))
			return best_alias(&symbols->functions, last);
	return part;
}

const char *symbol_name_at(struct module *module, uint64_t address)
{
	struct symbol_names *symbols = module_part(module, read_symbols, free_symbols);
	size_t index;

	if (!range_index_find(&symbols->ranges, address, &index))
		return NULL;
	if (!symbols->names[index]) {
		const char *name = name_of_whole(symbols, best_alias(&symbols->functions, index));

		symbols->names[index] = demangle(after_prefix(name, GLIBC_INTERNAL_PREFIX) ?: name);
	}
	return symbols->names[index][0] ? symbols->names[index] : NULL;
}
