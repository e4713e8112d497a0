#include "runtimes/v8/functions.h"

#include <event2/http.h>
#include <string.h>

#include "runtimes/v8/objects.h"
#include "util/bisect.h"
#include "util/prefix.h"

#define MOST_SOURCE_CHARACTERS (16U << 20)
#define MOST_LISTED_NAMES 75 /* a scope with more has a hash table in their place */
#define EARLY_POSITIONS 2    /* words that newer releases put before a scope's locals */

struct function_key {
	uint64_t shared, name, script;
};

struct function {
	const char *name, *file;
	int64_t start;
};

struct script_key {
	uint64_t script, source;
};

struct script {
	VEC(uint32_t) newlines;
	bool has_source;
};

static void free_script(void *script)
{
	vec_free(&((struct script *)script)->newlines);
}

struct cache function_cache(void)
{
	return CACHE(struct function_key, struct function, NULL);
}

struct cache script_cache(void)
{
	return CACHE(struct script_key, struct script, free_script);
}

/* V8 lists a script's lines only once it needs them, so they are counted here. 0 if unknown. */
static int32_t line_at(struct vm *vm, uint64_t address, int64_t position)
{
	struct v8 *v8 = vm->state;
	const struct script_key key = { address, v8_field(vm, address, v8->at.script_source) };
	const struct script *script = cache_find(&v8->scripts, &key);

	if (!script) {
		AUTO_VEC v8_characters source = { 0 };
		struct script read = { .has_source = v8_read_string(
					       vm, key.source, MOST_SOURCE_CHARACTERS, &source) };

		for (size_t i = 0; i < source.len; i++)
			if (source.items[i] == '\n')
				*vec_push(&read.newlines) = i;
		script = cache_add(&v8->scripts, &key, &read, read.newlines.len * sizeof(uint32_t));
	}
	if (!script->has_source || position < 0 || position >= MOST_SOURCE_CHARACTERS)
		return 0;
	return 1 + (int32_t)bisect(i, script->newlines.len, script->newlines.items[i] < position);
}

static uint64_t scope_slot(struct vm *vm, uint64_t scope, uint64_t index)
{
	return v8_field(vm, scope, (1 + index) * sizeof(uint64_t));
}

/* After its locals come its name, a number, and in a function the name that it was assigned to. */
static void read_scope(struct vm *vm, uint64_t scope, struct function *function)
{
	const struct v8_layout *at = v8_layout(vm);
	uint64_t locals = (uint32_t)v8_number(scope_slot(vm, scope, at->scope_local_count));
	uint64_t index = at->scope_first_local + (locals < MOST_LISTED_NAMES ? locals : 1) + locals;
	uint64_t inferred = scope_slot(vm, scope, index + 2);
	bool positions_are_early = at->scope_first_local > at->scope_local_count + EARLY_POSITIONS;

	function->name = v8_text(vm, scope_slot(vm, scope, index));
	if (!function->name || !*function->name)
		function->name = v8_text(vm, inferred);
	function->start =
		v8_number(scope_slot(vm, scope,
				     positions_are_early ? at->scope_local_count + 1
							 : index + 2 + v8_is_object(inferred)));
}

static const char *path_of(struct vm *vm, const char *name)
{
	const char *escaped = name ? after_prefix(name, "file://") : NULL;
	AUTO_FREE char *path = escaped ? must(evhttp_uridecode(escaped, false, NULL)) : NULL;

	return path ? vm_text(vm, "%s", path) : name;
}

static struct function read_function(struct vm *vm, const struct function_key *key)
{
	const struct v8_layout *at = v8_layout(vm);
	struct function function = { .start = NO_POSITION };
	bool has_script = v8_type(vm, key->script) == at->script_type;

	if (v8_type(vm, key->name) == at->scope_type)
		read_scope(vm, key->name, &function);
	else
		function.name = v8_text(vm, key->name);
	if (has_script)
		function.file =
			path_of(vm, v8_text(vm, v8_field(vm, key->script, at->script_name)));
	if (function.name && *function.name)
		return function;
	/* With its place, or all callbacks would count as one function. */
	function.name = function.file ? vm_text(vm, "(anonymous %s:%d)", basename(function.file),
						line_at(vm, key->script, function.start))
				      : vm_text(vm, "(anonymous)");
	return function;
}

struct vm_name function_name(struct vm *vm, uint64_t shared, int64_t position)
{
	struct v8 *v8 = vm->state;
	const struct function_key key = { shared, v8_field(vm, shared, v8->at.shared_name),
					  v8_field(vm, shared, v8->at.shared_script) };
	const struct function *function = cache_find(&v8->functions, &key);

	if (!function && v8_type(vm, shared) != v8->at.shared_type)
		return (struct vm_name){ 0 };
	if (!function) {
		struct function read = read_function(vm, &key);

		function = cache_add(&v8->functions, &key, &read, 0);
	}
	return (struct vm_name){ function->name, function->file,
				 function->file ? line_at(vm, key.script,
							  position < 0 ? function->start : position)
						: 0,
				 false };
}
