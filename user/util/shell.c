#include "util/shell.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "util/alloc.h"
#include "util/escape.h"

char *shell_path(const char *path)
{
	AUTO_FREE char *shown = escaped_clip(path, SIZE_MAX);
	char *quoted = NULL;
	size_t size;
	FILE *out = must(open_memstream(&quoted, &size));
	bool plain = true;

	for (const char *c = shown; *c; c++)
		plain &= isalnum((unsigned char)*c) || strchr("/._-+", *c);
	fprintf(out, "%s%s", plain ? "" : "'", *shown == '-' ? "./" : "");
	for (const char *c = shown; *c; c++) {
		if (*c == '\'')
			fputs("'\\'", out);
		fputc(*c, out);
	}
	fputs(plain ? "" : "'", out);
	fclose(out);
	return must(quoted);
}
