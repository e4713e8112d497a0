#include "cli/sources.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "analyze/derive/relocate.h"
#include "binary/source/line_markers.h"
#include "profile/stacks.h"
#include "util/alloc.h"
#include "util/key_table.h"

#define MAX_FILES 100000
#define MAX_QUOTE_BYTES 1000

struct mapper {
	const struct source_options *options;
	struct source_reader reader;
	struct key_table files;	       /* by address: equal texts of a profile share one */
	VEC(line_marker_list) markers; /* of each of those */
};

static int check_original(const char *path, struct error *err)
{
	struct source_text text = { 0 };
	int result = source_read(&(struct source_reader){ 0 }, path, &text);

	source_text_free(&text);
	if (result == 0)
		return 0;
	return fail(err, ERROR_USAGE,
		    "cannot read %s: %s. --original takes the file, of up to %d MB, that the code "
		    "was generated from.",
		    path, result == -ENOEXEC ? "not a regular file" : strerror(-result),
		    MAX_SOURCE_MB);
}

int sources_check(const struct source_options *options, struct error *err)
{
	struct stat status;

	if (options->folder && (stat(options->folder, &status) || !S_ISDIR(status.st_mode)))
		return fail(err, ERROR_USAGE,
			    "%s is not a folder. --source-dir takes the top of the source tree.",
			    options->folder);
	if (!options->marker != !options->original)
		return fail(err, ERROR_USAGE,
			    "--line-marker and --original need each other: for comments such as "
			    "// CLR:42, give --line-marker CLR --original FILE.");
	if (options->marker && !line_marker_prefix_is_valid(options->marker))
		return fail(
			err, ERROR_USAGE,
			"'%.80s' is not a marker's prefix. For comments such as // CLR:42, give "
			"--line-marker CLR.",
			options->marker);
	return options->original ? check_original(options->original, err) : 0;
}

static line_marker_list markers_in(struct mapper *mapper, const char *file)
{
	struct source_text text = { 0 };
	line_marker_list markers = { 0 };

	if (strcmp(file, mapper->options->original) != 0 &&
	    source_find(&mapper->reader, file, &text) == 0)
		markers = line_markers_of(&text, mapper->options->marker);
	source_text_free(&text);
	return markers;
}

static int64_t original_line(void *context, const char *file, int64_t line)
{
	struct mapper *mapper = context;
	uint32_t index = key_table_add(&mapper->files, &file);

	if (index == NO_INDEX)
		return 0;
	if (index == mapper->markers.len)
		*vec_push(&mapper->markers) = markers_in(mapper, file);
	return line_markers_original(&mapper->markers.items[index], line);
}

int sources_map(struct profile *profile, const struct source_options *options, struct error *err)
{
	struct mapper mapper = { .options = options,
				 .reader.folder = options->folder,
				 .files = KEY_TABLE(const char *, MAX_FILES) };
	size_t moved;

	if (!options->marker)
		return 0;
	moved = relocate_places(profile,
				&(struct relocation){ options->original, original_line, &mapper });
	vec_for_each(markers, &mapper.markers)
		vec_free(markers);
	vec_free(&mapper.markers);
	key_table_free(&mapper.files);
	if (moved)
		return 0;
	return fail(err, ERROR_USAGE,
		    "no line of the profile has a comment such as // %.*s:42 at or above it. Check "
		    "the prefix, build with -g, and give --source-dir if the generated files have "
		    "moved.",
		    (int)strcspn(options->marker, ":"), options->marker);
}

/* Without its indentation, and with spaces for tabs. */
static const char *tidied(struct profile *profile, const char *line)
{
	AUTO_FREE char *text = must(strndup(line + strspn(line, " \t"), MAX_QUOTE_BYTES));

	for (char *c = text; (c = strchr(c, '\t'));)
		*c = ' ';
	return profile_text(profile, text);
}

void sources_quote(struct profile *profile, const struct source_options *options,
		   struct diagnosis *diagnosis)
{
	struct source_reader reader = { .folder = options->folder };

	vec_for_each(finding, &profile->findings) {
		struct quote *quote = vec_push(&diagnosis->quotes);
		const char *file = text_or_empty(finding->file), *line;
		struct source_text text = { 0 };

		if (options->original && file == profile_text(profile, options->original))
			source_read(&reader, options->original, &text);
		else if (finding->line > 0)
			source_find(&reader, file, &text);
		line = source_text_line(&text, finding->line);
		if (line)
			*quote = (struct quote){
				.text = tidied(profile, line),
				.path = profile_text(profile, text.path),
				.newer = text.modified_unix_s > profile->window.start_unix_s,
			};
		source_text_free(&text);
	}
}
