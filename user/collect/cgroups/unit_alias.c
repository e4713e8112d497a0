#include "collect/cgroups/unit_alias.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "collect/cgroups/layout.h"
#include "util/alloc.h"

#define MAX_LINKS 8

/* systemd's search path. An alias is a link there, to a file of another name. */
static const char *const folders[] = {
	"/etc/systemd/system.control", "/run/systemd/system.control",
	"/run/systemd/transient",      "/run/systemd/generator.early",
	"/etc/systemd/system",	       "/etc/systemd/system.attached",
	"/run/systemd/system",	       "/run/systemd/system.attached",
	"/run/systemd/generator",      "/usr/local/lib/systemd/system",
	"/usr/lib/systemd/system",     "/lib/systemd/system",
	"/run/systemd/generator.late",
};

/* The first file of that name decides. A masked unit leads to /dev/null, which has no type. */
static char *linked_name(const char *name)
{
	for (size_t i = 0; i < ARRAY_LEN(folders); i++) {
		AUTO_FREE char *path = xasprintf("%s/%s", folders[i], name);
		char target[PATH_MAX] = "";

		if (readlink(path, target, sizeof(target) - 1) < 0 && errno != EINVAL)
			continue;
		return strchr(basename(target), '.') ? xstrdup(basename(target)) : NULL;
	}
	return NULL;
}

/* "a@x.service" is also named by a link from "a@.service", and keeps its instance. */
static char *next_name(const char *name)
{
	const char *at = strchr(name, '@'), *type = strrchr(name, '.');

	if (!at || type < at)
		return linked_name(name);

	AUTO_FREE char *template = xasprintf("%.*s%s", (int)(at + 1 - name), name, type);
	AUTO_FREE char *next = linked_name(name) ?: linked_name(template);
	const char *gap = next ? strstr(next, "@.") : NULL;

	if (!gap)
		return next ? xstrdup(next) : NULL;
	return xasprintf("%.*s%.*s%s", (int)(gap - next), next, (int)(type - at), at, gap + 1);
}

static char *follow_links(const char *name)
{
	char *found = NULL;

	for (int links = 0; links < MAX_LINKS; links++) {
		char *next = next_name(found ?: name);

		if (!next || strcmp(next, found ?: name) == 0) {
			free(next);
			break;
		}
		free(found);
		found = next;
	}
	return found;
}

char *unit_alias_resolve(const char *name)
{
	AUTO_FREE char *service = xasprintf("%s.service", name);

	if (strchr(name, '/'))
		return NULL;
	return follow_links(cgroup_layout_is_unit(name) ? name : service);
}
