#include "binary/symbolize/demangle.h"

#include <ctype.h>
#include <setjmp.h>
#include <string.h>

/* Keeps out libiberty.h, which declares an xcalloc() and a basename() of its own. */
#define LIBIBERTY_H
#include <libiberty/ansidecl.h>
#include <libiberty/demangle.h>

#include "util/alloc.h"
#include "util/prefix.h"

#define SYMBOL_LIMIT_BYTES 4096
#define CRATE_HASH_DIGITS 11
#define BINDER_LIMIT_DIGITS 2

typedef int demangler(const char *symbol, int options, demangle_callbackref emit, void *context);

struct name_buffer {
	char text[NAME_LIMIT_BYTES + 1];
	size_t length;
	jmp_buf full;
};

/* What compilers add to a part or a copy of a function. A number may follow. */
static const char *const copy_suffixes[] = {
	".cold", ".part", ".isra", ".constprop", ".lto_priv", ".localalias", ".llvm", ".__uniq",
};

bool is_mangled(const char *symbol)
{
	return symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R');
}

static bool is_copy_suffix(const char *text)
{
	for (size_t i = 0; i < ARRAY_LEN(copy_suffixes); i++) {
		const char *rest = after_prefix(text, copy_suffixes[i]);

		if (rest && strchr(".@", *rest))
			return true;
	}
	return false;
}

size_t symbol_stem_length(const char *symbol)
{
	size_t length = symbol[0] ? 1 : 0;

	while (length < SYMBOL_LIMIT_BYTES && symbol[length] && symbol[length] != '@' &&
	       !(symbol[length] == '.' && is_copy_suffix(symbol + length)))
		length++;
	return length;
}

/* Back-references let a short symbol print without end. Only a jump stops the demangler. */
static void append(const char *text, size_t length, void *context)
{
	struct name_buffer *name = context;
	size_t room = NAME_LIMIT_BYTES - name->length, taken = length < room ? length : room;

	if (taken) /* an empty Rust identifier comes as NULL */
		memcpy(name->text + name->length, text, taken);
	name->length += taken;
	if (taken < length)
		longjmp(name->full, 1);
}

static char *run(demangler *method, const char *symbol)
{
	AUTO_FREE struct name_buffer *name = xcalloc(1, sizeof(*name));

	if (setjmp(name->full))
		return xasprintf("%s...", name->text);
	return method(symbol, DMGL_NO_OPTS, append, name) && name->length ? xstrdup(name->text)
									  : NULL;
}

static bool starts_long_number(const char *text)
{
	size_t digits = 0;

	while (isalnum((unsigned char)text[digits]))
		digits++;
	return digits > BINDER_LIMIT_DIGITS && text[digits] == '_';
}

static bool follows_crate_tag(const char *symbol, size_t at)
{
	size_t reach = CRATE_HASH_DIGITS + strlen("Cs"), from = at > reach ? at - reach : 0;

	return memmem(symbol + from, at - from, "Cs", strlen("Cs"));
}

/*
 * In Rust's v0 scheme, FG or DG and a number declare that many lifetimes. libiberty counts through
 * them even where it prints nothing, so a huge number would hang it. The same letters occur by
 * chance in a crate's hash, which is never shown and so can be changed.
 */
static char *demangle_rust(const char *symbol)
{
	AUTO_FREE char *copy = xstrdup(symbol);

	for (size_t i = 2; copy[1] == 'R' && copy[i]; i++) {
		if (copy[i] != 'G' || !strchr("FD", copy[i - 1]) ||
		    !starts_long_number(copy + i + 1))
			continue;
		if (!follows_crate_tag(copy, i))
			return NULL;
		copy[i] = '0';
	}
	return run(rust_demangle_callback, copy);
}

char *demangle(const char *symbol)
{
	AUTO_FREE char *stem = must(strndup(symbol, symbol_stem_length(symbol)));
	char *name = NULL;

	/* Rust's legacy symbols are valid C++ symbols too, so Rust is tried first. */
	if (is_mangled(stem))
		name = demangle_rust(stem) ?: run(cplus_demangle_v3_callback, stem);
	return name
		       ?: xasprintf("%.*s%s", NAME_LIMIT_BYTES, stem,
				    strlen(stem) > NAME_LIMIT_BYTES ? "..." : "");
}
