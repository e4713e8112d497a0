#include <stdint.h>
#include <string.h>

#include "collect/cgroups/containers.h"
#include "collect/cgroups/layout.h"
#include "collect/cgroups/mounts.h"
#include "util/alloc.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The one input serves as both files, since each parser passes over the other's lines. */
static void parse_mounts(FILE *file)
{
	cgroup_place_vec places = cgroup_places_parse(file);

	fseek(file, 0, SEEK_SET);

	cgroup_mount_vec mounts = cgroup_mounts_parse(file, &places);

	vec_for_each(place, &places) {
		const struct cgroup_mount *mount = NULL;
		AUTO_FREE char *folder = cgroup_place_folder(&mounts, place, &mount);

		if (folder && !cgroup_path_below(folder, mount->folder))
			abort();
		if (folder)
			free(cgroup_mount_path(mount, folder));
	}
	cgroup_mounts_free(&mounts);
	cgroup_places_free(&places);
}

static void parse_state(FILE *file)
{
	container_vec containers = { 0 };

	for (int format = 0; format < CONTAINER_STATES; format++) {
		fseek(file, 0, SEEK_SET);
		containers_parse(&containers, format, "id", file);
	}
	vec_for_each(container, &containers)
		free(containers_label(&containers, container->id));
	free(containers_id_at(&containers, "/a"));
	containers_free(&containers);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!size)
		return 0;

	AUTO_FCLOSE FILE *file = must(fmemopen((void *)data, size, "r"));
	AUTO_FREE char *name = must(strndup((const char *)data, size));
	AUTO_FREE char *id = cgroup_layout_container(name);

	if (id && (!*id || !strstr(name, id)))
		abort();
	parse_mounts(file);
	parse_state(file);
	return 0;
}
