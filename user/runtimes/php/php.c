/* PHP. bpf/vm/php.h lists its frames. */
#include "bpf/vm/php.h"

#include <string.h>

#include "runtimes/runtime.h"
#include "runtimes/vm/cache.h"
#include "util/prefix.h"

#define HASH_SEED 5381
#define HASH_FACTOR 33
#define MOST_NAME_BYTES 4096

static const struct release {
	const char *version;
	struct php_layout at;
} releases[] = {
#include "runtimes/php/releases.h"
};

struct function_key {
	uint64_t names[3], check;
};

struct php {
	struct cache functions;
};

static bool read_image(struct vm_image *image)
{
	if (!image_add_exports(image,
			       (const char *const[]){ "execute_ex", "executor_globals", NULL }))
		return false;
	image_find_version(image, "X-Powered-By: PHP/");
	return true;
}

static enum vm_status attach(struct vm *vm)
{
	const struct vm_symbol *loop = image_symbol(vm->image, "execute_ex");
	const struct release *release =
		array_find(each, releases, vm_is_release(vm, each->version));
	struct php *php = vm->state;

	vm->config.root = vm_address(vm, "executor_globals");
	if (!vm->config.root)
		vm->why_not = "it is a thread-safe build, which perfbpf cannot read";
	if (!release || !loop || !vm->config.root)
		return VM_UNSUPPORTED;
	if (!memory_get(&vm->memory, vm->config.root, &(uint8_t){ 0 }, 1))
		return VM_STARTING;
	vm->config.php = release->at;
	vm->config.walker = WALKER_PHP;
	vm->interpreter_start = vm->bias + loop->address;
	vm->interpreter_bytes = loop->size;
	php->functions = CACHE(struct function_key, struct vm_name, NULL);
	return VM_READY;
}

static void detach(struct vm *vm)
{
	cache_free(&((struct php *)vm->state)->functions);
}

/*
 * NULL unless its bytes still have its hash. Whether a byte counts as signed depends on how PHP was
 * built. A string that has never been a key has no hash, and must at least end where it says.
 */
static char *read_text(struct vm *vm, uint64_t text, uint32_t *hash)
{
	const struct php_layout *at = &vm->config.php;
	uint64_t length = memory_word(&vm->memory, text + at->text_length);
	uint32_t of_signed = HASH_SEED, of_unsigned = HASH_SEED;

	*hash = memory_u32(&vm->memory, text + at->text_hash);
	if (!text)
		return xstrdup("");

	char *bytes =
		length && length < MOST_NAME_BYTES
			? memory_copy(&vm->memory, text + at->text_data, length + 1, length + 1)
			: NULL;

	for (uint64_t i = 0; bytes && i < length; i++) {
		of_signed = of_signed * HASH_FACTOR + (uint32_t)(int8_t)bytes[i];
		of_unsigned = of_unsigned * HASH_FACTOR + (uint8_t)bytes[i];
	}
	if (bytes && !bytes[length] && (!*hash || *hash == of_signed || *hash == of_unsigned))
		return bytes;
	free(bytes);
	return NULL;
}

static bool read_function(struct vm *vm, const struct vm_frame *frame, struct vm_name *name)
{
	uint32_t hashes[ARRAY_LEN(frame->words)];
	AUTO_FREE char *function = read_text(vm, frame->words[0], &hashes[0]);
	AUTO_FREE char *class = read_text(vm, frame->words[1], &hashes[1]);
	AUTO_FREE char *file = read_text(vm, frame->words[2], &hashes[2]);
	const struct vm_frame now = { .check = php_check(hashes[0], hashes[1], hashes[2]) };

	if (!function || !class || !file || now.check != frame->check)
		return false;
	/* Since 8.4 a closure's name has its whole path. */
	if (!*function || after_prefix(function, "{closure"))
		name->function = vm_text(vm, "%s", *function ? "{closure}" : "{main}");
	else
		name->function = vm_text(vm, "%s%s%s", class, *class ? "::" : "", function);
	name->file = vm_text(vm, "%s", file);
	return true;
}

static struct vm_name name_frame(struct vm *vm, const struct vm_frame *frame)
{
	struct php *php = vm->state;
	const struct function_key key = { { frame->words[0], frame->words[1], frame->words[2] },
					  frame->check };
	const struct vm_name *known = cache_find(&php->functions, &key);
	struct vm_name name = { 0 };

	if (!frame->words[0] && !frame->words[2])
		return name;
	if (!known && !read_function(vm, frame, &name))
		return vm_unknown(vm);
	name = known ? *known : *(struct vm_name *)cache_add(&php->functions, &key, &name, 0);
	name.line = frame->position <= INT32_MAX ? (int32_t)frame->position : 0;
	return name;
}

static const struct vm_reader reader = {
	.library = "php",
	.read_image = read_image,
	.state_size = sizeof(struct php),
	.attach = attach,
	.detach = detach,
	.name_frame = name_frame,
	.may_compile = true,
};

const struct runtime php_runtime = {
	.name = "PHP",
	.reader = &reader,
	.title = "PHP",
	.versions = "8.1, 8.2, 8.4 and 8.5",
	.language = LANGUAGE_PHP,
	.waits = { .rules = CONSTRUCT_RULES({ "session_start", "", CONSTRUCT_SESSION }),
		   .depth = 1 },
	.allocation_wrappers = NAMES("__zend_malloc", "__zend_calloc", "__zend_realloc"),
};
