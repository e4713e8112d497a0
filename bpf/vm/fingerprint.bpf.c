/*
 * Tells apart the places in a language's code. That is needed at most waits, and a read of the
 * target's memory costs the same for a word as for many, so these read more at once than a walk.
 */
#include "bpf/vm/fingerprint.h"

#include "bpf/base/buckets.h"
#include "bpf/vm/hotspot.h"

#define SCANNED_LINKS 64 /* one bit for each */
#define COPIED_WORDS (2 * SCANNED_LINKS)

/* What a call leaves on the stack. Compiled code keeps that aligned, but has any value in `fp`. */
struct link {
	__u64 fp, return_address;
};

PER_CPU(__u64[COPIED_WORDS]) frame_words SEC(".maps");

static __always_inline __u64 word_at(const __u64 *words, __u64 offset)
{
	return words[bounded(offset / sizeof(*words), COPIED_WORDS)];
}

static __always_inline void copy_words(const struct vm_cursor *cursor, __u64 from, __u64 *words,
				       __u64 bytes)
{
	peek(cursor, from, words, bounded(bytes, COPIED_WORDS * sizeof(*words) + 1));
}

__u64 mix_python_calls(const struct vm_config *vm, const struct vm_cursor *cursor)
{
	__u64 *words = only_entry(&frame_words);

	if (!vm || !cursor || !words)
		return 0;

	const struct python_layout *at = &vm->python.at;
	__u64 position = min_u64(at->frame_lasti, at->frame_instruction); /* one is NO_MEMBER */
	__u64 last = max_u64(position, max_u64(at->frame_code, at->frame_previous));
	__u64 hash = 0, frame = cursor->next;

#pragma nounroll
	for (int i = 0; i < FINGERPRINT_FRAMES && frame; i++) {
		copy_words(cursor, frame, words, last + sizeof(*words));
		hash = mix(hash,
			   word_at(words, at->frame_code) << 32 | (__u32)word_at(words, position));
		frame = word_at(words, at->frame_previous);
	}
	return hash;
}

__u64 mix_ruby_calls(const struct vm_config *vm, const struct vm_cursor *cursor)
{
	__u64 *words = only_entry(&frame_words);

	if (!vm || !cursor || !words || !cursor->next)
		return 0;

	const struct ruby_layout *at = &vm->ruby;
	__u64 bytes = min_u64(cursor->scratch - cursor->next, COPIED_WORDS * sizeof(*words));
	__u64 hash = 0, pc = at->frame_pc;

	copy_words(cursor, cursor->next, words, bytes);
#pragma nounroll
	for (int i = 0; i < FINGERPRINT_FRAMES && pc < bytes; i++, pc += at->frame_bytes)
		hash = mix(hash, word_at(words, pc));
	return hash;
}

/* Mixes whatever looks like a return into Java code. Marks those into the interpreter. */
static __always_inline __u64 mix_returns(const struct hotspot_walk_layout *at,
					 const struct link *links, __u64 *interpreted)
{
	__u64 hash = 0;

#pragma nounroll
	for (int i = SCANNED_LINKS - 1; i >= 0; i--) {
		__u64 to = links[i].return_address;

		hash = hash * 31 + (to & mask_if_below(to - at->code_start, at->code_bytes));
		*interpreted = 2 * *interpreted -
			       mask_if_below(to - at->interpreter_start, at->interpreter_bytes);
	}
	return hash;
}

/*
 * No frame's size is known here. An interpreted frame has its position in a slot. Compiled frames
 * break the chain of those, and the next return into the interpreter takes it up again.
 */
__u64 mix_java_calls(const struct vm_config *vm, const struct vm_cursor *cursor)
{
	struct link *links = only_entry(&frame_words);

	if (!vm || !cursor || !links || !cursor->next)
		return 0;
	peek(cursor, cursor->next, links, SCANNED_LINKS * sizeof(*links));

	const struct hotspot_walk_layout *at = &vm->hotspot;
	__u64 interpreted = 0, hash = mix_returns(at, links, &interpreted), fp = cursor->scratch;

#pragma nounroll
	for (int i = 0; i < FINGERPRINT_FRAMES; i++) {
		struct link link;

		if (!is_near_sp(cursor, fp)) {
			if (!interpreted)
				break;
			fp = cursor->next + highest_bit(interpreted & -interpreted) * sizeof(link);
			interpreted &= interpreted - 1;
		}
		peek(cursor, fp, &link, sizeof(link));
		if (link.return_address - at->interpreter_start >= at->interpreter_bytes) {
			fp = 0;
			continue;
		}

		__u64 passed = (fp - cursor->next) / sizeof(link);

		interpreted &=
			~1ULL << passed % SCANNED_LINKS & mask_if_below(passed, SCANNED_LINKS);
		fp = link.fp;
		if (is_near_sp(cursor, fp))
			hash = mix(hash, peek_word(cursor, fp + HOTSPOT_BCP_SLOT * sizeof(__u64)));
	}
	return hash;
}
