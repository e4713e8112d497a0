#include "runtimes/vm/vm.h"

#include <stdarg.h>
#include <string.h>
#include <sys/param.h>
#include <utf8proc.h>

#include "bpf/vm/peek.h"
#include "util/prefix.h"

#define MOST_TEXTS_BYTES (32U << 20)
#define UTF8_BYTES 4

void peek(const struct vm_cursor *cursor, __u64 address, void *to, __u32 size)
{
	memory_get((struct vm_memory *)cursor->memory, address, to, size);
}

uint64_t vm_address(const struct vm *vm, const char *pattern)
{
	const struct vm_symbol *symbol = image_symbol(vm->image, pattern);

	return symbol ? vm->bias + symbol->address : 0;
}

bool vm_is_release(const struct vm *vm, const char *release)
{
	const char *rest = after_prefix(vm->version, release);

	return rest && (!*rest || *rest == '.');
}

const char *vm_text(struct vm *vm, const char *format, ...)
{
	char text[MOST_TEXT_BYTES];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	return texts_add(vm->texts, vm->texts->bytes < MOST_TEXTS_BYTES ? text : UNKNOWN_FUNCTION);
}

const char *vm_wide_text(struct vm *vm, const void *characters, size_t length, size_t width)
{
	char text[MOST_TEXT_BYTES * UTF8_BYTES + 1];
	size_t bytes = 0;

	length = MIN(length, MOST_TEXT_BYTES);
	for (size_t i = 0; i < length; i++) {
		utf8proc_int32_t character = 0;

		memcpy(&character, (const char *)characters + i * width, width);
		bytes += utf8proc_encode_char(character, (utf8proc_uint8_t *)text + bytes);
	}
	text[bytes] = '\0';
	return vm_text(vm, "%s", text);
}

struct vm_name vm_unknown(struct vm *vm)
{
	return (struct vm_name){ .function = vm_text(vm, UNKNOWN_FUNCTION) };
}
