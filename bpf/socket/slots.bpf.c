#include "bpf/socket/slots.h"

#include "bpf/socket/state.h"

__u64 slots[CONNECTION_SLOTS] SEC(".bss");

#define SLOTS_TRIED 32

__global int try_slot(__u32 index, __u64 address)
{
	__u64 *slot = &slots[bounded(index, CONNECTION_SLOTS)];

	return !*slot && !__sync_val_compare_and_swap(slot, 0, address);
}

/* A list of the free ones would need a lock, which every CPU would take for every connection. */
int take_slot(struct connection *connection, __u64 address)
{
	__u32 made = min_u64(socket_control.slots_made, CONNECTION_SLOTS);
	__u32 index = socket_control.freed_slot;

	if (!connection)
		return 0;
#pragma nounroll
	for (__u32 tried = 0; tried <= SLOTS_TRIED; tried++, index++) {
		if (tried < SLOTS_TRIED && tried < made)
			index %= made;
		else if (made < CONNECTION_SLOTS)
			index = __sync_fetch_and_add(&socket_control.slots_made, 1);
		if (index < CONNECTION_SLOTS && try_slot(index, address)) {
			connection->slot = index + 1;
			return 0;
		}
	}
	socket_control.without_slot++;
	return 0;
}

int free_slot(struct connection *connection)
{
	__u32 index = connection ? __sync_lock_test_and_set(&connection->slot, 0) - 1 : ~0U;

	if (index >= CONNECTION_SLOTS)
		return 0;
	slots[bounded(index, CONNECTION_SLOTS)] = 0;
	socket_control.freed_slot = index;
	return 0;
}

__global __u64 in_flight_at(__u32 index)
{
	struct sock *sk = socket_in_slot(index);
	const struct connection *connection = sk ? connection_of(sk) : NULL;

	if (!connection || is_one_way_inbound(connection) || connection->handshake.stage)
		return 0;
	return connection->request.start.reader || has_unread_bytes(sk, connection->is_unix);
}

struct sample {
	__u32 first, slots;
	__u64 found;
};

static long add_in_flight(__u32 step, struct sample *sample)
{
	sample->found += in_flight_at((sample->first + step) % sample->slots);
	return 0;
}

__u64 count_in_flight(void)
{
	struct sample sample = { .slots = min_u64(socket_control.slots_made, CONNECTION_SLOTS) };
	__u32 size = min_u64(sample.slots, IN_FLIGHT_UNIT);

	if (!size)
		return 0;
	sample.first = bpf_get_prandom_u32() % sample.slots;
	bpf_loop(size, add_in_flight, &sample, 0);
	return sample.found * sample.slots * IN_FLIGHT_UNIT / size;
}
