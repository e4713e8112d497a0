/* Where no socket event ties a task to its request, the frames of its handler may. */
#include <string.h>

#include "analyze/derive/handlers.h"
#include "profile/endpoints.h"
#include "profile/stacks.h"
#include "util/prefix.h"

#define GRPC_SUFFIX "_Handler"

/* clang-format off */
static const char *const handlers[] = {
	"net/http.serverHandler.ServeHTTP", "*http*serverConn).runHandler",
	"*/grpc.(\\*Server).handleStream", "task_step*", "Task.__step*",
	/* uvicorn's and aiohttp's, for a stripped _asyncio. Before 3.11, a name has no class. */
	"RequestResponseCycle.run_asgi", "run_asgi", "RequestHandler._handle_request",
	"_handle_request", NULL,
};
/* clang-format on */

/* "/shop.Cart/Add" is served by "shop._Cart_Add_Handler", which protoc writes for Go. */
static bool is_handler_of(const char *function, const struct endpoint *endpoint)
{
	const char *name = text_or_empty(endpoint->name), *method = strrchr(name, '/');

	if (!text_is(endpoint->protocol, "grpc") || !method || method == name)
		return false;
	const char *dot = memrchr(name, '.', (size_t)(method - name)), *service = (dot ?: name) + 1;
	AUTO_FREE char *wanted =
		xasprintf("._%.*s_%s" GRPC_SUFFIX, (int)(method - service), service, method + 1);

	return strstr(function, wanted);
}

struct relabelling {
	const struct profile *profile;
	int64_t unknown;
	int64_t *of_frame; /* an endpoint, or NO_ENDPOINT */
};

static int64_t endpoint_of_frame(const struct relabelling *relabelling, const struct frame *frame)
{
	const __typeof__(relabelling->profile->requests.endpoints) *all =
		&relabelling->profile->requests.endpoints;
	const char *function = text_or_empty(frame->function);
	const struct endpoint *served =
		frame->language == LANGUAGE_GO && strstr(function, GRPC_SUFFIX)
			? vec_find(each, all, is_handler_of(function, each))
			: NULL;

	if (served)
		return served - all->items;
	return text_matches(function, handlers) ? relabelling->unknown : NO_ENDPOINT;
}

static void relabel(const struct relabelling *relabelling, int64_t stack,
		    struct stack_request *request)
{
	const struct profile *profile = relabelling->profile;
	const struct endpoint *now = endpoint_at(profile, request->endpoint);
	const int64_t *frame = vec_find(each, &profile->stacks.items[stack].frames,
					relabelling->of_frame[*each] != NO_ENDPOINT);
	int64_t found = frame ? relabelling->of_frame[*frame] : NO_ENDPOINT;

	if (found != NO_ENDPOINT && found != request->endpoint &&
	    (found != relabelling->unknown || !now || now->kind == ENDPOINT_NONE))
		*request = (struct stack_request){ .endpoint = found };
}

void label_by_handlers(struct profile *profile)
{
	const struct endpoint *unknown =
		vec_find(each, &profile->requests.endpoints, each->kind == ENDPOINT_UNKNOWN);

	if (!unknown)
		return;
	AUTO_FREE int64_t *of_frame = xcalloc(profile->frames.len + 1, sizeof(*of_frame));
	const struct relabelling relabelling = { profile,
						 unknown - profile->requests.endpoints.items,
						 of_frame };

	for (size_t i = 0; i < profile->frames.len; i++)
		of_frame[i] = endpoint_of_frame(&relabelling, &profile->frames.items[i]);
	vec_for_each(sample, &profile->cpu_profile.samples)
		relabel(&relabelling, sample->stack, &sample->request);
	vec_for_each(wait, &profile->waits)
		vec_for_each(part, &wait->stacks)
			relabel(&relabelling, part->stack, &part->request);
}
