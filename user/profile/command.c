#include "profile/command.h"

#include <string.h>
#include <sys/param.h>

#include "profile/stacks.h"
#include "util/escape.h"
#include "util/prefix.h"
#include "util/vec.h"

#define GAP " ..."
#define LEAST_COLUMNS 8

typedef VEC(const char *) word_list;

/* What a compiler's command line names besides its source. */
static const char *const by_products[] = { "*.[oda]", "*.so", "*.so.*", "*.res", "*.h", NULL };
static const char *const elsewhere[] = { "/tmp/cc*", "/usr/*", "/lib*", "/dev/*", NULL };

static bool is_own_operand(const char *word)
{
	return *word != '-' && !strpbrk(word, "=*'\"") && !text_matches(word, elsewhere);
}

static bool is_source(const char *word)
{
	const char *name = path_tail(word), *dot = strrchr(name, '.');

	return is_own_operand(word) && dot && dot > name && dot[1] >= 'A' &&
	       !text_matches(word, by_products);
}

/* The index of its first source file, or else of its output; 0 if it has neither. */
static size_t subject_of(const word_list *words)
{
	size_t output = 0;

	/* A quoted script reads best from its start. */
	for (size_t i = 1; i < words->len && *words->items[i] != '\''; i++) {
		if (is_source(words->items[i]))
			return i;
		if (!strcmp(words->items[i - 1], "-o") && is_own_operand(words->items[i]))
			output = output ?: i;
	}
	return output;
}

/* The first `head` words, and the subject if it comes later. */
static char *join(const word_list *words, size_t head, size_t subject)
{
	char *text = NULL;
	size_t size;
	FILE *out = must(open_memstream(&text, &size));
	bool in_gap = false;

	for (size_t i = 0; i < words->len; i++) {
		bool shown = (i < head || i == subject) && strcmp(words->items[i], "...") != 0;

		if (shown)
			fprintf(out, "%s%s", i ? " " : "", words->items[i]);
		else if (!in_gap)
			fputs(GAP, out);
		in_gap = !shown;
	}
	fclose(out);
	return must(text);
}

static bool fits(const word_list *words, size_t head, size_t subject, size_t columns)
{
	AUTO_FREE char *text = join(words, head, subject);

	return escaped_width(text) <= columns;
}

static char *cut(const char *command, size_t columns, bool with_options)
{
	AUTO_FREE char *copy = xstrdup(command);
	AUTO_VEC word_list words = { 0 };
	size_t head = 1;

	for (char *rest = copy, *word; (word = strsep(&rest, " "));)
		if (*word)
			*vec_push(&words) = word;
	if (!words.len)
		return xstrdup("");
	words.items[0] = path_tail(words.items[0]);

	size_t subject = subject_of(&words);

	if (!subject || fits(&words, words.len, 0, columns)) {
		AUTO_FREE char *whole = join(&words, words.len, 0);

		return escaped_clip(whole, columns);
	}
	if (!fits(&words, head, subject, columns))
		words.items[subject] = path_tail(words.items[subject]);
	while (head < MIN(words.len, columns) && (with_options || *words.items[head] != '-') &&
	       fits(&words, head + 1, subject, columns))
		head++;

	AUTO_FREE char *text = join(&words, head, subject);

	return escaped_clip(text, columns);
}

char *command_shorten(const char *command, size_t columns)
{
	return escaped_width(command) <= columns ? xstrdup(command)
						 : cut(command, MAX(columns, LEAST_COLUMNS), true);
}

char *command_label(const char *command, size_t columns)
{
	return cut(command ?: "", MAX(columns, LEAST_COLUMNS), false);
}
