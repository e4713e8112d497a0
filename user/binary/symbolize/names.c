#include "binary/symbolize/names.h"

#include <string.h>

#include "binary/symbolize/dwarf.h"
#include "binary/symbolize/plt.h"
#include "binary/symbolize/symbols.h"
#include "runtimes/go/pclntab.h"
#include "util/alloc.h"

struct name_table {
	struct symbol_names *symbols;
	struct plt_names *stubs;
	struct dwarf_names *dwarf; /* NULL if there is none */
};

static struct name_table *table_of(struct module *module)
{
	if (!module->name_table) {
		module->name_table = xcalloc(1, sizeof(*module->name_table));
		module->name_table->symbols = symbol_names_read(module);
		module->name_table->stubs = plt_names_read(module->file);
		module->name_table->dwarf = dwarf_names_read(module);
	}
	return module->name_table;
}

/* glibc's write is described as __libc_write inlined into itself. */
static size_t drop_inlined_alias(struct source_frame *frames, size_t count)
{
	static const char prefix[] = "__libc_";

	if (count < 2 || strncmp(frames[count - 2].function, prefix, strlen(prefix)) != 0 ||
	    strcmp(frames[count - 2].function + strlen(prefix), frames[count - 1].function) != 0)
		return count;
	frames[count - 2].function = frames[count - 1].function;
	return count - 1;
}

size_t module_names(struct module *module, uint64_t address, struct source_frame *frames)
{
	struct go_table *go_table = module->file ? module_go_table(module) : NULL;
	size_t count = go_table ? go_table_names(go_table, address, frames) : 0;
	struct name_table *table;
	const char *symbol;

	if (count || !module->file)
		return count;
	table = table_of(module);
	symbol = symbol_name_at(table->symbols, address);
	if (!symbol)
		symbol = plt_name_at(table->stubs, table->symbols, address);
	if (table->dwarf)
		return drop_inlined_alias(frames,
					  dwarf_names_at(table->dwarf, address, symbol, frames));
	frames[0] = (struct source_frame){ .function = symbol };
	return symbol ? 1 : 0;
}

void name_table_free(struct name_table *table)
{
	if (table->dwarf)
		dwarf_names_free(table->dwarf);
	plt_names_free(table->stubs);
	symbol_names_free(table->symbols);
	free(table);
}
