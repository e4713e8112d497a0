#include "binary/symbolize/names.h"

#include <string.h>

#include "binary/symbolize/dwarf.h"
#include "binary/symbolize/plt.h"
#include "binary/symbolize/symbols.h"
#include "util/prefix.h"

/* glibc's write is described as __libc_write inlined into itself. */
static size_t drop_inlined_alias(struct source_frame *frames, size_t count)
{
	const char *alias = count < 2 ? NULL : after_prefix(frames[count - 2].function, "__libc_");

	if (!alias || strcmp(alias, frames[count - 1].function) != 0)
		return count;
	frames[count - 2].function = frames[count - 1].function;
	return count - 1;
}

size_t module_names(struct module *module, uint64_t address, struct source_frame *frames)
{
	struct code_table *code = module_code_table(module);
	size_t count = code ? code->names(code, address, frames) : 0;
	const char *symbol;

	if (count || !module->file)
		return count;
	symbol = symbol_name_at(module, address) ?: plt_name_at(module, address);
	return drop_inlined_alias(frames, dwarf_names_at(module, address, symbol, frames));
}
