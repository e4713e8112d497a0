/*
 * --tls: the bytes that pass through OpenSSL. What is written goes with the thread's next write to
 * a socket, and what is read belongs to the socket that it has read last.
 */
#include "bpf/socket/tracing.h"
#include "bpf/tls/types.h"

static __always_inline void note_write(struct thread_tls *tls, __u64 address, __u64 bytes)
{
	/* Several can fill one record buffer before it is sent. The first is gone if it never was.
	 */
	if (tls->written.length && this_jiffy() - tls->written_jiffy <= 1 &&
	    address != tls->written.address) {
		tls->more_written += bytes;
		return;
	}
	tls->written.address = address;
	tls->written.length = bytes;
	tls->written_jiffy = this_jiffy();
	tls->more_written = 0;
}

static __always_inline void end_read(struct thread *thread, long bytes)
{
	struct thread_tls *tls = &thread->tls;
	struct connection *connection = connection_at((void *)tls->socket);

	if (!connection || bytes <= 0 || (!tls->has_read && connection->trace.ssl != tls->ssl))
		return;
	bool is_inbound = connection->direction == DIRECTION_INBOUND;

	tls->has_read = false;
	tls->read.length = bytes;
	connection->trace.ssl = tls->ssl;
	if (is_inbound)
		detect_streams(connection, tls->read.address, bytes);
	if (connection->trace.followed || by_streams(connection))
		trace_io(connection, thread,
			 TRACED(is_inbound ? TRACE_READ : TRACE_RETURN, TRACE_PLAINTEXT), bytes);
}

SEC("?uprobe")
int on_tls_call(struct pt_regs *regs)
{
	struct thread *thread = current_thread();

	if (!thread)
		return 0;
	struct thread_tls *tls = &thread->tls;
	__u64 cookie = bpf_get_attach_cookie(regs), count = PT_REGS_PARM3(regs);
	int result = PT_REGS_RC(regs);

	tally(TALLY_MARKER_PROBES, 1);
	if (cookie & TLS_WRITES) {
		note_write(tls, PT_REGS_PARM2(regs), count & 0x7fffffff);
	} else if (cookie & MARK_ENTRY) {
		tls->ssl = PT_REGS_PARM1(regs);
		tls->read.address = PT_REGS_PARM2(regs);
		tls->count_at = cookie & TLS_COUNTS_APART ? PT_REGS_PARM4(regs) : 0;
	} else if (tls->ssl) {
		end_read(thread,
			 result > 0 && tls->count_at ? (int)user_word(tls->count_at) : result);
		tls->ssl = 0;
	}
	return 0;
}
