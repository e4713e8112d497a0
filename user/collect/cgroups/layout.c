#include "collect/cgroups/layout.h"

#include <string.h>

#include "util/alloc.h"
#include "util/prefix.h"

#define DIGEST_LENGTH 64
#define SCOPE ".scope"

/* The monitors beside a container, such as libpod-conmon-ID.scope, match no row. */
static const struct {
	const char *prefix;
	bool any_id; /* rather than a digest */
} layouts[] = {
	{ "", false },
	{ "docker-", false },
	{ "cri-containerd-", false },
	{ "crio-", false },
	{ "libpod-", false },
	{ "libpod-payload-", false },
	{ "nerdctl-", false },
	{ "runc-", true },
	{ "crun-", true },
	{ "lxc.payload.", true },
};

static bool ends_with(const char *text, const char *end)
{
	return strlen(text) > strlen(end) && !strcmp(text + strlen(text) - strlen(end), end);
}

bool cgroup_layout_is_digest(const char *id)
{
	return strspn(id, "0123456789abcdef") == DIGEST_LENGTH && !id[DIGEST_LENGTH];
}

char *cgroup_layout_container(const char *name)
{
	/* A runtime without the systemd driver takes "SLICE:PREFIX:ID" as a folder's name. */
	const char *colon = strrchr(name, ':');
	AUTO_FREE char *stem = xstrdup(colon ? colon + 1 : name);

	if (ends_with(stem, SCOPE))
		stem[strlen(stem) - strlen(SCOPE)] = '\0';
	if (cgroup_layout_is_unit(stem) || ends_with(stem, ".slice"))
		return NULL;
	for (size_t i = 0; i < ARRAY_LEN(layouts); i++) {
		const char *id = after_prefix(stem, layouts[i].prefix);

		if (id && (layouts[i].any_id ? *id : cgroup_layout_is_digest(id)))
			return xstrdup(id);
	}
	return NULL;
}

/* "podUID", or "kubepods-CLASS-podUID.slice". */
bool cgroup_layout_is_pod(const char *name)
{
	return after_prefix(name, "pod") || (strstr(name, "-pod") && ends_with(name, ".slice"));
}

bool cgroup_layout_is_unit(const char *name)
{
	static const char *const types[] = { ".service", SCOPE, ".socket", ".mount", ".swap" };

	for (size_t i = 0; i < ARRAY_LEN(types); i++)
		if (ends_with(name, types[i]))
			return true;
	return false;
}
