#include "cli/commands/commands.h"
#include "cli/console.h"
#include "cli/gate.h"
#include "cli/signals.h"
#include "cli/target_options.h"
#include "cli/version.h"

int command_serve(struct options *options, struct error *err)
{
	AUTO_GATE struct gate gate = { 0 };
	struct serve_options serve = options->serve;
	const struct target_settings *target = &options->collect.target;
	bool has_name = target->unit || target->container || target->cgroup;
	int result = 1;

	if (serve.endpoint_metrics && options->collect.requests.endpoints == ENDPOINTS_OFF)
		return fail(err, ERROR_USAGE,
			    "--endpoint-metrics needs names. Leave out --endpoints off.");
	if (gate_open(&options->gate, &gate, err) < 0 || target_options_or_all(options, err))
		return -1;
	if (serve.follow && !has_name)
		return fail(err, ERROR_USAGE,
			    "--follow needs a name that can come back. Give --unit, --container or "
			    "--cgroup, or leave it out.");
	serve.version = VERSION;
	serve.record.rules = &gate.budgets;
	serve.record.say = console_say;
	signals_catch(0);
	console_survive_write_errors();

	struct server *server = server_open(&serve, &options->collect, err);

	if (!server)
		return -1;
	console_say("serving http://%s/metrics", server_address(server));
	if (server_is_exposed(server))
		console_say(
			"warning: anyone who can reach %s can read stacks and metrics, and start "
			"profiles. Add --token-file FILE, or listen on loopback.",
			server_address(server));
	while (result > 0 && !signals_caught())
		result = server_step(server, err);
	if (result == 0)
		console_say("the target is gone, so there is nothing left to serve%s",
			    has_name ? ". With --follow, serve waits for it to come back." : "");
	server_close(server);
	return result < 0 ? -1 : 0;
}
