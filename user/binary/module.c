#include "binary/module.h"

#include "binary/debuginfo/file.h"
#include "binary/symbolize/names.h"
#include "binary/unwind/unwind.h"
#include "runtimes/go/pclntab.h"
#include "util/alloc.h"

struct module *module_create(const char *path, struct elf_file *file, int root_fd)
{
	struct module *module = xcalloc(1, sizeof(*module));

	module->path = xstrdup(path);
	module->file = file;
	module->root_fd = root_fd;
	if (file)
		elf_file_build_id(file, module->build_id);
	return module;
}

void module_free(struct module *module)
{
	if (!module)
		return;
	if (module->name_table)
		name_table_free(module->name_table);
	if (module->unwind_rules)
		unwind_rules_free(module->unwind_rules);
	if (module->go_table)
		go_table_free(module->go_table);
	if (module->debug_file)
		debug_file_free(module->debug_file);
	elf_file_close(module->file);
	free(module->path);
	free(module);
}
