#include "binary/allocators/names.h"

#include <string.h>

#include "util/alloc.h"
#include "util/prefix.h"

/* The tables hold patterns for symbol_matches(). */

static const char *const prefixes[] = { "", "je_", "_rjem_", "tc_", "mi_" };

struct member {
	const char *name;
	enum heap_call call;
};

/* After any of the prefixes. */
static const struct member family[] = {
	{ "malloc", HEAP_MALLOC },
	{ "valloc", HEAP_MALLOC },
	{ "pvalloc", HEAP_MALLOC },
	{ "mallocx", HEAP_MALLOC },
	{ "calloc", HEAP_CALLOC },
	{ "realloc", HEAP_REALLOC },
	{ "reallocf", HEAP_REALLOC },
	{ "rallocx", HEAP_REALLOC },
	{ "reallocarray", HEAP_REALLOCARRAY },
	{ "memalign", HEAP_MEMALIGN },
	{ "aligned_alloc", HEAP_MEMALIGN },
	{ "posix_memalign", HEAP_POSIX_MEMALIGN },
	{ "free", HEAP_FREE },
	{ "cfree", HEAP_FREE },
	{ "free_sized", HEAP_FREE },
	{ "free_aligned_sized", HEAP_FREE },
	{ "dallocx", HEAP_FREE },
	{ "sdallocx", HEAP_FREE },
};

static const struct member others[] = {
	{ "mi_malloc_small", HEAP_MALLOC },
	{ "mi_malloc_aligned*", HEAP_MALLOC },
	{ "mi_zalloc*", HEAP_MALLOC },
	{ "mi_new", HEAP_MALLOC },
	{ "mi_new_nothrow", HEAP_MALLOC },
	{ "mi_new_aligned*", HEAP_MALLOC },
	{ "mi_new_n", HEAP_CALLOC },
	{ "mi_mallocn", HEAP_CALLOC },
	{ "mi_calloc_aligned*", HEAP_CALLOC },
	{ "mi_realloc_aligned*", HEAP_REALLOC },
	{ "mi_rezalloc*", HEAP_REALLOC },
	{ "mi_new_realloc", HEAP_REALLOC },
	{ "mi_reallocn", HEAP_REALLOCARRAY },
	{ "mi_recalloc*", HEAP_REALLOCARRAY },
	{ "mi_new_reallocn", HEAP_REALLOCARRAY },
	{ "mi_free_size*", HEAP_FREE },
	{ "mi_free_aligned", HEAP_FREE },
	{ "tc_new*", HEAP_MALLOC },
	{ "tc_malloc_skip_new_handler", HEAP_MALLOC },
	{ "tc_delete*", HEAP_FREE },
	{ "mmap", HEAP_MMAP },
	{ "mmap64", HEAP_MMAP },
};

/* After _Znw or _Zna and the size; after _Zdl or _Zda, the block and perhaps its size. */
static const char *const operator_parameters[] = {
	"",
	"RKSt9nothrow_t",
	"St11align_val_t",
	"St11align_val_tRKSt9nothrow_t",
};

static const char *const wrappers[] = {
	/* C libraries, gnulib and libiberty */
	"strdup",
	"strndup",
	"wcsdup",
	"__strdup",
	"__strndup",
	"reallocarray",
	"xmalloc",
	"xcalloc",
	"xrealloc",
	"xreallocarray",
	"xzalloc",
	"xnmalloc",
	"xnrealloc",
	"x2realloc",
	"x2nrealloc",
	"xpalloc",
	"ximalloc",
	"xicalloc",
	"xirealloc",
	"xcharalloc",
	"xstrdup",
	"xstrndup",
	"xmemdup",
	"xmallocz",
	/* Redis and Valkey */
	"zmalloc",
	"zmalloc_usable",
	"zmalloc_no_tcache",
	"zmalloc_with_flags",
	"zcalloc*",
	"zrealloc*",
	"ztrymalloc*",
	"ztrycalloc*",
	"ztryrealloc*",
	"zstrdup",
	"valkey_malloc",
	"valkey_calloc",
	"valkey_realloc",
	/* nginx */
	"ngx_alloc",
	"ngx_calloc",
	"ngx_memalign",
	/* GLib */
	"g_malloc*",
	"g_realloc*",
	"g_try_malloc*",
	"g_try_realloc*",
	"g_strdup",
	"g_strndup",
	"g_memdup*",
	/* OpenSSL */
	"CRYPTO_malloc",
	"CRYPTO_zalloc",
	"CRYPTO_realloc",
	"CRYPTO_clear_realloc",
	"CRYPTO_strdup",
	"CRYPTO_strndup",
	"CRYPTO_memdup",
	/* libuv, SQLite and PostgreSQL's clients */
	"uv__malloc",
	"uv__calloc",
	"uv__realloc",
	"sqlite3_malloc*",
	"sqlite3Malloc",
	"sqlite3MemMalloc",
	"pg_malloc*",
	"pg_realloc",
	"pg_strdup",
	/* C++ and Rust */
	"__cxa_allocate_exception",
	"__rust_alloc",
	"__rust_alloc_zeroed",
	"__rust_realloc",
	"__rdl_alloc*",
	"__rdl_realloc",
	"__rg_alloc*",
	"__rg_realloc",
};

static const char *const mangled_wrappers[] = {
	"_ZN5alloc5alloc15exchange_malloc*",
	"_ZN5alloc5alloc6Global10alloc_impl*",
	"_ZN5alloc5alloc5alloc17h*",
	"_ZN5alloc7raw_vec11finish_grow*",
};

/* The namespaces std and __gnu_cxx, with the abbreviations of some classes, and Rust's crates. */
static const char *const library_prefixes[] = {
	"_ZSt*",    "_ZNSt*",	 "_ZNKSt*",    "_ZNSa*",	 "_ZNSs*",
	"_ZNKSs*",  "_ZNSo*",	 "_ZNSi*",     "_ZNSd*",	 "_ZNOSt*",
	"_ZNRSt*",  "_ZNKRSt*",	 "_ZZNSt*",    "_ZZSt*",	 "_ZN9__gnu_cxx*",
	"_ZN3std*", "_ZN4core*", "_ZN5alloc*", "_ZN9hashbrown*",
};

/* In the name of a method of a trait, and anywhere in Rust's newer mangling. */
static const char *const library_crates[][2] = {
	{ "alloc..", "5alloc" },
	{ "core..", "4core" },
	{ "std..", "3std" },
	{ "hashbrown..", "9hashbrown" },
};

/* As demangled. Most are inlined, and are seen only in debug information. */
static const char *const source_wrappers[] = {
	"operator new*",
	"__libc_malloc",
	"__libc_calloc",
	"__libc_realloc",
	"__libc_memalign",
	"__posix_memalign",
	"__libc_valloc",
	"__libc_pvalloc",
	"__libc_reallocarray",
	"__mmap",
	"__mmap64",
	"alloc::alloc::*",
	"<alloc::alloc::Global as *",
	"alloc::raw_vec::finish_grow*",
};

/* Class templates whose `allocate` only passes the request on. */
static const char *const standard_allocators[] = {
	"std::allocator*",
	"std::__new_allocator*",
	"__gnu_cxx::new_allocator*",
	"std::__1::allocator*",
};

/* The first that a module defines names it: a static program has its C library's marks too. */
static const struct {
	const char *symbol, *name;
} allocator_marks[] = {
	{ "mallctl", "jemalloc" },
	{ "mallocx", "jemalloc" },
	{ "je_malloc", "jemalloc" },
	{ "je_mallocx", "jemalloc" },
	{ "_rjem_malloc", "jemalloc" },
	{ "_rjem_mallocx", "jemalloc" },
	{ "tc_malloc", "tcmalloc" },
	{ "mi_malloc", "mimalloc" },
	{ "mi_malloc_aligned", "mimalloc" },
	{ "gnu_get_libc_version", "glibc" },
	{ "_int_malloc", "glibc" },
	{ "__libc_malloc_impl", "musl" },
	{ "__simple_malloc", "musl" },
	{ "_dlstart", "musl" },
	{ "__dls3", "musl" },
	{ "malloc", "other" },
};

bool symbol_matches(const char *pattern, const char *symbol)
{
	for (; *pattern && *pattern == *symbol; pattern++)
		symbol++;
	return *pattern == '*' || (!*pattern && (!*symbol || *symbol == '@' || *symbol == '.'));
}

/* The first letters are compared in place, since every symbol of a module comes here. */
#define matches_any(patterns, symbol)                                                              \
	array_find(pattern, patterns, **pattern == *(symbol) && symbol_matches(*pattern, symbol))

/* Placement new, and overloads that take an arena, have other parameters. */
static bool is_operator(const char *symbol, enum heap_call *call)
{
	const char *of_new = after_prefix(symbol, "_Znwm") ?: after_prefix(symbol, "_Znam");
	const char *of_delete = after_prefix(symbol, "_ZdlPv") ?: after_prefix(symbol, "_ZdaPv");

	if (!of_new && !of_delete)
		return false;
	*call = of_new ? HEAP_MALLOC : HEAP_FREE;
	symbol = of_new ?: of_delete + (*of_delete == 'm');
	return matches_any(operator_parameters, symbol);
}

static bool is_member(const char *symbol, enum heap_call *call)
{
	const struct member *member = NULL;

	for (size_t i = 0; !member && i < ARRAY_LEN(prefixes); i++) {
		const char *rest = after_prefix(symbol, prefixes[i]);

		member = rest ? array_find(each, family, symbol_matches(each->name, rest)) : NULL;
	}
	member = member ?: array_find(each, others, symbol_matches(each->name, symbol));
	if (member)
		*call = member->call;
	return member;
}

bool heap_call_of(const char *symbol, enum heap_call *call)
{
	/* A part or a specialized copy has other arguments, or is not entered by a call. */
	return (after_prefix(symbol, "_Z") ? is_operator(symbol, call) : is_member(symbol, call)) &&
	       symbol[strcspn(symbol, ".@")] != '.';
}

bool is_wrapper_symbol(const char *symbol, const struct runtime_hooks *runtimes)
{
	enum heap_call call;

	if (runtimes->is_allocation_wrapper(symbol))
		return true;
	if (after_prefix(symbol, "_ZN"))
		return matches_any(mangled_wrappers, symbol);
	if (after_prefix(symbol, "_Z"))
		return is_operator(symbol, &call) && call == HEAP_MALLOC;
	if (after_prefix(symbol, "_RNv")) {
		/* The compiler's own crate, then the length of the name and an underscore. */
		const char *name = strstr(symbol, "7___rustc");

		if (!name)
			return false;
		name += strlen("7___rustc");
		name += strspn(name, "0123456789");
		symbol = name + (*name == '_');
	}
	return matches_any(wrappers, symbol);
}

/* It may take in some of the user's functions: their frames are told apart once they have names. */
bool is_library_symbol(const char *symbol, const void *unused)
{
	const char *legacy = after_prefix(symbol, "_ZN");
	bool is_of_trait = legacy && after_prefix(legacy + strspn(legacy, "0123456789"), "_$LT$");

	(void)unused;
	if (is_of_trait || after_prefix(symbol, "_R"))
		return array_find(crate, library_crates, strstr(symbol, (*crate)[!is_of_trait]));
	return matches_any(library_prefixes, symbol);
}

bool is_heap_symbol(const char *symbol, const void *runtimes)
{
	enum heap_call call;

	if (is_wrapper_symbol(symbol, runtimes))
		return true;
	if (after_prefix(symbol, "_ZN"))
		return false;
	return array_find(mark, allocator_marks, symbol_matches(mark->symbol, symbol)) ||
	       heap_call_of(symbol, &call) || symbol_matches("memset", symbol);
}

/* A mark is not enough: a program may have a stand-in for mallctl, or its own tc_malloc. */
const char *allocator_among(const function_vec *functions)
{
	bool allocates = false, frees = false;
	enum heap_call call;

	vec_for_each(function, functions) {
		if (after_prefix(function->name, "_Z") || !heap_call_of(function->name, &call))
			continue;
		allocates |= call == HEAP_MALLOC;
		frees |= call == HEAP_FREE;
	}
	if (!allocates || (!frees && !function_named(functions, "malloc")))
		return NULL;
	for (size_t i = 0; i < ARRAY_LEN(allocator_marks); i++)
		if (function_named(functions, allocator_marks[i].symbol))
			return allocator_marks[i].name;
	return NULL;
}

bool is_allocation_wrapper(const char *function, const struct runtime_hooks *runtimes)
{
	const char *name = after_prefix(function, "__GI_") ?: after_prefix(function, "__rustc::") ?: function;
	const char *method = strrchr(name, ':');
	enum heap_call call;

	if (matches_any(standard_allocators, name))
		return method && strcmp(method, ":allocate") == 0;
	return matches_any(source_wrappers, name) || strstr(name, "::GlobalAlloc>::") ||
	       is_wrapper_symbol(name, runtimes) ||
	       (heap_call_of(name, &call) && call != HEAP_FREE);
}
