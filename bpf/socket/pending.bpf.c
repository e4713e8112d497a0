#include "bpf/socket/pending.h"

/* Makes the overtaken request the connection's own for a moment. Returns the one that was. */
static __always_inline struct request_start recall_overtaken(struct connection *connection)
{
	struct request_start newer = connection->request.start;

	connection->request.start = connection->overtaken;
	connection->overtaken.reader = 0;
	return newer;
}

int answer_overtaken(struct connection *connection, struct thread *thread)
{
	if (!connection)
		return 0;

	struct request_start newer = recall_overtaken(connection);

	request_answer(&connection->request, thread, newer.read_ns);
	connection->untimed.counted++;
	connection->request.start = newer;
	connection->request.counted = false;
	return 0;
}

__global int abandon_overtaken(struct connection *connection, __u64 now_ns)
{
	if (!connection || !connection->overtaken.reader)
		return 0;

	struct request_start newer = recall_overtaken(connection);

	count_loss(LOSS_REQUESTS, 1);
	request_abandon(&connection->request, now_ns);
	connection->request.start = newer;
	return 0;
}

int abandon_requests(struct connection *connection)
{
	if (!connection)
		return 0;

	__u64 now_ns = bpf_ktime_get_ns();

	discard_stamp(__sync_lock_test_and_set(&connection->stamp_ns, 0), now_ns);
	abandon_overtaken(connection, now_ns);
	give_up_request(connection, now_ns);
	return 0;
}
