#include "cli/commands/commands.h"
#include "cli/console.h"
#include "cli/gate.h"
#include "cli/signals.h"
#include "cli/target_options.h"
#include "cli/version.h"

static int serve(struct options *options, struct error *err)
{
	int result = 1;

	if (target_options_or_all(options, err))
		return -1;
	options->serve.version = VERSION;
	signals_catch(0);
	console_survive_write_errors();

	struct server *server = server_open(&options->serve, &options->collect, err);

	if (!server)
		return -1;
	console_say("serving http://%s/metrics", server_address(server));
	while (result > 0 && !signals_caught())
		result = server_step(server, err);
	if (result == 0)
		console_say("the target is gone, so there is nothing left to serve");
	server_close(server);
	return result < 0 ? -1 : 0;
}

int command_serve(struct options *options, struct error *err)
{
	struct gate gate;
	int result;

	if (gate_open(&options->gate, &gate, err) < 0)
		return -1;
	options->serve.record.rules = &gate.budgets;
	options->serve.record.say = console_say;
	result = serve(options, err);
	options->serve.record.rules = NULL;
	gate_free(&gate);
	return result;
}
