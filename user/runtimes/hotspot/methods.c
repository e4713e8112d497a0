#include "runtimes/hotspot/methods.h"

#include <string.h>
#include <sys/param.h>

#define HAS_LINES 1
#define LONG_STEP 0xff
#define LINE_STEP_BITS 3
#define MOST_METHOD_BYTES (1U << 20)

struct method_key {
	uint64_t constant, pool, shape;
};

struct method {
	const char *function, *file;
	uint8_t *lines;
	size_t line_bytes;
};

static void free_method(void *method)
{
	free(((struct method *)method)->lines);
}

struct cache method_cache(void)
{
	return CACHE(struct method_key, struct method, free_method);
}

static bool read_symbol(struct vm *vm, uint64_t symbol, char *text, size_t capacity)
{
	const struct hotspot_layout *at = layout_of(vm);
	size_t length = memory_u16(&vm->memory, symbol + at->symbol_length);

	length = MIN(length, capacity - 1);
	text[length] = '\0';
	/* Its modified UTF-8 has no NUL. */
	return length && memory_get(&vm->memory, symbol + at->symbol_text, text, length) &&
	       strlen(text) == length;
}

bool pool_name(struct vm *vm, uint64_t pool, uint64_t index, char *text, size_t capacity)
{
	uint64_t symbol = memory_word(&vm->memory,
				      pool + layout_of(vm)->pool_bytes + index * sizeof(uint64_t));

	return index && read_symbol(vm, symbol & ~UINT64_C(1), text, capacity);
}

/* A class that is made at run time has its address, or a count, at the end of its name. */
static void drop_serial(char *class)
{
	char *lambda = strstr(class, "$$Lambda");
	char *address = strstr(class, "+0x") ?: strstr(class, "/0x");

	if (lambda)
		lambda[strlen("$$Lambda")] = '\0';
	else if (address)
		*address = '\0';
}

static bool read_names(struct vm *vm, const struct method_key *key, struct method *method)
{
	const struct hotspot_layout *at = layout_of(vm);
	struct vm_memory *memory = &vm->memory;
	uint64_t holder = memory_word(memory, key->pool + at->pool_class);
	uint64_t pool = memory_word(memory, holder + at->class_pool);
	char class[MOST_TEXT_BYTES], name[MOST_TEXT_BYTES], source[MOST_TEXT_BYTES];

	/* After an agent has redefined the class, a running method still has the old pool. */
	if (!holder || memory_word(memory, pool + at->pool_class) != holder ||
	    !read_symbol(vm, memory_word(memory, holder + at->class_name), class, sizeof(class)) ||
	    !pool_name(vm, key->pool, memory_u16(memory, key->constant + at->constant_name), name,
		       sizeof(name)))
		return false;
	drop_serial(class);

	const char *slash = strrchr(class, '/');

	if (pool_name(vm, pool,
		      memory_u16(memory, at->pool_source == ABSENT ? holder + at->class_source
								   : pool + at->pool_source),
		      source, sizeof(source)))
		method->file =
			vm_text(vm, "%.*s%s", slash ? (int)(slash + 1 - class) : 0, class, source);
	for (char *each = class; (each = strchr(each, '/'));)
		*each = '.';
	method->function = vm_text(vm, "%s.%s", class, name);
	return true;
}

/* They follow the bytecode. Where they end is known only once they have been decoded. */
static void read_lines(struct vm *vm, uint64_t constant, struct method *method)
{
	const struct hotspot_layout *at = layout_of(vm);
	uint64_t start =
		at->constant_bytes + memory_u16(&vm->memory, constant + at->constant_code_bytes);
	uint64_t end = memory_u32(&vm->memory, constant + at->constant_words) * sizeof(uint64_t);

	if (memory_u8(&vm->memory, constant + at->constant_flags) & HAS_LINES)
		method->lines =
			memory_copy(&vm->memory, constant + start, end - start, MOST_METHOD_BYTES);
	method->line_bytes = method->lines ? end - start : 0;
}

static int64_t next_signed(struct number_stream *stream)
{
	uint32_t value = next_number(stream);

	return (int32_t)(value >> 1 ^ -(value & 1));
}

/* The entries are in no order. The one that begins nearest before the index holds. */
static int32_t line_at(const struct vm *vm, const struct method *method, int64_t index)
{
	struct number_stream stream = number_stream(vm, method->lines, method->line_bytes);
	int64_t start = 0, line = 0, best_start = -1, best_line = 0;

	while (stream.at < stream.end && *stream.at) {
		uint8_t step = *stream.at++;

		start += step == LONG_STEP ? next_signed(&stream) : step >> LINE_STEP_BITS;
		line += step == LONG_STEP ? next_signed(&stream)
					  : step & ((1 << LINE_STEP_BITS) - 1);
		if (start <= MAX(index, 0) && start > best_start) {
			best_start = start;
			best_line = line;
		}
	}
	return best_line > 0 && best_line <= INT32_MAX ? (int32_t)best_line : 0;
}

struct vm_name method_name(struct vm *vm, uint64_t address, int64_t index)
{
	const struct hotspot_layout *at = layout_of(vm);
	struct hotspot *hotspot = vm->state;
	struct vm_memory *memory = &vm->memory;
	uint64_t constant = memory_word(memory, address + at->method_constant);
	const struct method_key key = { constant, memory_word(memory, constant + at->constant_pool),
					(uint64_t)memory_u32(memory, constant + at->constant_words)
							<< 32 |
						memory_u16(memory, constant + at->constant_name) };
	const struct method *method = cache_find(&hotspot->methods, &key);
	struct method read = { 0 };

	if (!method) {
		if (!read_names(vm, &key, &read))
			return (struct vm_name){ 0 };
		read_lines(vm, constant, &read);
		method = cache_add(&hotspot->methods, &key, &read, read.line_bytes);
	}
	return (struct vm_name){ method->function, method->file,
				 method->lines ? line_at(vm, method, index) : 0, false };
}

int64_t method_index_of(struct vm *vm, uint64_t method, uint64_t pointer)
{
	const struct hotspot_layout *at = layout_of(vm);
	uint64_t constant = memory_word(&vm->memory, method + at->method_constant);
	uint64_t index = pointer - constant - at->constant_bytes;

	/* A native method has none, and a pointer to where it would begin. */
	return constant && (!index ||
			    index < memory_u16(&vm->memory, constant + at->constant_code_bytes))
		       ? (int64_t)index
		       : NO_BYTECODE;
}
