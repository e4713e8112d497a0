#include "collect/cgroups/containers.h"

#include <glob.h>
#include <jansson.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "binary/elf/regular_file.h"
#include "collect/cgroups/layout.h"
#include "util/alloc.h"

#define MAX_STATE_BYTES (16 << 20)
#define SHORT_ID_LENGTH 12
#define SANDBOX_NAME "POD" /* to CRI-O and Docker; containerd gives it none */
#define INIT_ROOT "/proc/1/root"

/* Only folders that root owns: what a user writes must not rename another's container. */
static const struct source {
	enum container_state format;
	const char *folders, *file;
} sources[] = {
	{ CONTAINER_STATE_DOCKER,
	  "/var/{lib/docker,snap/docker/common/var-lib-docker}/containers/*", "config.v2.json" },
	{ CONTAINER_STATE_BUNDLE,
	  "/{run,run/k3s,run/k0s,var/snap/microk8s/common/run}/containerd/"
	  "io.containerd.runtime.v2.task/*/*",
	  "config.json" },
	{ CONTAINER_STATE_BUNDLE, "/run/containers/storage/*-containers/*",
	  "userdata/config.json" },
	{ CONTAINER_STATE_STORAGE, "/var/lib/containers/storage/*-containers", "containers.json" },
	{ CONTAINER_STATE_STORAGE, "/{var/lib,run}/containers/storage/*-containers",
	  "volatile-containers.json" },
	{ CONTAINER_STATE_RUNC, "/run/{runc,containerd/runc/*}/*", "state.json" },
};

struct container *containers_find(const container_vec *containers, const char *id)
{
	return id ? vec_find(container, containers, !strcmp(container->id, id)) : NULL;
}

static struct container *record(container_vec *containers, const char *id)
{
	struct container *container = containers_find(containers, id);

	if (container)
		return container;
	container = vec_push(containers);
	container->id = xstrdup(id);
	return container;
}

static void learn(char **fact, const char *text)
{
	if (!*fact && text && *text)
		*fact = xstrdup(text);
}

static const char *text_at(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

static void learn_annotations(struct container *container, const json_t *object)
{
	learn(&container->name, text_at(object, "io.kubernetes.cri.container-name"));
	learn(&container->pod, text_at(object, "io.kubernetes.cri.sandbox-name"));
	learn(&container->pod_namespace, text_at(object, "io.kubernetes.cri.sandbox-namespace"));
	learn(&container->name, text_at(object, "io.kubernetes.container.name"));
	learn(&container->pod, text_at(object, "io.kubernetes.pod.name"));
	learn(&container->pod_namespace, text_at(object, "io.kubernetes.pod.namespace"));
	learn(&container->name, text_at(object, "nerdctl/name"));
}

static void parse_docker(struct container *container, json_t *state)
{
	const char *name = text_at(state, "Name");

	learn_annotations(container, json_object_get(json_object_get(state, "Config"), "Labels"));
	learn(&container->name, name && *name == '/' ? name + 1 : name);
}

static void parse_storage(container_vec *containers, json_t *state)
{
	for (size_t i = 0; i < json_array_size(state); i++) {
		const json_t *entry = json_array_get(state, i);
		const char *id = text_at(entry, "id");

		if (id && *id)
			learn(&record(containers, id)->name,
			      json_string_value(
				      json_array_get(json_object_get(entry, "names"), 0)));
	}
}

static void parse_runc(struct container *container, json_t *state)
{
	json_t *paths = json_object_get(state, "cgroup_paths"), *folder;
	const char *controller;

	json_object_foreach(paths, controller, folder)
	{
		if (json_is_string(folder))
			*vec_push(&container->folders) = xstrdup(json_string_value(folder));
	}
}

void containers_parse(container_vec *containers, enum container_state format, const char *id,
		      FILE *file)
{
	/* An OCI configuration has limits of 2^64 - 1, which jansson's integers cannot hold. */
	json_t *state = json_loadf(file, JSON_DECODE_INT_AS_REAL, NULL);

	if (!state)
		return;
	if (format == CONTAINER_STATE_DOCKER)
		parse_docker(record(containers, id), state);
	else if (format == CONTAINER_STATE_BUNDLE)
		learn_annotations(record(containers, id), json_object_get(state, "annotations"));
	else if (format == CONTAINER_STATE_STORAGE)
		parse_storage(containers, state);
	else
		parse_runc(record(containers, id), state);
	json_decref(state);
}

static void read_state(container_vec *containers, enum container_state format, const char *folder,
		       const char *name)
{
	AUTO_FREE char *path = xasprintf("%s/%s", folder, name);
	int fd = regular_file_open(path);
	struct stat status;

	if (fd < 0)
		return;

	AUTO_FCLOSE FILE *file = must(fdopen(fd, "r"));

	if (!fstat(fd, &status) && status.st_size <= MAX_STATE_BYTES)
		containers_parse(containers, format, basename(folder), file);
}

static bool paths_have(const cgroup_place_vec *cgroups, const char *text)
{
	return vec_find(cgroup, cgroups, strstr(cgroup->path, text));
}

/* A node has hundreds of containers, and a runtime that makes up an id puts it in the cgroup. */
static bool may_tell_of(const cgroup_place_vec *cgroups, const struct source *source,
			const char *folder)
{
	if (source->format == CONTAINER_STATE_STORAGE)
		return paths_have(cgroups, "libpod");
	return !cgroup_layout_is_digest(basename(folder)) || paths_have(cgroups, basename(folder));
}

static void read_under(container_vec *containers, const char *root, const cgroup_place_vec *cgroups)
{
	for (const struct source *source = sources; source < sources + ARRAY_LEN(sources);
	     source++) {
		AUTO_FREE char *pattern = xasprintf("%s%s", root, source->folders);
		glob_t folders = { 0 };

		if (!glob(pattern, GLOB_BRACE | GLOB_ONLYDIR, NULL, &folders))
			for (size_t i = 0; i < folders.gl_pathc; i++)
				if (!cgroups || may_tell_of(cgroups, source, folders.gl_pathv[i]))
					read_state(containers, source->format, folders.gl_pathv[i],
						   source->file);
		globfree(&folders);
	}
}

/* As in a pod that shares its node's PID namespace. */
static bool init_has_other_files(void)
{
	struct stat own, inits;

	return !stat(INIT_ROOT, &inits) && !stat("/", &own) &&
	       (own.st_dev != inits.st_dev || own.st_ino != inits.st_ino);
}

container_vec containers_read_for(const cgroup_place_vec *cgroups)
{
	container_vec containers = { 0 };

	read_under(&containers, "", cgroups);
	if (init_has_other_files())
		read_under(&containers, INIT_ROOT, cgroups);
	return containers;
}

container_vec containers_read(void)
{
	return containers_read_for(NULL);
}

char *containers_id_at(const container_vec *containers, const char *folder)
{
	char *id = cgroup_layout_container(basename(folder));

	if (id)
		return id;
	vec_for_each(container, containers)
		vec_for_each(own, &container->folders)
			if (!strcmp(*own, folder))
				return xstrdup(container->id);
	return NULL;
}

bool container_is_sandbox(const struct container *container)
{
	return container->pod && (!container->name || !strcmp(container->name, SANDBOX_NAME));
}

char *containers_label(const container_vec *containers, const char *id)
{
	const struct container *container = containers_find(containers, id);

	if (container && container->pod)
		return xasprintf("%s/%s", container->pod, container->name ?: SANDBOX_NAME);
	if (container && container->name)
		return xstrdup(container->name);
	return cgroup_layout_is_digest(id) ? xasprintf("%.*s", SHORT_ID_LENGTH, id) : xstrdup(id);
}

void containers_free(container_vec *containers)
{
	vec_for_each(container, containers) {
		free(container->id);
		free(container->name);
		free(container->pod);
		free(container->pod_namespace);
		strings_free(&container->folders);
	}
	vec_free(containers);
}
