#include "cli/profile/saving.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

#include "cli/console.h"
#include "profile/file/save.h"
#include "util/output.h"
#include "util/shell.h"

static const struct {
	const char *pattern, *thing, *options, *extension;
} misleading_names[] = {
	{ "*.htm?(l)?(.gz)", "a page", " --format html", "html" },
	{ "*.svg", "a page with flame graphs", " --format html", "html" },
	{ "*.@(pb|pprof|prof)?(.gz)", "pprof's format", " --format pprof", "pb.gz" },
	{ "*.@(folded|collapsed)?(.gz)", "folded stacks", " --format folded", "folded" },
	{ "*.txt", "text", "", "txt" },
};

/* By its name alone: /dev/null, or a terminal, may be both the file and stdout by chance. */
static bool names_stdout(const char *path)
{
	static const char *const names[] = { "-", "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1" };

	return array_find(name, names, strcmp(*name, path) == 0);
}

static int stdout_failed(struct error *err)
{
	return fail(err, ERROR_USAGE, "cannot write the profile to stdout: %s.", strerror(errno));
}

static int take_stdout(struct saving *saving, struct error *err)
{
	int fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);

	if (fd < 0)
		return stdout_failed(err);
	saving->stream = must(fdopen(fd, "w"));
	return dup2(STDERR_FILENO, STDOUT_FILENO) < 0 ? stdout_failed(err) : 0;
}

int saving_open(struct saving *saving, const char *path, const struct render_options *render,
		bool report_is_whole, struct error *err)
{
	*saving = (struct saving){ 0 };
	if (!path)
		return 0;

	enum output_format format = render_format(render);
	bool can_share_stdout = format == FORMAT_TEXT || format == FORMAT_JSON;

	/* Beside another format, a path such as /dev/stdout is a device like any other. */
	if (can_share_stdout ? !names_stdout(path) : strcmp(path, "-") != 0) {
		saving->path = path;
		return output_check(path, err);
	}
	if (format == FORMAT_TEXT)
		return take_stdout(saving, err);
	if (!can_share_stdout)
		return fail(
			err, ERROR_USAGE,
			"the profile and the %s output cannot both go to stdout. Give -o a file, "
			"or leave it out.",
			render->format);
	if (!report_is_whole)
		saving->stream = stdout;
	return 0;
}

static int write_profile(FILE *out, const void *profile)
{
	return profile_write_json(out, profile);
}

int saving_write(const struct saving *saving, const struct profile *profile, struct error *err)
{
	if (saving->path)
		return output_write(saving->path, write_profile, profile, err);
	if (saving->stream &&
	    (write_profile(saving->stream, profile) < 0 || fflush(saving->stream)))
		return stdout_failed(err);
	return 0;
}

void saving_explain_name(const struct saving *saving)
{
	if (!saving->path || !output_can_be_reread(saving->path))
		return;

	__auto_type name =
		array_find(each, misleading_names,
			   !fnmatch(each->pattern, saving->path, FNM_EXTMATCH | FNM_CASEFOLD));

	if (!name)
		return;

	const char *dot = strchrnul(strrchr(saving->path, '/') ?: saving->path, '.');
	AUTO_FREE char *other = xasprintf("%.*s-report.%s", (int)(dot - saving->path), saving->path,
					  name->extension);
	AUTO_FREE char *from = shell_path(saving->path);
	AUTO_FREE char *to = shell_path(other);

	console_say("%s holds the profile, which is JSON. For %s, run: perfbpf report %s%s > %s",
		    saving->path, name->thing, from, name->options, to);
}

void saving_close(struct saving *saving)
{
	if (saving->stream && saving->stream != stdout)
		fclose(saving->stream);
	saving->stream = NULL;
}
