#include "binary/module.h"

#include "util/alloc.h"

struct module *module_create(const char *path, struct elf_file *file, int root_fd,
			     const struct runtime_hooks *runtimes)
{
	struct module *module = xcalloc(1, sizeof(*module));

	module->path = xstrdup(path);
	module->file = file;
	module->root_fd = root_fd;
	module->runtimes = runtimes;
	if (file)
		elf_file_build_id(file, module->build_id);
	return module;
}

void *module_part(struct module_part *part, size_t size, void (*release)(void *data))
{
	if (!part->data)
		*part = (struct module_part){ xcalloc(1, size), release };
	return part->data;
}

struct code_table *module_code_table(struct module *module)
{
	if (!module->tried_code_table && module->file)
		module->code_table = module->runtimes->read_code_table(module->file);
	module->tried_code_table = true;
	return module->code_table;
}

static void free_part(struct module_part *part)
{
	if (part->data)
		part->release(part->data);
	free(part->data);
}

void module_free(struct module *module)
{
	if (!module)
		return;
	free_part(&module->name_table);
	free_part(&module->unwind_rules);
	free_part(&module->debug_file); /* last, since the others point into it */
	if (module->code_table)
		module->code_table->free(module->code_table);
	elf_file_close(module->file);
	free(module->path);
	free(module);
}
