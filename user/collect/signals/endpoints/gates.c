#include "collect/signals/endpoints/gates.h"

#include <math.h>
#include <sys/param.h>

#include "util/units.h"

#define EVENT_NS 600.0
#define BYTE_NS 0.1
#define HEAD_NS 100.0
#define DRAWN_NS (2 * EVENT_NS) /* a read and a write */
/* Of the service's CPU time: in all, and in that for bursts and for each tier's draws. */
#define TRACING_SHARE 0.003
#define BURSTS_SHARE 0.001
#define DRAW_SHARE 0.0008
/* A nearly idle service is traced in full, and a huge one gives enough with less. */
#define LEAST_CORES 0.4
#define MOST_CORES 4.0
#define CREDIT_NS (2.0 * NS_PER_MS)
#define LEAST_REVIEW_NS (250 * NS_PER_MS)
#define LONGEST_PERIOD_NS NS_PER_S
#define PIPELINES_LAST_NS (10 * NS_PER_S)
#define MOST_ONE_IN 500
#define RESPONSES_IN_A_BURST 4

void gates_charge(struct gates *gates, const struct trace_event *event)
{
	struct gate_account *account = &gates->accounts[event->service % TRACE_GATES];
	double cost_ns = EVENT_NS + BYTE_NS * event->length;

	if (event->kind == TRACE_CLOSE || event->flags & TRACE_BY_STREAMS)
		return;
	if (!account->since_ns) {
		account->since_ns = event->time_ns;
		account->cpu_ns =
			gates->kernel ? gates->kernel[event->service % TRACE_GATES].cpu_ns : 0;
		account->allowance = (struct allowance){ .credit = CREDIT_NS };
	}
	account->answers[event->tier % TIERS] += event->stands_for;
	if (event->kind == TRACE_READ && event->flags & TRACE_LATE && !event->weight) {
		account->response_ns += (double)(event->time_ns - event->arrived_ns);
		account->responses++;
	}
	if (event->kind == TRACE_READ && event->drawn != NO_EARLY_DRAW)
		account->drawn_cost_ns += cost_ns * event->drawn;
	account->full_cost_ns += cost_ns * event->weight;
	allowance_spend(&account->allowance, cost_ns);
}

void gates_note_pipelines(struct gates *gates, const struct trace_event *event, uint64_t batched_ns)
{
	struct trace_gate *gate =
		gates->kernel ? &gates->kernel[event->service % TRACE_GATES] : NULL;
	bool pipelines = batched_ns && batched_ns + PIPELINES_LAST_NS > event->time_ns;

	if (gate && gate->pipelines != pipelines)
		gate->pipelines = pipelines;
}

static uint16_t one_in(double cost_ns, double allowed_ns)
{
	return (uint16_t)fmin(fmax(ceil(cost_ns / allowed_ns), 1), MOST_ONE_IN);
}

/* Where no thread can be followed, only a request that lies within a burst is seen whole. */
static uint32_t length_bits(const struct gates *gates, const struct gate_account *account,
			    uint32_t one_in)
{
	double wanted_ns =
		fmin(RESPONSES_IN_A_BURST * account->response_ns / fmax(account->responses, 1),
		     (double)LONGEST_PERIOD_NS / one_in);

	return (uint32_t)fmax(floor(log2(wanted_ns / gates->jiffy_ns)), 0);
}

static void adjust(const struct gates *gates, struct gate_account *account, struct trace_gate *gate,
		   uint64_t now_ns)
{
	double elapsed_ns = (double)(now_ns - MIN(account->since_ns, now_ns)) + 1;
	double cores =
		fmin(fmax((double)(gate->cpu_ns - account->cpu_ns) / elapsed_ns, LEAST_CORES),
		     MOST_CORES);
	double cpu_ns = ldexp(cores * elapsed_ns, -(int)gates->halvings);
	double period_ns = (double)((uint64_t)gates->jiffy_ns * gate->one_in << gate->length_bits);

	account->allowance.per_s = TRACING_SHARE * cpu_ns / elapsed_ns * NS_PER_S;
	bool overspent = allowance_wait_ns(&account->allowance, now_ns) && gate->one_in <= 1;

	if (!overspent && elapsed_ns < fmax(LEAST_REVIEW_NS, 2 * period_ns))
		return;
	gate->is_fast = HEAD_NS * account->answers[TIER_QUICK] > DRAW_SHARE * cpu_ns;
	if (overspent || gate->one_in > 1) {
		/* Not the same limit as for leaving, or it would go back and forth. */
		bool all = !overspent && account->full_cost_ns < TRACING_SHARE * cpu_ns / 2;

		gate->one_in =
			all ? 1 : MAX(one_in(account->full_cost_ns, BURSTS_SHARE * cpu_ns), 2);
		for (enum trace_tier tier = 0; tier < TIERS; tier++)
			gate->drawn_one_in[tier] =
				all ? 1
				    : one_in(DRAWN_NS * account->answers[tier] +
						     (tier == TIER_QUICK ? account->drawn_cost_ns
									 : 0),
					     DRAW_SHARE * cpu_ns);
		gate->length_bits = length_bits(gates, account, gate->one_in);
		account->allowance.debt = 0;
	}
	*account =
		(struct gate_account){ account->allowance, now_ns, gate->cpu_ns, .responses = 0 };
}

void gates_adjust(struct gates *gates, uint64_t now_ns)
{
	for (size_t i = 0; gates->kernel && i < TRACE_GATES; i++)
		if (gates->accounts[i].since_ns)
			adjust(gates, &gates->accounts[i], &gates->kernel[i], now_ns);
}
