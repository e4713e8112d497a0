#include "collect/stacks/names.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#include "binary/debuginfo/file.h"
#include "binary/elf/function_starts.h"
#include "binary/symbolize/names.h"
#include "binary/unwind/unwind.h"
#include "collect/kernel/privileges.h"
#include "profile/stacks.h"
#include "util/alloc.h"

#define MAX_STACKS 200000
#define MAX_STACK_ENTRIES 6000000
#define MAX_NOTES_OF_A_KIND 2
#define LAUNCHER_FRAMES 2
#define JIT_MODULE "[jit]"

/* The frames of one address, innermost first, as a run in `frame_lists`. */
struct frame_run {
	uint32_t first, count;
};

/* Interned texts are equal if their pointers are. */
struct frame_key {
	const char *function, *file, *module;
	int32_t line;
	uint8_t inlined, in_runtime;
	uint16_t language;
};

/* What the frames of one address have in common. */
struct origin {
	const char *module;
	enum language language;
	bool in_runtime;
	bool inlined; /* even the last */
};

/* A file of which no address has a name. */
struct nameless_file {
	const char *path;
	bool was_read;
	size_t addresses;
};

struct stack_names {
	const struct stack_store *store;
	const run_name_list *run_names; /* only while it is created */
	struct profile *profile;
	struct frame_run *runs; /* by location */
	VEC(uint32_t) frame_lists;
	struct key_table frames;
	struct key_table paths;	 /* a tree of frames, as the store's is of addresses */
	struct key_table stacks; /* of the paths that are in the profile */
	size_t stack_entries;
	VEC(struct nameless_file) nameless_files;
	int packed_notes, jit_notes;
};

static const enum stack_end ends[] = {
	[UNWIND_WHOLE] = STACK_WHOLE,
	[UNWIND_CUT] = STACK_CUT,
	[UNWIND_LOST] = STACK_LOST,
};

static const struct location *location_at(const struct stack_names *names, uint32_t index)
{
	return key_table_at(&names->store->locations, index);
}

static void add_frames(struct stack_names *names, uint32_t location, struct origin origin,
		       const struct source_frame *frames, size_t count)
{
	struct profile *profile = names->profile;

	names->runs[location] = (struct frame_run){ names->frame_lists.len, count };
	for (size_t i = 0; i < count; i++) {
		struct frame_key key = {
			profile_text(profile, frames[i].function),
			profile_text(profile, frames[i].file ?: ""),
			profile_text(profile, origin.module),
			frames[i].line,
			i + 1 < count || origin.inlined,
			origin.in_runtime,
			origin.language,
		};
		uint32_t index = key_table_add(&names->frames, &key);

		if (index == profile->frames.len)
			*vec_push(&profile->frames) = (struct frame){ .function = key.function,
								      .file = key.file,
								      .line = key.line,
								      .module = key.module,
								      .inlined = key.inlined,
								      .in_runtime = key.in_runtime,
								      .language = key.language };
		*vec_push(&names->frame_lists) = index;
	}
}

static void add_nameless(struct stack_names *names, uint32_t location, struct origin origin,
			 uint64_t address)
{
	AUTO_FREE char *name = xasprintf("%s+0x%" PRIx64, basename(origin.module), address);

	add_frames(names, location, origin, &(struct source_frame){ .function = name }, 1);
}

static bool runs_named_frames(const struct stack_names *names, const struct module *module)
{
	for (size_t i = 0; i < names->store->named.keys.len; i++)
		if (((const struct named_location *)key_table_at(&names->store->named, i))
			    ->image->module == module)
			return true;
	return false;
}

static enum language language_at(struct module *module, uint64_t address)
{
	struct code_table *table = module_code_table(module);
	struct table_frame frame;

	return table && table->frame(table, address, &frame) ? LANGUAGE_GO : LANGUAGE_NATIVE;
}

static void name_in_module(struct stack_names *names, const uint32_t *locations, size_t count)
{
	struct module *module = location_at(names, locations[0])->module;
	struct source_frame frames[MAX_INLINE_DEPTH];
	AUTO_FREE char *run_path = module_run_path(module, names->run_names);
	const char *path = run_path ?: module->path;
	struct origin origin = { path, .in_runtime = runs_named_frames(names, module) };
	/* Neither a runtime's names are missed, nor those of the few lines that start it. */
	size_t named =
		origin.in_runtime || (names->store->named.keys.len && count <= LAUNCHER_FRAMES);

	for (size_t i = 0; i < count; i++) {
		uint64_t address = location_at(names, locations[i])->address;
		size_t depth = module->file ? module_names(module, address, frames) : 0;

		named += depth > 0;
		origin.language = language_at(module, address);
		if (depth)
			add_frames(names, locations[i], origin, frames, depth);
		else
			add_nameless(names, locations[i], origin,
				     module->file ? function_start(module->file, address)
						  : address);
	}
	if (module_dwarf_is_packed(module) && names->packed_notes++ < MAX_NOTES_OF_A_KIND)
		profile_note(names->profile,
			     "%s has no lines: its debug sections are compressed with zstd, which "
			     "takes elfutils 0.189. objcopy --compress-debug-sections=zlib "
			     "converts them.",
			     path);
	if (!named && path[0] == '/')
		*vec_push(&names->nameless_files) =
			(struct nameless_file){ profile_text(names->profile, path), module->file,
						count };
}

static void note_nameless_file(struct profile *profile, const struct nameless_file *file)
{
	AUTO_FREE char *lacking =
		file->was_read ? NULL : privileges_lacking(CAPABILITIES_FOR_FILES);

	if (lacking)
		profile_note(profile,
			     "%s could not be opened, so its frames are raw addresses. It may take "
			     "%s.",
			     file->path, lacking);
	else
		profile_note(profile, "%s %s, so its frames are raw addresses.", file->path,
			     file->was_read ? "is stripped or damaged, and no debug file was found"
					    : "could not be read as an ELF file");
}

COMPARISON(most_addresses_first, struct nameless_file,
	   DESCENDING(a->addresses, b->addresses) ?: strcmp(a->path, b->path))

static void note_nameless_files(struct stack_names *names)
{
	/* A command is a fork of perfbpf until it starts, and nobody misses those names. */
	AUTO_FREE char *own_path = realpath("/proc/self/exe", NULL);

	vec_keep(file, &names->nameless_files, !own_path || !text_is(file->path, own_path));
	vec_sort(&names->nameless_files, most_addresses_first);
	for (size_t i = 0; i < names->nameless_files.len && i < MAX_NOTES_OF_A_KIND; i++)
		note_nameless_file(names->profile, &names->nameless_files.items[i]);
	vec_free(&names->nameless_files);
}

static void name_from_perf_map(struct stack_names *names, struct jit *jit,
			       struct address_name *found, size_t count)
{
	bool advise = !jit->has_reader && names->jit_notes++ < MAX_NOTES_OF_A_KIND;

	if (jit_resolve(jit, found, count) || !advise)
		return;

	uint64_t needed = jit->root_fd < 0 ? CAPABILITY(SYS_PTRACE) : 0;
	AUTO_FREE char *lacking =
		privileges_lacking(jit->map_fd == -EACCES ? CAPABILITY(DAC_READ_SEARCH) : needed);

	if (lacking)
		profile_note(names->profile,
			     "The [jit] frames of pid %d have no names: looking for them needs %s.",
			     jit->pid, lacking);
	else
		jit_advise(jit, names->profile);
}

/* For the kernel or one JIT. */
static void name_from_text(struct stack_names *names, const uint32_t *locations, size_t count)
{
	struct jit *jit = location_at(names, locations[0])->jit;
	const char *module = jit ? JIT_MODULE : "[kernel]";
	const struct origin origin = { module, jit ? LANGUAGE_NATIVE : LANGUAGE_KERNEL,
				       .in_runtime = jit && jit->is_read };
	AUTO_FREE struct address_name *found = xcalloc(count, sizeof(*found));
	AUTO_CLOSE int kallsyms = jit ? -1 : open("/proc/kallsyms", O_RDONLY | O_CLOEXEC);

	for (size_t i = 0; i < count; i++)
		found[i].address = location_at(names, locations[i])->address;
	if (jit)
		name_from_perf_map(names, jit, found, count);
	else if (kallsyms >= 0)
		kernel_symbols_resolve(kallsyms, found, count);
	for (size_t i = 0; i < count; i++) {
		struct source_frame frame = { found[i].function, found[i].file, found[i].line };

		/* A raw kernel address in a shared profile would give away the kernel's layout. */
		if (!frame.function && !jit)
			frame.function = module;
		if (frame.function)
			add_frames(names, locations[i], origin, &frame, 1);
		else
			add_nameless(names, locations[i], origin, found[i].address);
		free(found[i].function);
		free(found[i].file);
	}
}

static void copy_names(struct stack_names *names, const uint32_t *locations, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const struct named_location *named =
			stack_store_named(names->store, location_at(names, locations[i]));
		const struct runtime *runtime = named->image->runtime;
		const struct origin origin = { runtime->reader->name_code
						       ? JIT_MODULE
						       : named->image->module->path,
					       runtime->language, .inlined = named->inlined };

		add_frames(names, locations[i], origin,
			   &(struct source_frame){ named->function, named->file, named->line }, 1);
	}
}

static int compare_owners(const struct location *a, const struct location *b)
{
	return ASCENDING(a->is_named, b->is_named) ?: ASCENDING((uintptr_t)a->module, (uintptr_t)b->module)
		       ?: ASCENDING((uintptr_t)a->jit, (uintptr_t)b->jit);
}

static int by_owner_then_address(const void *left, const void *right, void *names)
{
	const struct location *a = location_at(names, *(const uint32_t *)left);
	const struct location *b = location_at(names, *(const uint32_t *)right);

	return compare_owners(a, b) ?: ASCENDING(a->address, b->address);
}

struct stack_names *stack_names_create(const struct stack_store *store,
				       const run_name_list *run_names, struct profile *profile)
{
	struct stack_names *names = xcalloc(1, sizeof(*names));
	size_t count = store->locations.keys.len;
	AUTO_FREE uint32_t *order = xcalloc(count, sizeof(*order));

	names->store = store;
	names->run_names = run_names;
	names->profile = profile;
	names->runs = xcalloc(count, sizeof(*names->runs));
	names->frames = KEY_TABLE(struct frame_key, NO_INDEX);
	names->paths = KEY_TABLE(struct stack_node, NO_INDEX);
	names->stacks = KEY_TABLE(uint32_t, MAX_STACKS);
	for (size_t i = 0; i < count; i++)
		order[i] = i;
	qsort_r(order, count, sizeof(*order), by_owner_then_address, names);
	for (size_t first = 0, end = 0; first < count; first = end) {
		const struct location *owner = location_at(names, order[first]);

		while (end < count && !compare_owners(owner, location_at(names, order[end])))
			end++;
		if (owner->is_named)
			copy_names(names, order + first, end - first);
		else if (owner->module)
			name_in_module(names, order + first, end - first);
		else
			name_from_text(names, order + first, end - first);
	}
	note_nameless_files(names);
	return names;
}

uint32_t stack_names_past_hooks(const struct stack_names *names, uint32_t node)
{
	for (;;) {
		const struct stack_node *at = key_table_at(&names->store->nodes, node);

		if (at->parent == NO_INDEX)
			return node;

		uint32_t index = names->frame_lists.items[names->runs[at->location].first];
		const struct frame *frame = &names->profile->frames.items[index];

		if (!module_is_kernel(frame->module) ||
		    !(strstr(frame->function, "bpf_") || strstr(frame->function, "__traceiter_")))
			return node;
		node = at->parent;
	}
}

uint32_t stack_names_caller(const struct stack_names *names, uint32_t node)
{
	const struct stack_node *at = key_table_at(&names->store->nodes, node);

	return at->parent == NO_INDEX ? node : at->parent;
}

struct stack stack_names_read(const struct stack_names *names, uint32_t node)
{
	const struct stack_node *at = key_table_at(&names->store->nodes, node);
	struct stack stack = { 0 };

	for (; at->parent != NO_INDEX; at = key_table_at(&names->store->nodes, at->parent)) {
		const struct frame_run *run = &names->runs[at->location];

		for (uint32_t i = 0; i < run->count; i++)
			*vec_push(&stack.frames) = names->frame_lists.items[run->first + i];
	}
	stack.end = ends[at->location];
	return stack;
}

uint32_t stack_names_index(struct stack_names *names, uint32_t node)
{
	struct stack stack = stack_names_read(names, node);
	uint32_t path = key_table_add(&names->paths, &(struct stack_node){ NO_INDEX, stack.end });

	for (size_t i = stack.frames.len; i--;)
		path = key_table_add(&names->paths,
				     &(struct stack_node){ path, stack.frames.items[i] });
	if (names->stack_entries >= MAX_STACK_ENTRIES)
		names->stacks.limit = 0;

	uint32_t index = key_table_add(&names->stacks, &path);

	if (index != names->profile->stacks.len) {
		vec_free(&stack.frames);
		return index;
	}
	names->stack_entries += stack.frames.len;
	*vec_push(&names->profile->stacks) = stack;
	return index;
}

void stack_names_free(struct stack_names *names)
{
	key_table_free(&names->frames);
	key_table_free(&names->paths);
	key_table_free(&names->stacks);
	vec_free(&names->frame_lists);
	free(names->runs);
	free(names);
}
