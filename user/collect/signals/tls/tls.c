/* --tls: probes on OpenSSL, by which the signal of endpoints sees what is encrypted. */
#include <string.h>

#include "bpf/tls/types.h"
#include "collect/probes/cost.h"
#include "collect/window/signal.h"

static const struct tls_probe {
	const char *function;
	uint64_t kind;
} tls_probes[] = {
	{ "SSL_read", 0 },
	{ "SSL_read_ex", TLS_COUNTS_APART },
	{ "SSL_write", TLS_WRITES },
	{ "SSL_write_ex", TLS_WRITES },
};

struct attachment {
	struct window *window;
	uint64_t kind;
};

static bool is_on(const struct signal_instance *self)
{
	return ((const struct request_settings *)self->settings)->tls;
}

static int open_tls(struct signal_instance *self, struct error *err)
{
	const struct request_settings *settings = self->settings;

	if (settings->tls && (settings->marker || settings->endpoints == ENDPOINTS_OFF))
		return fail(err, ERROR_USAGE, "--tls only names requests on sockets. Leave out %s.",
			    settings->marker ? "--request" : "--endpoints off");
	return 0;
}

static void configure(struct signal_instance *self)
{
	if (!is_on(self))
		return;
	bpf_program__set_autoload(self->window->bpf->progs.on_tls_call, true);
	uprobes_prepare(self->window->bpf->progs.on_tls_call);
}

/* What a write carries is known at its entry, and what a read does only at its return. */
static int attach_file(void *context, const struct searched_file *file, pid_t pid,
		       struct error *err)
{
	const struct attachment *attachment = context;
	uint64_t roles = attachment->kind & TLS_WRITES ? MARK_ENTRY : MARK_ENTRY | MARK_RETURN;
	AUTO_VEC uprobe_vec probes = { 0 };

	vec_for_each(probe, &file->probes)
		if (probe->cookie & roles)
			*vec_push(&probes) = (struct uprobe){ probe->offset, 0,
							      probe->cookie | attachment->kind };
	int result = keeper_attach_uprobes(&attachment->window->keeper,
					   attachment->window->bpf->progs.on_tls_call,
					   file->elf->fd, &probes, pid);

	if (result && result != -ESRCH)
		return fail(
			err, ERROR_CANNOT_PROFILE,
			"cannot place uprobes for --tls: %s. They need CONFIG_UPROBE_EVENTS, and "
			"CAP_SYS_ADMIN without uprobe_multi.",
			strerror(-result));
	return 0;
}

static int attach(struct signal_instance *self, struct error *err)
{
	bool found = false;

	if (!is_on(self))
		return 0;
	self->window->marker_probe_ns =
		probe_cost_ns(self->window->bpf->progs.on_tls_call, PROBES_AT_BOTH_ENDS);
	if (window_lease_probes(self->window, "--tls", err))
		return -1;
	for (size_t i = 0; i < ARRAY_LEN(tls_probes); i++) {
		const struct marker_spec spec = { "--tls", SOURCE_UPROBE,
						  .name = tls_probes[i].function };
		struct attachment attachment = { self->window, tls_probes[i].kind };

		/* An older OpenSSL has no _ex forms. */
		if (!window_probe_markers(self->window, &spec, attach_file, &attachment, err))
			found = true;
		else if (err->kind != ERROR_USAGE)
			return -1;
	}
	if (!found)
		return fail(err, ERROR_USAGE,
			    "--tls found no SSL_read that it can probe: the target has not loaded "
			    "OpenSSL. Go and Java have their own TLS. Leave out --tls.");
	return 0;
}

const struct signal tls_signal = {
	.open = open_tls,
	.configure = configure,
	.attach = attach,
};
