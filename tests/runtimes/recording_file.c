/* A recording is gzipped JSON, in which each row is a list. Blocks are lists of words. */
#include <err.h>
#include <jansson.h>
#include <string.h>
#include <zlib.h>

#include "runtimes/runtimes.h"
#include "tests/runtimes/recording.h"

#define REGISTERS 17
#define BLOCK_WORDS (BLOCK_BYTES / sizeof(uint64_t))
#define FORMAT "{s:s, s:s, s:[I,I,I], s:o, s:o, s:o, s:o, s:o}"

#define rows_for_each(row, rows)                                                                   \
	for (size_t row##_at = 0; ((row) = json_array_get(rows, row##_at)); row##_at++)

static json_t *with_words(json_t *row, const void *words, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		json_int_t word;

		memcpy(&word, (const uint64_t *)words + i, sizeof(word));
		json_array_append_new(row, json_integer(word));
	}
	return row;
}

static uint64_t word_at(const json_t *row, size_t index)
{
	return (uint64_t)json_integer_value(json_array_get(row, index));
}

static const char *text_at(const json_t *row, size_t index)
{
	return json_string_value(json_array_get(row, index)) ?: "";
}

static json_t *thread_json(const struct recorded_thread *thread)
{
	json_t *natives = json_array();

	vec_for_each(frame, &thread->natives)
		json_array_append_new(
			natives, with_words(json_pack("[I,i]", frame->known, frame->interrupted),
					    frame->registers, REGISTERS));
	return json_pack("[I,I,i,o]", thread->thread_pointer, thread->stack_bytes, thread->whole,
			 natives);
}

static int write_text(const char *text, size_t size, void *file)
{
	return gzfwrite(text, 1, size, file) == size ? 0 : -1;
}

void recording_save(const struct recording *recording, const char *path)
{
	const struct vm_image *image = recording->image;
	json_t *symbols = json_array(), *code = json_array(), *threads = json_array();
	json_t *labels = json_array(), *blocks = json_array();

	vec_for_each(symbol, &image->symbols)
		json_array_append_new(
			symbols, json_pack("[s,I,I]", symbol->name, symbol->address, symbol->size));
	vec_for_each(range, &recording->code.ranges)
		json_array_append_new(code, json_pack("[I,I,I,s]", range->start, range->end,
						      range->file_offset,
						      range->module ? range->module->path : ""));
	vec_for_each(thread, &recording->threads)
		json_array_append_new(threads, thread_json(thread));
	vec_for_each(label, &recording->labels)
		json_array_append_new(labels, json_pack("[I,s]", label->address, label->text));
	for (size_t i = 0; i < recording->blocks.len; i++)
		json_array_append_new(
			blocks, with_words(with_words(json_array(),
						      key_table_at(&recording->addresses, i), 1),
					   &recording->blocks.items[i], BLOCK_WORDS));

	json_auto_t *all = json_pack(FORMAT, "runtime", image->runtime->name, "version",
				     image->version, "data", recording->bias, image->data_start,
				     image->data_end, "symbols", symbols, "code", code, "threads",
				     threads, "labels", labels, "blocks", blocks);
	gzFile file = gzopen(path, "w9");

	if (!file || json_dump_callback(all, write_text, file, JSON_COMPACT) || gzclose(file))
		errx(1, "cannot write %s", path);
}

static size_t read_text(void *text, size_t size, void *file)
{
	return gzfread(text, 1, size, file);
}

static void load_thread(struct recorded_thread *thread, const json_t *row)
{
	const json_t *native;

	*thread = (struct recorded_thread){ word_at(row, 0), word_at(row, 1),
					    .whole = word_at(row, 2) };
	rows_for_each(native, json_array_get(row, 3)) {
		struct frame_state *frame = vec_push(&thread->natives);

		*frame = (struct frame_state){ .machine = machine_find(EM_X86_64),
					       .known = word_at(native, 0),
					       .interrupted = word_at(native, 1) };
		for (size_t i = 0; i < REGISTERS; i++)
			frame->registers[i] = word_at(native, 2 + i);
	}
}

static void load_block(struct recording *recording, const json_t *row)
{
	uint64_t address = word_at(row, 0), words[BLOCK_WORDS];

	for (size_t i = 0; i < BLOCK_WORDS; i++)
		words[i] = word_at(row, 1 + i);
	key_table_add(&recording->addresses, &address);
	memcpy(vec_push(&recording->blocks), words, sizeof(words));
}

static const struct runtime *runtime_named(const char *name)
{
	runtimes_for_each(runtime)
		if (!strcmp(runtime->name, name))
			return runtime;
	errx(1, "no runtime %s", name);
}

static struct module *module_named(const struct recording *recording, const char *name)
{
	if (!*name)
		return NULL;
	return strcmp(name, recording->other->path) ? recording->image->module : recording->other;
}

void recording_load(struct recording *recording, const char *path)
{
	gzFile file = gzopen(path, "r");
	json_auto_t *all = file ? json_load_callback(read_text, file, 0, NULL) : NULL;
	json_t *symbols, *code, *threads, *labels, *blocks, *row;
	json_int_t bias, data_start, data_end;
	const char *name, *version;

	if (json_unpack(all, FORMAT, "runtime", &name, "version", &version, "data", &bias,
			&data_start, &data_end, "symbols", &symbols, "code", &code, "threads",
			&threads, "labels", &labels, "blocks", &blocks))
		errx(1, "%s is no recording", path);
	gzclose(file);
	recording_init(recording, runtime_named(name));

	struct vm_image *image = recording->image;

	recording->bias = (uint64_t)bias;
	image->data_start = (uint64_t)data_start;
	image->data_end = (uint64_t)data_end;
	snprintf(image->version, VERSION_BYTES, "%s", version);
	rows_for_each(row, symbols)
		image_add_symbol(image, text_at(row, 0), word_at(row, 1), word_at(row, 2));
	rows_for_each(row, code)
		*vec_push(&recording->code.ranges) =
			(struct code_range){ word_at(row, 0), word_at(row, 1), word_at(row, 2),
					     module_named(recording, text_at(row, 3)) };
	rows_for_each(row, threads)
		load_thread(vec_push(&recording->threads), row);
	rows_for_each(row, labels)
		*vec_push(&recording->labels) =
			(struct label){ word_at(row, 0), xstrdup(text_at(row, 1)) };
	rows_for_each(row, blocks)
		load_block(recording, row);
}
