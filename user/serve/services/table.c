#include "serve/services/table.h"

#include <math.h>
#include <string.h>

#include "serve/services/endpoints.h"
#include "util/alloc.h"
#include "util/escape.h"
#include "util/unicode.h"

#define NAME_COLUMNS 100
#define NAME_BYTES 127
#define OBJECT_NAME_BYTES 253 /* the most that Kubernetes allows */

struct labels {
	char *of[SERVICE_LABELS];
};

static void labels_free(struct labels *labels)
{
	for (enum service_label label = 0; label < SERVICE_LABELS; label++)
		free(labels->of[label]);
}

static char *label_of(const char *text, int columns, size_t bytes)
{
	char *label = escaped_clip(text ?: "", columns);

	unicode_truncate(label, bytes);
	return label;
}

/* A group's own name is made unique within one interval, so it would not survive a restart. */
static char *name_of(const struct group *group, const char *process)
{
	const char *name = group->kind == GROUP_CGROUP ? process : group->name;

	if (!text_is(group->pod, ""))
		return xasprintf("%s/%s", group->pod,
				 text_is(group->container, "") ? "POD" : group->container);
	if (!text_is(group->container, ""))
		return xstrdup(group->container);
	return xstrdup(text_is(name, "") ? "(unnamed)" : name);
}

static struct labels labels_of(const struct group *group, const char *process)
{
	AUTO_FREE char *name = name_of(group, process);

	return (struct labels){ {
		[LABEL_SERVICE] = label_of(name, NAME_COLUMNS, NAME_BYTES),
		[LABEL_NAMESPACE] =
			label_of(group->pod_namespace, OBJECT_NAME_BYTES, OBJECT_NAME_BYTES),
		[LABEL_POD] = label_of(group->pod, OBJECT_NAME_BYTES, OBJECT_NAME_BYTES),
		[LABEL_CONTAINER] =
			label_of(group->container, OBJECT_NAME_BYTES, OBJECT_NAME_BYTES),
	} };
}

static bool has_labels(const struct service *service, const struct labels *labels)
{
	for (enum service_label label = 0; label < SERVICE_LABELS; label++)
		if (strcmp(service->labels[label], labels->of[label]) != 0)
			return false;
	return true;
}

static struct service *find(const struct services *services, const struct labels *labels)
{
	return vec_find(service, &services->all, has_labels(service, labels));
}

static struct service *begin(struct service *service, const struct labels *labels, double start_s)
{
	const char *pod_namespace = labels->of[LABEL_NAMESPACE];

	*service = (struct service){
		.cores = NAN, .rss_bytes = NAN, .seen_s = start_s, .cpu_mark_s = start_s
	};
	for (enum service_label label = 0; label < SERVICE_LABELS; label++)
		service->labels[label] = xstrdup(labels->of[label]);
	service->name = xasprintf("%s%s%s", pod_namespace, *pod_namespace ? "/" : "",
				  labels->of[LABEL_SERVICE]);
	return service;
}

static void service_free(struct service *service)
{
	for (enum service_label label = 0; label < SERVICE_LABELS; label++)
		free(service->labels[label]);
	free(service->name);
	service_endpoints_forget(service, INFINITY);
	vec_free(&service->endpoints);
	free(service->judged);
	vec_free(&service->pids);
	vec_free(&service->recent.responses.buckets);
}

static struct service *longest_dead(const struct services *services, const struct service *spared,
				    double start_s)
{
	struct service *dead = NULL;

	vec_for_each(service, &services->all)
		if (service != spared && service->seen_s < (dead ? dead->seen_s : start_s))
			dead = service;
	return dead;
}

bool service_is_known(const struct services *services, const struct group *group)
{
	__attribute__((cleanup(labels_free))) struct labels labels = labels_of(group, "");

	return find(services, &labels);
}

struct service *service_of(struct services *services, const struct group *group,
			   const char *process, double start_s)
{
	static const struct labels rest = { { OTHER_SERVICE, "", "", "" } };
	__attribute__((cleanup(labels_free))) struct labels labels = labels_of(group, process);
	struct service *service = find(services, &labels);

	if (service)
		return service;

	struct service *other = find(services, &rest);

	if (services->all.len - (other ? 1 : 0) < MAX_SERVICES)
		return begin(vec_push(&services->all), &labels, start_s);
	service = longest_dead(services, other, start_s);
	if (!service)
		return other ?: begin(vec_push(&services->all), &rest, start_s);
	service_free(service);
	return begin(service, &labels, start_s);
}

void services_forget(struct services *services, double since_s)
{
	size_t kept = 0;

	vec_for_each(service, &services->all) {
		service_endpoints_forget(service, since_s);
		if (service->seen_s < since_s)
			service_free(service);
		else
			services->all.items[kept++] = *service;
	}
	services->all.len = kept;
}
