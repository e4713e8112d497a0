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

void *module_part(struct module *module, void *(*build)(struct module *), void (*release)(void *))
{
	vec_for_each(part, &module->parts)
		if (part->build == build)
			return part->data;

	void *data = module->file ? build(module) : NULL;

	*vec_push(&module->parts) = (struct module_part){ build, release, data };
	return data;
}

static void *read_code_table(struct module *module)
{
	return module->runtimes->read_code_table(module->file);
}

static void free_code_table(void *table)
{
	((struct code_table *)table)->free(table);
}

struct code_table *module_code_table(struct module *module)
{
	return module_part(module, read_code_table, free_code_table);
}

void module_free(struct module *module)
{
	if (!module)
		return;
	for (size_t i = module->parts.len; i--;) {
		const struct module_part *part = &module->parts.items[i];

		if (part->data && part->release)
			part->release(part->data);
	}
	vec_free(&module->parts);
	elf_file_close(module->file);
	free(module->path);
	free(module);
}
