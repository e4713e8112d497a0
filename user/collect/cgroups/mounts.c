#include "collect/cgroups/mounts.h"

#include <glob.h>
#include <string.h>
#include <unistd.h>

#include "collect/kernel/procfs.h"
#include "util/parse.h"
#include "util/prefix.h"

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

COMPARISON(places_by_rank, struct cgroup_place,
	   ASCENDING(rank(a), rank(b)) ?: ASCENDING(a->hierarchy, b->hierarchy))

/* Lines are "ID:CONTROLLERS:PATH". The kernel allows no newline in a cgroup's name. */
cgroup_place_vec cgroup_places_parse(FILE *file)
{
	cgroup_place_vec places = { 0 };

	for_each_line(line, file) {
		char *rest = line;
		const char *id = strsep(&rest, ":");
		const char *controllers = strsep(&rest, ":");
		uint64_t hierarchy;

		if (rest && *rest == '/' && parse_integer(id, UINT32_MAX, &hierarchy))
			*vec_push(&places) =
				(struct cgroup_place){ (uint32_t)hierarchy, xstrdup(controllers),
						       xstrdup(rest) };
	}
	vec_sort(&places, places_by_rank);
	return places;
}

cgroup_place_vec cgroup_places_of(pid_t pid)
{
	AUTO_FCLOSE FILE *file = procfs_open(pid, "cgroup");

	return cgroup_places_parse(file);
}

const struct cgroup_place *cgroup_place_for(const cgroup_place_vec *places, const char *controller)
{
	vec_for_each(place, places)
		if (has_controller(place, controller))
			return place;
	return places->len && !places->items[0].hierarchy ? places->items : NULL;
}

void cgroup_places_free(cgroup_place_vec *places)
{
	vec_for_each(place, places) {
		free(place->controllers);
		free(place->path);
	}
	vec_free(places);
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
static void parse_mount(char *line, const cgroup_place_vec *own, cgroup_mount_vec *mounts)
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

	strsep(&tail, " "); /* which leaves the options */
	if (!root || !folder || !tail)
		return;
	vec_for_each(place, own) {
		if (unified ? place->hierarchy != 0
			    : !place->hierarchy || !list_has(tail, place->controllers,
							     strcspn(place->controllers, ",")))
			continue;
		*vec_push(mounts) = (struct cgroup_mount){ .hierarchy = place->hierarchy,
							   .folder = unescaped_path(folder),
							   .root = unescaped_path(root) };
		return;
	}
}

cgroup_mount_vec cgroup_mounts_parse(FILE *file, const cgroup_place_vec *own)
{
	cgroup_mount_vec listed = { 0 }, ranked = { 0 };

	for_each_line(line, file)
		parse_mount(line, own, &listed);
	vec_for_each(place, own)
		vec_for_each(mount, &listed) {
			if (mount->hierarchy != place->hierarchy || !mount->folder)
				continue;
			*vec_push(&ranked) = *mount;
			*mount = (struct cgroup_mount){ 0 };
		}
	cgroup_mounts_free(&listed);
	return ranked;
}

const char *cgroup_path_below(const char *path, const char *ancestor)
{
	const char *rest = after_prefix(path, ancestor);

	if (!rest || (*rest && *rest != '/'))
		return NULL;
	return strcmp(rest, "/") == 0 ? "" : rest;
}

static bool holds_perfbpf(const char *folder, const char *path)
{
	AUTO_FREE char *name = xasprintf("%s%s/cgroup.procs", folder, path);
	AUTO_FCLOSE FILE *file = fopen(name, "re");

	for_each_line(line, file)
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
		AUTO_FREE char *above = pattern;

		pattern = xasprintf("%s/*", above);
	}
	if (*rest || rest == mount->root || glob(pattern, GLOB_ONLYDIR, NULL, &folders))
		return NULL;
	for (size_t i = 0; !found && i < folders.gl_pathc; i++)
		if (holds_perfbpf(folders.gl_pathv[i], own_path))
			found = xstrdup(folders.gl_pathv[i]);
	globfree(&folders);
	return found;
}

cgroup_mount_vec cgroup_mounts_read(void)
{
	AUTO_FCLOSE FILE *file = procfs_open(0, "mountinfo");
	AUTO_PLACES cgroup_place_vec own = cgroup_places_of(0);
	cgroup_mount_vec mounts = cgroup_mounts_parse(file, &own);

	vec_for_each(mount, &mounts)
		vec_for_each(place, &own)
			if (place->hierarchy == mount->hierarchy && !mount->own_root)
				mount->own_root = find_own_root(mount, place->path);
	return mounts;
}

void cgroup_mounts_free(cgroup_mount_vec *mounts)
{
	vec_for_each(mount, mounts) {
		free(mount->folder);
		free(mount->root);
		free(mount->own_root);
	}
	vec_free(mounts);
}

bool cgroup_folder_up(const struct cgroup_mount *mount, char *folder)
{
	char *slash = strrchr(folder + strlen(mount->folder), '/');

	if (slash)
		*slash = '\0';
	return slash;
}

static char *folder_from_own_root(const struct cgroup_mount *mount, const char *path)
{
	AUTO_FREE char *start = xstrdup(mount->own_root);

	for (; cgroup_path_below(path, UP); path += strlen(UP))
		if (!cgroup_folder_up(mount, start))
			return NULL;
	return xasprintf("%s%s", start, strcmp(path, "/") == 0 ? "" : path);
}

char *cgroup_mount_folder(const struct cgroup_mount *mount, const char *path)
{
	if (mount->own_root)
		return folder_from_own_root(mount, path);

	const char *rest = cgroup_path_below(path, mount->root);

	return rest && !cgroup_path_below(rest, UP) ? xasprintf("%s%s", mount->folder, rest) : NULL;
}

char *cgroup_place_folder(const cgroup_mount_vec *mounts, const struct cgroup_place *place,
			  const struct cgroup_mount **found)
{
	vec_for_each(mount, mounts) {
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
