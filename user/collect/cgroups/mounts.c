#include "collect/cgroups/mounts.h"

#include <glob.h>
#include <string.h>
#include <unistd.h>

#include "collect/kernel/procfs.h"
#include "util/alloc.h"
#include "util/parse.h"

#define UP "/.."

static bool list_has(const char *list, const char *name, size_t length)
{
	for (const char *item = list; item; item = strchr(item, ',')) {
		item += *item == ',';
		if (strcspn(item, ",") == length && !strncmp(item, name, length))
			return true;
	}
	return false;
}

static bool has_controller(const struct cgroup_place *place, const char *controller)
{
	return list_has(place->controllers, controller, strlen(controller));
}

static int rank(const struct cgroup_place *place)
{
	if (!place->hierarchy)
		return 0;
	if (has_controller(place, "cpu"))
		return 1;
	return has_controller(place, "name=systemd") ? 2 : 3;
}

static int places_by_rank(const void *left, const void *right)
{
	const struct cgroup_place *a = left, *b = right;

	return ASCENDING(rank(a), rank(b)) ?: ASCENDING(a->hierarchy, b->hierarchy);
}

/* Lines are "ID:CONTROLLERS:PATH". The kernel allows no newline in a cgroup's name. */
struct cgroup_places cgroup_places_parse(FILE *file)
{
	struct cgroup_places places = { 0 };
	AUTO_FREE char *line = NULL;
	size_t size = 0;

	while (file && getline(&line, &size, file) > 0) {
		char *rest = line;
		const char *id = strsep(&rest, ":");
		const char *controllers = strsep(&rest, ":");
		uint64_t hierarchy;

		if (rest && *rest == '/' && parse_integer(id, UINT32_MAX, &hierarchy))
			*vec_push(&places.all) =
				(struct cgroup_place){ (uint32_t)hierarchy, xstrdup(controllers),
						       xstrdup(strsep(&rest, "\n")) };
	}
	vec_sort(&places.all, places_by_rank);
	return places;
}

struct cgroup_places cgroup_places_of(pid_t pid)
{
	AUTO_FCLOSE FILE *file = procfs_open(pid, "cgroup");

	return cgroup_places_parse(file);
}

const struct cgroup_place *cgroup_place_for(const struct cgroup_places *places,
					    const char *controller)
{
	vec_for_each(place, &places->all)
		if (has_controller(place, controller))
			return place;
	return places->all.len && !places->all.items[0].hierarchy ? places->all.items : NULL;
}

void cgroup_places_free(struct cgroup_places *places)
{
	vec_for_each(place, &places->all) {
		free(place->controllers);
		free(place->path);
	}
	vec_free(&places->all);
}

/* The kernel writes blanks and backslashes as \ooo. "/" becomes "", so that paths can be joined. */
static char *unescaped_path(const char *text)
{
	char *path = xstrdup(text), *to = path;

	while (*text) {
		if (*text == '\\' && strspn(text + 1, "01234567") >= 3) {
			*to++ = (char)((text[1] - '0') << 6 | (text[2] - '0') << 3 |
				       (text[3] - '0'));
			text += strlen("\\ooo");
		} else {
			*to++ = *text++;
		}
	}
	*to = '\0';
	if (!strcmp(path, "/"))
		*path = '\0';
	return path;
}

/* "ID PARENT DEVICE ROOT FOLDER OPTIONS [TAG...] - TYPE SOURCE OPTIONS" */
static void parse_mount(char *line, const struct cgroup_places *own, struct cgroup_mounts *mounts)
{
	char *tail = strstr(line, " - cgroup");
	const char *root = NULL;

	if (!tail)
		return;
	*tail = '\0';
	tail += strlen(" - ");
	for (int word = 0; word < 4; word++)
		root = strsep(&line, " ");

	const char *folder = strsep(&line, " ");
	bool unified = !strcmp(strsep(&tail, " "), "cgroup2");

	strsep(&tail, " ");

	const char *options = strsep(&tail, "\n");

	if (!root || !folder || !options)
		return;
	vec_for_each(place, &own->all) {
		if (unified ? place->hierarchy != 0
			    : !place->hierarchy || !list_has(options, place->controllers,
							     strcspn(place->controllers, ",")))
			continue;
		*vec_push(&mounts->all) = (struct cgroup_mount){ .hierarchy = place->hierarchy,
								 .folder = unescaped_path(folder),
								 .root = unescaped_path(root) };
		return;
	}
}

struct cgroup_mounts cgroup_mounts_parse(FILE *file, const struct cgroup_places *own)
{
	struct cgroup_mounts listed = { 0 }, ranked = { 0 };
	AUTO_FREE char *line = NULL;
	size_t size = 0;

	while (file && getline(&line, &size, file) > 0)
		parse_mount(line, own, &listed);
	vec_for_each(place, &own->all)
		vec_for_each(mount, &listed.all) {
			if (mount->hierarchy != place->hierarchy || !mount->folder)
				continue;
			*vec_push(&ranked.all) = *mount;
			*mount = (struct cgroup_mount){ 0 };
		}
	cgroup_mounts_free(&listed);
	return ranked;
}

const char *cgroup_path_below(const char *path, const char *ancestor)
{
	size_t length = strlen(ancestor);

	if (strncmp(path, ancestor, length) != 0 || (path[length] && path[length] != '/'))
		return NULL;
	return strcmp(path + length, "/") == 0 ? "" : path + length;
}

static bool holds_perfbpf(const char *folder, const char *path)
{
	AUTO_FREE char *name = xasprintf("%s%s/cgroup.procs", folder, path);
	AUTO_FCLOSE FILE *file = fopen(name, "re");
	char line[32];

	while (file && fgets(line, sizeof(line), file))
		if (strtol(line, NULL, 10) == getpid())
			return true;
	return false;
}

/*
 * A mount from outside the namespace has a root such as "/../..", which hides the names that lead
 * back down. Of the folders that deep, the namespace's root is the one with perfbpf under it.
 */
static char *find_own_root(const struct cgroup_mount *mount, const char *own_path)
{
	AUTO_FREE char *pattern = xstrdup(mount->folder);
	const char *rest = mount->root;
	char *found = NULL;
	glob_t folders;

	for (; cgroup_path_below(rest, UP); rest += strlen(UP)) {
		char *deeper = xasprintf("%s/*", pattern);

		free(pattern);
		pattern = deeper;
	}
	if (*rest || rest == mount->root || glob(pattern, GLOB_ONLYDIR, NULL, &folders))
		return NULL;
	for (size_t i = 0; !found && i < folders.gl_pathc; i++)
		if (holds_perfbpf(folders.gl_pathv[i], own_path))
			found = xstrdup(folders.gl_pathv[i]);
	globfree(&folders);
	return found;
}

struct cgroup_mounts cgroup_mounts_read(void)
{
	AUTO_FCLOSE FILE *file = procfs_open(0, "mountinfo");
	struct cgroup_places own = cgroup_places_of(0);
	struct cgroup_mounts mounts = cgroup_mounts_parse(file, &own);

	vec_for_each(mount, &mounts.all)
		vec_for_each(place, &own.all)
			if (place->hierarchy == mount->hierarchy && !mount->own_root)
				mount->own_root = find_own_root(mount, place->path);
	cgroup_places_free(&own);
	return mounts;
}

void cgroup_mounts_free(struct cgroup_mounts *mounts)
{
	vec_for_each(mount, &mounts->all) {
		free(mount->folder);
		free(mount->root);
		free(mount->own_root);
	}
	vec_free(&mounts->all);
}

static char *folder_from_own_root(const struct cgroup_mount *mount, const char *path)
{
	AUTO_FREE char *start = xstrdup(mount->own_root);

	for (; cgroup_path_below(path, UP); path += strlen(UP)) {
		char *slash = strrchr(start + strlen(mount->folder), '/');

		if (!slash)
			return NULL;
		*slash = '\0';
	}
	return xasprintf("%s%s", start, strcmp(path, "/") == 0 ? "" : path);
}

char *cgroup_mount_folder(const struct cgroup_mount *mount, const char *path)
{
	if (mount->own_root)
		return folder_from_own_root(mount, path);

	const char *rest = cgroup_path_below(path, mount->root);

	return rest && !cgroup_path_below(rest, UP) ? xasprintf("%s%s", mount->folder, rest) : NULL;
}

char *cgroup_place_folder(const struct cgroup_mounts *mounts, const struct cgroup_place *place,
			  const struct cgroup_mount **found)
{
	vec_for_each(mount, &mounts->all) {
		char *folder = mount->hierarchy == place->hierarchy
				       ? cgroup_mount_folder(mount, place->path)
				       : NULL;

		if (folder && found)
			*found = mount;
		if (folder)
			return folder;
	}
	return NULL;
}

char *cgroup_mount_path(const struct cgroup_mount *mount, const char *folder)
{
	const char *root = mount->root, *rest = folder + strlen(mount->folder);

	/* Each name that the folder shares with the namespace's root cancels one step up. */
	for (const char *own = mount->own_root ? mount->own_root + strlen(mount->folder) : ""; *own;
	     root += strlen(UP)) {
		size_t length = 1 + strcspn(own + 1, "/");

		if (strncmp(own, rest, length) != 0 || (rest[length] && rest[length] != '/'))
			break;
		own += length;
		rest += length;
	}
	return *root || *rest ? xasprintf("%s%s", root, rest) : xstrdup("/");
}
