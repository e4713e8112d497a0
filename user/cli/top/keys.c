#include "cli/top/keys.h"

#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "render/top/view.h"
#include "util/alloc.h"

#define ESCAPE_DELAY_MS 50
#define LONGEST_SEQUENCE 16

/* What follows ESC [ or ESC O on the VT220, xterm, rxvt, screen and the Linux console. */
static const struct {
	const char *ending;
	int key;
} sequences[] = {
	{ "A", TOP_KEY_UP },	{ "B", TOP_KEY_DOWN },	   { "C", TOP_KEY_RIGHT },
	{ "D", TOP_KEY_LEFT },	{ "H", TOP_KEY_HOME },	   { "1~", TOP_KEY_HOME },
	{ "7~", TOP_KEY_HOME }, { "F", TOP_KEY_END },	   { "4~", TOP_KEY_END },
	{ "8~", TOP_KEY_END },	{ "5~", TOP_KEY_PAGE_UP }, { "6~", TOP_KEY_PAGE_DOWN },
	{ "M", '\n' },
};

/* Came after an escape, and started no sequence. */
static unsigned char put_back;

/* 0 if none comes in time. */
static unsigned char read_byte(int wait_ms)
{
	unsigned char byte = put_back;

	put_back = 0;
	if (byte || poll(&(struct pollfd){ .fd = STDIN_FILENO, .events = POLLIN }, 1, wait_ms) <= 0)
		return byte;
	return read(STDIN_FILENO, &byte, 1) == 1 ? byte : 0;
}

static int read_sequence(void)
{
	char ending[LONGEST_SEQUENCE + 1] = { 0 };

	/* Parameters are below '@'. The Linux console's F1 to F5 have a second '['. */
	for (size_t i = 0; i < LONGEST_SEQUENCE; i++) {
		unsigned char byte = read_byte(ESCAPE_DELAY_MS);

		ending[i] = (char)byte;
		if (!byte || (byte >= '@' && byte != '['))
			break;
	}
	for (size_t i = 0; i < ARRAY_LEN(sequences); i++)
		if (strcmp(ending, sequences[i].ending) == 0)
			return sequences[i].key;
	return TOP_KEY_OTHER;
}

int top_keys_next(void)
{
	unsigned char byte = read_byte(0);

	if (byte == '\b')
		return TOP_KEY_ERASE;
	if (byte != TOP_KEY_ESCAPE)
		return byte == '\r' ? '\n' : byte;
	byte = read_byte(ESCAPE_DELAY_MS);
	if (byte == '[' || byte == 'O')
		return read_sequence();
	put_back = byte;
	return TOP_KEY_ESCAPE;
}
