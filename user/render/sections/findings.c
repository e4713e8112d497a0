#include "render/sections/sections.h"

#include <ctype.h>
#include <string.h>

#include "profile/stacks.h"
#include "util/alloc.h"

#define SUMMARY_FINDINGS 2

static void capitalize_acronym(char *word)
{
	static const char *const acronyms[] = { "cpu", "gc", "gil", "io", "ipc" };
	size_t length = strcspn(word, " ");

	for (size_t i = 0; i < ARRAY_LEN(acronyms); i++)
		if (length == strlen(acronyms[i]) && !strncmp(word, acronyms[i], length))
			for (size_t at = 0; at < length; at++)
				word[at] = (char)toupper((unsigned char)word[at]);
}

char *finding_headline(const struct finding *finding)
{
	struct figure title = figure_name(finding->id);
	bool placed = *text_or_empty(finding->function);

	for (char *c = title.text; (c = strchr(c, '_'));)
		*c = ' ';
	for (char *c = title.text; *c; c++)
		if (c == title.text || c[-1] == ' ')
			capitalize_acronym(c);
	if (text_is(finding->id, "n_plus_one"))
		title = (struct figure){ "N+1 calls" };
	title.text[0] = (char)toupper((unsigned char)title.text[0]);
	return xasprintf("%s%s%s", title.text, placed ? " in " : "",
			 placed ? figure_function(finding->function).text : "");
}

void section_findings(const struct page *page)
{
	size_t count = page->profile->findings.len;

	for (size_t i = 0; i < count && i < SUMMARY_FINDINGS; i++) {
		const struct finding *finding = &page->profile->findings.items[i];
		AUTO_FREE char *title = finding_headline(finding);
		struct figure more = { "" };

		if (i + 1 == SUMMARY_FINDINGS && count > SUMMARY_FINDINGS)
			more = figure_format("; %zu more", count - SUMMARY_FINDINGS);
		page_styled(page, i ? "" : "Findings", STYLE_WARNING, 1, "%s%s%s", title,
			    figure_place(finding->file, finding->line).text, more.text);
	}
}
