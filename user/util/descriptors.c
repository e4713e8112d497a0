#include "util/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "util/vec.h"

#define USUAL_LIMIT 1024

void descriptors_raise_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit))
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

bool descriptors_fewer_than(int count)
{
	AUTO_VEC VEC(int) taken = { 0 };
	bool ran_out = false;

	while ((int)taken.len < count) {
		int fd = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);

		if (fd < 0) {
			ran_out = errno == EMFILE;
			break;
		}
		*vec_push(&taken) = fd;
	}
	vec_for_each(fd, &taken)
		close(*fd);
	return ran_out;
}

const char *descriptors_blamed_in(const char *text)
{
	/* The words for the machine's limit start with those for the process's. */
	return strstr(text, strerror(ENFILE)) ? NULL : strstr(text, strerror(EMFILE));
}

char *descriptors_advice(void)
{
	long limit = sysconf(_SC_OPEN_MAX);

	return xasprintf(
		"perfbpf's limit on open files is %ld. Raise it with ulimit -n %ld as root, "
		"or with LimitNOFILE= in a systemd unit.",
		limit, MAX(2 * limit, USUAL_LIMIT));
}
