#include "util/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "util/alloc.h"
#include "util/descriptors.h"

#define FEW_DESCRIPTORS 3

/*
 * Descriptors can run out in any call, and the caller's advice is then beside the point. Some
 * callers only see that a search found nothing, so the advice is added to theirs.
 */
static void advise_on_descriptors(struct error *err)
{
	const char *blame = descriptors_blamed_in(err->text);
	size_t kept = blame ? (size_t)(strchrnul(blame, '.') - err->text) : strlen(err->text);

	if (!blame && !descriptors_fewer_than(FEW_DESCRIPTORS))
		return;

	AUTO_FREE char *advice = descriptors_advice();

	if (blame || !strstr(err->text, advice))
		snprintf(err->text + kept, sizeof(err->text) - kept, "%s %s",
			 blame ? "." : " Descriptors have all but run out:", advice);
}

int fail(struct error *err, enum error_kind kind, const char *format, ...)
{
	int cause = errno;
	va_list args;

	err->kind = kind;
	va_start(args, format);
	vsnprintf(err->text, sizeof(err->text), format, args);
	va_end(args);
	advise_on_descriptors(err);
	errno = cause;
	return -1;
}
