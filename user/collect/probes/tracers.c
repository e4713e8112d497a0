#include "collect/probes/tracers.h"

#include "collect/kernel/loader.h"

static int drop_alarm(void *context, void *alarm, size_t size)
{
	(void)context;
	(void)alarm;
	(void)size;
	return 0;
}

int tracers_open(struct tracers *tracers, struct perfbpf_bpf *bpf, struct error *err)
{
	tracers->bpf = bpf;
	tracers->alarms = ring_open(bpf->maps.tracer_alarms, drop_alarm, NULL, err);
	return tracers->alarms ? 0 : -1;
}

bool tracers_attached(const struct perfbpf_bpf *bpf)
{
	const volatile struct task_control *control = &bpf->bss->task_control;

	return control->traced_threads > 0;
}

/* Keepers poll the same ring, so an alarm stays in it until its tracer has gone. */
bool tracers_present(struct tracers *tracers)
{
	const volatile struct task_control *control = &tracers->bpf->bss->task_control;
	__u64 alarms = control->tracer_alarms;

	if (tracers_attached(tracers->bpf))
		return true;
	if (alarms == tracers->alarms_taken)
		return false;
	ring_buffer__consume(tracers->alarms);
	tracers->alarms_taken = alarms;
	return true;
}

void tracers_close(struct tracers *tracers)
{
	ring_buffer__free(tracers->alarms);
}
