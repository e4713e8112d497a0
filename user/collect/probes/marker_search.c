#include "collect/probes/marker_search.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "binary/debuginfo/search.h"
#include "binary/elf/libraries.h"
#include "binary/elf/mappings.h"
#include "binary/elf/regular_file.h"
#include "collect/kernel/privileges.h"
#include "util/alloc.h"
#include "util/prefix.h"

static bool is_path(const char *file)
{
	return file && strchr(file, '/');
}

static bool has_stem(const char *name, const char *stem)
{
	const char *rest = after_prefix(name, stem);

	return rest && (!*rest || *rest == '.' || *rest == '-');
}

/* "c", "libc" and "libc.so.6" all select /lib/libc.so.6. */
static bool selects(const char *file, const char *path)
{
	const char *name = basename(path);

	if (!file)
		return true;
	if (is_path(file))
		return strcmp(file, path) == 0;
	return has_stem(name, file) ||
	       (after_prefix(name, "lib") && has_stem(name + strlen("lib"), file));
}

/* Whose root holds a file's debug file. */
struct origin {
	pid_t pid;
	bool is_program;
};

/* Not for a library that the user did not name: its private names would hide a later one's. */
static bool attach_debug_symbols(const struct marker_spec *spec, struct elf_file *elf,
				 struct origin origin)
{
	AUTO_FREE char *root = origin.pid ? xasprintf("/proc/%d/root", origin.pid) : xstrdup("/");
	AUTO_CLOSE int root_fd = open(root, O_PATH | O_CLOEXEC);

	return spec->source != SOURCE_USDT && (origin.is_program || spec->file) &&
	       debug_file_attach_symbols(elf, root_fd);
}

/* Takes over `elf`, which may be NULL. */
static int search_file(struct marker_search *search, struct elf_file *elf, struct origin origin,
		       struct searched_file **found, struct error *err)
{
	struct searched_file *file;
	int result = 0;

	if (!elf)
		return 0;
	file = vec_find(seen, &search->files,
			seen->device == elf->device && seen->inode == elf->inode);
	if (!file) {
		file = vec_push(&search->files);
		file->device = elf->device;
		file->inode = elf->inode;
		result = marker_probes_plan(search->spec, elf, &file->probes, err);
		if (!result && !file->probes.len && attach_debug_symbols(search->spec, elf, origin))
			result = marker_probes_plan(search->spec, elf, &file->probes, err);
		if (file->probes.len)
			file->elf = elf;
	}
	if (file->elf != elf)
		elf_file_close(elf);
	*found = file->elf ? file : NULL;
	return result;
}

static int search_executable(struct marker_search *search, pid_t pid, struct searched_file **found,
			     struct error *err)
{
	AUTO_FREE char *link = xasprintf("/proc/%d/exe", pid);
	char path[PATH_MAX] = "";

	if (readlink(link, path, sizeof(path) - 1) < 0 || !selects(search->spec->file, path))
		return 0;
	return search_file(search, elf_file_adopt(regular_file_open(link), path),
			   (struct origin){ pid, true }, found, err);
}

static int search_mappings(struct marker_search *search, pid_t pid, struct searched_file **found,
			   struct error *err)
{
	mapping_vec mappings = { 0 };
	int result = 0;

	mappings_read(pid, &mappings); /* a process that has just exited has none */
	vec_for_each(mapping, &mappings)
		if (!result && !*found && mapping->path[0] == '/' &&
		    selects(search->spec->file, mapping->path))
			result = search_file(
				search, elf_file_adopt(mapping_open(pid, mapping), mapping->path),
				(struct origin){ pid, false }, found, err);
	mappings_free(&mappings);
	return result;
}

int marker_search_process(struct marker_search *search, pid_t pid, struct searched_file **found,
			  struct error *err)
{
	const char *file = search->spec->file;
	int fd;

	*found = NULL;
	if (search_executable(search, pid, found, err) ||
	    (!*found && search_mappings(search, pid, found, err)))
		return -1;
	if (*found || !is_path(file))
		return 0;
	/* A symbolic link, or a file that the target has yet to load or run. */
	fd = file[0] == '/' ? regular_file_open_in_root(pid, file) : -1;
	if (fd < 0)
		fd = regular_file_open(file);
	return search_file(search, elf_file_adopt(fd, file), (struct origin){ pid, false }, found,
			   err);
}

int marker_search_program(struct marker_search *search, const char *program,
			  struct searched_file **found, struct error *err)
{
	const char *file = search->spec->file;

	*found = NULL;
	if (is_path(file))
		return search_file(search, elf_file_adopt(regular_file_open(file), file),
				   (struct origin){ 0, true }, found, err);

	AUTO_VEC elf_file_vec files = program_and_libraries(program);
	int result = 0;

	vec_for_each(elf, &files) {
		if (!result && !*found && selects(file, (*elf)->path))
			result = search_file(search, *elf, (struct origin){ 0, elf == files.items },
					     found, err);
		else
			elf_file_close(*elf);
	}
	return result;
}

/* Says why the searches found nothing, and returns -1. */
static int marker_search_fail(const struct marker_search *search, struct error *err)
{
	const struct marker_spec *spec = search->spec;
	const char *place = spec->file ? spec->file : "the target's program or libraries";

	if (!search->files.len && is_path(spec->file))
		return fail(err, ERROR_USAGE,
			    "%.400s is not a readable ELF program or library. Check the path in "
			    "%s.",
			    spec->file, spec->option);
	if (!search->files.len && spec->file)
		return fail(err, ERROR_USAGE,
			    "the target loads no file named %.400s. Give its path in %s.",
			    spec->file, spec->option);
	if (!search->files.len)
		return fail(
			err, ERROR_USAGE,
			"the target is not a readable ELF program. Give the path of one as FILE "
			"in %s%s.",
			spec->option,
			privileges_held(CAPABILITY(SYS_PTRACE))
				? ""
				: ", or add CAP_SYS_PTRACE if it is another user's");
	if (spec->source == SOURCE_USDT)
		return fail(
			err, ERROR_USAGE,
			"no USDT marker %.200s:%.200s in %.400s. List the markers with readelf -n.",
			spec->provider, spec->start, place);
	return fail(err, ERROR_USAGE,
		    "no function %.200s in %.400s. It may be inlined or stripped: list the names "
		    "with nm or nm -D.",
		    spec->name, place);
}

void marker_search_free(struct marker_search *search)
{
	vec_for_each(file, &search->files) {
		elf_file_close(file->elf);
		vec_free(&file->probes);
	}
	vec_free(&search->files);
}

int marker_search_attach(struct marker_search *search, const struct marker_scope *scope,
			 marker_attacher attach, void *context, struct error *err)
{
	struct searched_file *file = NULL;
	bool found = false;

	if (scope->program && marker_search_program(search, scope->program, &file, err))
		return -1;
	for (size_t i = 0; i < scope->pids.len; i++) {
		pid_t pid = scope->pids.items[i];

		if (!scope->program && marker_search_process(search, pid, &file, err))
			return -1;
		if (!file || (file->attached && !scope->no_children))
			continue;
		found = file->attached = true;
		if (attach(context, file, scope->no_children ? pid : UPROBES_EVERY_PROCESS, err))
			return -1;
	}
	return found ? 0 : marker_search_fail(search, err);
}
