#include "tests/unit/protocols/listener.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The listener checks each name, and that a request has at most one reply. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct piece recording = { .bytes = data, .length = size };
	const size_t steps[] = { SIZE_MAX, 1 + size % 7 };

	for (size_t i = 0; size && i < ARRAY_LEN(steps); i++) {
		struct listener listener = replay(recording, steps[i]);

		decoder_resume(listener.decoder, true);
		require(decoder_is_idle(listener.decoder));
		listener_free(&listener);
	}
	return 0;
}
