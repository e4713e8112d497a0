#include "runtimes/hotspot/structs.h"

#include <stddef.h>
#include <string.h>

#include "runtimes/runtime.h"

#define MOST_ENTRIES 4096
#define NAME_BYTES 128

#define AS_ROW(member, required, ...)                                                              \
	{ offsetof(struct hotspot_layout, member), required, NAMES(__VA_ARGS__) },

static const struct {
	size_t offset;
	bool required;
	const char *const *names;
} members[] = { HOTSPOT_MEMBERS(AS_ROW) };

static uint64_t *member_at(struct hotspot_layout *layout, size_t row)
{
	return (uint64_t *)((char *)layout + members[row].offset);
}

/* NULL unless it is wanted. Without a field it is the type's size. */
static uint64_t *wanted(struct hotspot_layout *layout, const char *type, const char *field)
{
	char name[2 * NAME_BYTES + sizeof("::")];

	snprintf(name, sizeof(name), "%s%s%s", type, *field ? "::" : "", field);
	for (size_t row = 0; row < ARRAY_LEN(members); row++)
		for (const char *const *each = members[row].names; *each; each++)
			if (**each == *name && !strcmp(*each, name))
				return member_at(layout, row);
	return NULL;
}

static uint64_t exported(struct vm *vm, const char *name)
{
	return memory_word(&vm->memory, vm_address(vm, name));
}

static bool read_name(struct vm *vm, uint64_t pointer, char *name)
{
	return memory_string(&vm->memory, memory_word(&vm->memory, pointer), name, NAME_BYTES);
}

static void read_fields(struct vm *vm, struct hotspot_layout *layout)
{
	uint64_t entry = exported(vm, "gHotSpotVMStructs");
	uint64_t stride = exported(vm, "gHotSpotVMStructEntryArrayStride");
	uint64_t type_at = exported(vm, "gHotSpotVMStructEntryTypeNameOffset");
	uint64_t field_at = exported(vm, "gHotSpotVMStructEntryFieldNameOffset");
	uint64_t static_at = exported(vm, "gHotSpotVMStructEntryIsStaticOffset");
	uint64_t offset_at = exported(vm, "gHotSpotVMStructEntryOffsetOffset");
	uint64_t address_at = exported(vm, "gHotSpotVMStructEntryAddressOffset");
	char type[NAME_BYTES], field[NAME_BYTES];

	for (int i = 0; i < MOST_ENTRIES && read_name(vm, entry + type_at, type) &&
			read_name(vm, entry + field_at, field);
	     i++, entry += stride) {
		uint64_t *member = wanted(layout, type, field);

		if (member)
			*member = memory_word(&vm->memory,
					      entry + (memory_u32(&vm->memory, entry + static_at)
							       ? address_at
							       : offset_at));
	}
}

static void read_sizes(struct vm *vm, struct hotspot_layout *layout)
{
	uint64_t entry = exported(vm, "gHotSpotVMTypes");
	uint64_t stride = exported(vm, "gHotSpotVMTypeEntryArrayStride");
	uint64_t type_at = exported(vm, "gHotSpotVMTypeEntryTypeNameOffset");
	uint64_t size_at = exported(vm, "gHotSpotVMTypeEntrySizeOffset");
	char type[NAME_BYTES];

	for (int i = 0; i < MOST_ENTRIES && read_name(vm, entry + type_at, type);
	     i++, entry += stride) {
		uint64_t *member = wanted(layout, type, "");

		if (member)
			*member = memory_word(&vm->memory, entry + size_at);
	}
}

enum vm_status hotspot_read_layout(struct vm *vm, struct hotspot_layout *layout)
{
	memset(layout, UINT8_MAX, sizeof(*layout));
	read_fields(vm, layout);
	read_sizes(vm, layout);
	/* Some of the table is filled by the library's constructors, which set this too. */
	if (layout->major == ABSENT || !memory_u32(&vm->memory, layout->major))
		return VM_STARTING;
	snprintf(vm->version, VERSION_BYTES, "%u.%u.%u", memory_u32(&vm->memory, layout->major),
		 memory_u32(&vm->memory, layout->minor), memory_u32(&vm->memory, layout->security));
	for (size_t row = 0; row < ARRAY_LEN(members); row++)
		if (members[row].required && *member_at(layout, row) == ABSENT)
			return VM_UNSUPPORTED;
	return VM_READY;
}
