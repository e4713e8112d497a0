#include "binary/elf/libraries.h"

#include <glob.h>
#include <libgen.h>
#include <string.h>

#include "binary/elf/regular_file.h"
#include "util/alloc.h"
#include "util/prefix.h"

#define LIBRARY_LIMIT 512
#define DYNAMIC_ENTRY_LIMIT 1024
#if defined(__aarch64__)
#define MULTIARCH "aarch64-linux-gnu"
#else
#define MULTIARCH "x86_64-linux-gnu"
#endif
#define BUILT_IN_DIRECTORIES                                                                       \
	"/lib/" MULTIARCH ":/usr/lib/" MULTIARCH ":/lib64:/usr/lib64:/lib:/usr/lib"

/* Takes over `file`. True if the program can load it, even if it is listed already. */
static bool add(elf_file_vec *files, struct elf_file *file)
{
	bool fits = file && file->header.e_machine == files->items[0]->header.e_machine;

	if (fits && files->len < LIBRARY_LIMIT &&
	    !vec_find(known, files,
		      (*known)->device == file->device && (*known)->inode == file->inode))
		*vec_push(files) = file;
	else
		elf_file_close(file);
	return fits;
}

static bool add_path(elf_file_vec *files, const char *path)
{
	return add(files, elf_file_adopt(regular_file_open(path), path));
}

static char *path_in(const char *directory, const char *name, const struct elf_file *user)
{
	const char *rest =
		after_prefix(directory, "$ORIGIN") ?: after_prefix(directory, "${ORIGIN}");
	AUTO_FREE char *real = rest ? realpath(user->path, NULL) : NULL;

	if (real)
		return xasprintf("%s%s/%s", dirname(real), rest, name);
	return xasprintf("%s/%s", directory, name);
}

static bool add_from(elf_file_vec *files, const char *directories, const char *name,
		     const struct elf_file *user)
{
	AUTO_FREE char *copy = xstrdup(directories ? directories : "");
	char *rest = copy;

	for (const char *directory; (directory = strtok_r(rest, ":", &rest));) {
		AUTO_FREE char *path = path_in(directory, name, user);

		if (add_path(files, path))
			return true;
	}
	return false;
}

/* The directories that ldconfig builds the linker's cache from, then the linker's own. */
static char *system_directories(void)
{
	char *directories = NULL;
	AUTO_FREE char *line = NULL;
	size_t size = 0, line_size = 0;
	FILE *out = must(open_memstream(&directories, &size));
	glob_t found = { 0 };

	glob("/etc/ld.so.conf.d/*.conf", 0, NULL, &found);
	glob("/etc/ld.so.conf", GLOB_APPEND, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		AUTO_FCLOSE FILE *configuration = fopen(found.gl_pathv[i], "re");

		while (configuration && getline(&line, &line_size, configuration) > 0)
			if (line[0] == '/')
				fprintf(out, "%.*s:", (int)strcspn(line, " \t\n#"), line);
	}
	globfree(&found);
	fputs(BUILT_IN_DIRECTORIES, out);
	fclose(out);
	return must(directories);
}

/* The string of the next dynamic entry with this tag, from `*index` on; NULL after the last. */
static const char *next_string(const struct elf_file *file, int64_t tag, int *index)
{
	GElf_Shdr header;
	Elf_Data *data = elf_file_section_of_type(file, SHT_DYNAMIC, &header);
	GElf_Dyn entry;

	while (data && *index < DYNAMIC_ENTRY_LIMIT && gelf_getdyn(data, (*index)++, &entry))
		if (entry.d_tag == tag)
			return elf_file_string(file, header.sh_link, entry.d_un.d_val);
	return NULL;
}

static const char *first_string(const struct elf_file *file, int64_t tag)
{
	return next_string(file, tag, &(int){ 0 });
}

/* The order is that of ld.so(8). */
static bool add_library(elf_file_vec *files, const char *name, const struct elf_file *user,
			const char *system)
{
	const struct elf_file *program = files->items[0];
	const char *runpath = first_string(user, DT_RUNPATH);

	if (strchr(name, '/'))
		return add_path(files, name);
	if (!runpath && (add_from(files, first_string(user, DT_RPATH), name, user) ||
			 add_from(files, first_string(program, DT_RPATH), name, program)))
		return true;
	return add_from(files, getenv("LD_LIBRARY_PATH"), name, program) ||
	       add_from(files, runpath, name, user) || add_from(files, system, name, user);
}

/* musl's is its C library too, which no search would find. */
static void add_interpreter(elf_file_vec *files)
{
	const Elf_Data *path = elf_file_section_named(files->items[0], ".interp", NULL);

	if (path && memchr(path->d_buf, '\0', path->d_size))
		add_path(files, path->d_buf);
}

elf_file_vec program_and_libraries(const char *program)
{
	struct elf_file *first = elf_file_adopt(regular_file_open(program), program);
	elf_file_vec files = { 0 };

	if (!first)
		return files;
	*vec_push(&files) = first;

	const char *preload = getenv("LD_PRELOAD"), *name;
	AUTO_FREE char *preloaded = xstrdup(preload ? preload : "");
	AUTO_FREE char *system = system_directories();

	for (char *rest = preloaded; (name = strtok_r(rest, ": ", &rest));)
		add_library(&files, name, files.items[0], system);
	for (size_t i = 0; i < files.len; i++)
		for (int index = 0; (name = next_string(files.items[i], DT_NEEDED, &index));)
			add_library(&files, name, files.items[i], system);
	add_interpreter(&files);
	return files;
}
