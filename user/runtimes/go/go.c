#include <string.h>

#include "bpf/markers/types.h"
#include "runtimes/go/goroutines.h"
#include "runtimes/go/pclntab.h"
#include "runtimes/go/requests.h"
#include "runtimes/runtime.h"

static bool has_own_heap(const struct elf_file *file)
{
	return elf_file_section_named(file, ".go.buildinfo", NULL) ||
	       elf_file_section_named(file, ".note.go.buildid", NULL);
}

static const char *check_probe(const function_vec *functions, const struct function *function,
			       uint64_t *roles)
{
	/* The C parts of a Go program lie outside these bounds. */
	const struct function *first = function_named(functions, "runtime.text");
	const struct function *end = function_named(functions, "runtime.etext");

	if (!first || !end || function->address < first->address ||
	    function->address >= end->address)
		return NULL;
	/* Since 1.17 a register holds the goroutine, but not in assembly, which ends in .abi0. */
	if (!function_named(functions, "runtime.goexit.abi0") || strstr(function->name, ".abi0"))
		return "it is Go assembly, or from a Go older than 1.17";
	*roles |= MARK_GOROUTINE;
	return NULL;
}

static bool runs_thread(const struct thread_totals *thread)
{
	return thread->runs_go;
}

#define CONSTRUCT_DEPTH 24

/* clang-format off */
static const struct construct_rule constructs[] = {
	{ "*sync.(\\**Mutex).*", NULL, CONSTRUCT_GO_MUTEX },
	{ "time.Sleep", NULL, CONSTRUCT_SLEEP },
	{ "runtime.chan*", NULL, CONSTRUCT_CHANNEL },
	{ "runtime.selectgo", NULL, CONSTRUCT_SELECT },
	{ "runtime.block", NULL, CONSTRUCT_SELECT },
	{ "sync.(\\*WaitGroup).Wait", NULL, CONSTRUCT_WAIT_GROUP },
	{ "sync.(\\*Cond).Wait", NULL, CONSTRUCT_CONDITION },
	{ "runtime.gc*", NULL, CONSTRUCT_SAFEPOINT },
	{ "internal/poll.runtime_pollWait", NULL, CONSTRUCT_UPSTREAM },
	{ "net/http.(\\*persistConn).roundTrip", NULL, CONSTRUCT_UPSTREAM },
	{ "*http*ClientConn).[rR]oundTrip*", NULL, CONSTRUCT_UPSTREAM },
	{ "*/grpc.(\\*ClientConn).Invoke", NULL, CONSTRUCT_UPSTREAM },
	{ "net/http.(\\*Transport).getConn", NULL, CONSTRUCT_CONNECTION_POOL },
	{ "database/sql.(\\*DB).conn", NULL, CONSTRUCT_CONNECTION_POOL },
	{ "net/http.(\\*connReader).Read", NULL, CONSTRUCT_CLIENT },
	{ "net/http.checkConnErrorWriter.Write", NULL, CONSTRUCT_CLIENT },
	{ 0 },
};

static const char *const handlers[] = {
	"net/http.serverHandler.ServeHTTP", "*http*serverConn).runHandler", "net/rpc.(\\*service).call",
	"*/grpc.(\\*Server).processUnaryRPC", NULL,
};
/* clang-format on */

const struct runtime go_runtime = {
	.name = "Go",
	.reader = &go_reader,
	.title = "Go",
	.versions = "1.19 and later",
	.language = LANGUAGE_GO,
	.waits = { .rules = constructs, .depth = CONSTRUCT_DEPTH },
	.tasks = { handlers, NAMES("*istener).Accept*") },
	.read_code_table = go_table_read,
	.has_own_heap = has_own_heap,
	.check_probe = check_probe,
	.runs_thread = runs_thread,
	.grows_stacks = true,
	.correct_requests = go_correct_requests,
};
