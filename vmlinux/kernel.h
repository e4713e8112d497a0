/*
 * The kernel types that bpf/ reads, with only the members that it reads. CO-RE finds their real
 * offsets when the programs load, so the build needs neither kernel headers nor BTF.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <linux/types.h>

#define TASK_RUNNING 0x0
#define TASK_UNINTERRUPTIBLE 0x2
#define TASK_STOPPED_OR_TRACED 0xc
#define TASK_FROZEN 0x8000
#define TASK_DEAD 0x80
#define TASK_WAKING 0x200
#define PF_IO_WORKER 0x10
#define PF_KTHREAD 0x200000

#define SIGURG 23
#define SA_ONSTACK 0x08000000

#define S_IFMT 0170000
#define S_IFSOCK 0140000
#define S_IFREG 0100000
#define S_IFBLK 0060000
#define S_IFIFO 0010000

#define AF_UNIX 1
#define AF_INET 2
#define AF_INET6 10
#define SOCK_STREAM 1
#define SOCK_SEQPACKET 5
#define SOCK_DGRAM 2
#define IPPROTO_TCP 6
#define IPPROTO_UDP 17
#define IPPROTO_MPTCP 262
#define TCP_ESTABLISHED 1
#define TCP_SYN_SENT 2
#define TCP_CLOSE 7
#define TCP_CLOSE_WAIT 8
#define TCP_LISTEN 10
#define RCV_SHUTDOWN 1
#define SEND_SHUTDOWN 2
#define SHUTDOWN_MASK 3
#define SOCK_NOSPACE 2
#define MSG_PEEK 0x2
#define MSG_ERRQUEUE 0x2000
#define EAGAIN 11
#define EEXIST 17
#define EPIPE 32
#define EINPROGRESS 115
#define ERESTARTSYS 512
#define ERESTART_RESTARTBLOCK 516
#define MAX_ERRNO 4095

#define FUTEX_WAIT 0
#define FUTEX_LOCK_PI 6
#define FUTEX_WAIT_BITSET 9
#define FUTEX_LOCK_PI2 13
#define FUTEX_CMD_MASK 0x7f
#define FUTEX_PRIVATE_FLAG 0x80
#define FUTEX_WAITERS 0x80000000U

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

#if defined(__TARGET_ARCH_x86)
#define TS_COMPAT 0x2

struct pt_regs {
	unsigned long r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di;
	unsigned long orig_ax, ip, cs, flags, sp, ss;
};

struct thread_info {
	__u32 status;
};

struct thread_struct {
	unsigned long fsbase;
};
#elif defined(__TARGET_ARCH_arm64)
#define TIF_32BIT 22

struct user_pt_regs {
	__u64 regs[31], sp, pc, pstate;
};

struct pt_regs {
	__u64 regs[31], sp, pc, pstate, orig_x0;
	__s32 syscallno;
};

struct thread_info {
	unsigned long flags;
};

struct thread_struct {
	struct {
		unsigned long tp_value;
	} uw;
};
#else
#error "perfbpf supports x86-64 and arm64"
#endif

typedef struct {
	int counter;
} atomic_t;

struct refcount_struct {
	atomic_t refs;
};

struct pid_namespace;

struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned int level;
	struct upid numbers[1];
};

struct sched_entity {
	__u64 sum_exec_runtime, prev_sum_exec_runtime, nr_migrations;
};

struct list_head {
	struct list_head *next, *prev;
};

struct hrtimer {
	__s64 _softexpires;
};

struct cfs_bandwidth {
	__s64 period;
	__u64 quota, throttled_time;
	struct hrtimer period_timer;
	struct list_head throttled_cfs_rq;
};

struct task_group {
	struct task_group *parent;
	struct cfs_bandwidth cfs_bandwidth;
};

struct kernfs_node {
	__u64 id;
};

struct cgroup_root {
	int hierarchy_id;
};

struct cgroup_subsys_state {
	struct cgroup_subsys_state *parent;
};

struct cgroup {
	struct cgroup_subsys_state self;
	struct kernfs_node *kn;
	struct cgroup_root *root;
};

struct cgrp_cset_link {
	struct cgroup *cgrp;
	struct list_head cgrp_link;
};

struct css_set {
	struct cgroup *dfl_cgrp;
	struct list_head cgrp_links;
};

struct cpumask {
	unsigned long bits[1];
};

struct sigaction {
	unsigned long sa_flags;
};

struct k_sigaction {
	struct sigaction sa;
};

struct sighand_struct {
	struct k_sigaction action[64];
};

struct signal_struct {
	atomic_t live;
	struct list_head thread_head;
};

struct inode {
	unsigned short i_mode;
	unsigned long i_ino;
};

struct qstr {
	__u64 hash_len;
	const unsigned char *name;
};

struct dentry {
	struct dentry *d_parent;
	struct qstr d_name;
};

struct vfsmount {
	struct dentry *mnt_root;
};

struct mount {
	struct mount *mnt_parent;
	struct dentry *mnt_mountpoint;
	struct vfsmount mnt;
};

struct path {
	struct vfsmount *mnt;
	struct dentry *dentry;
};

struct file {
	struct path f_path;
	struct inode *f_inode;
	void *private_data;
};

struct fdtable {
	unsigned int max_fds;
	struct file **fd;
};

struct files_struct {
	struct fdtable *fdt;
};

struct mm_struct {
	unsigned long start_code, end_code, start_stack, arg_start, arg_end;
	struct file *exe_file;
};

struct linux_binprm {
	const char *filename;
};

struct sched_info {
	unsigned long long last_arrival;
};

struct task_io_accounting {
	__u64 syscr, syscw, read_bytes;
};

struct task_struct {
	struct thread_info thread_info;
	struct thread_struct thread;
	struct mm_struct *mm;
	unsigned int in_execve : 1, frozen : 1;
	struct sched_info sched_info;
	unsigned int __state;
	unsigned int flags, ptrace;
	int on_cpu;
	int prio;
	unsigned long nvcsw, nivcsw;
	struct sched_entity se;
	struct task_group *sched_task_group;
	struct css_set *cgroups;
	unsigned long min_flt, maj_flt;
	struct task_io_accounting ioac;
	struct cpumask cpus_mask;
	int exit_state;
	unsigned int in_iowait : 1;
	int pid, tgid;
	struct task_struct *real_parent, *group_leader;
	struct pid *thread_pid;
	struct list_head thread_node;
	int *clear_child_tid;
	void *worker_private;
	__u64 start_time;
	char comm[16];
	struct files_struct *files;
	struct signal_struct *signal;
	struct sighand_struct *sighand;
	size_t sas_ss_sp, sas_ss_size;
};

struct io_wq_work_node {
	struct io_wq_work_node *next;
};

struct io_wq_work_list {
	struct io_wq_work_node *first;
};

struct io_wq_work {
	struct io_wq_work_node list;
};

struct io_worker {
	struct io_wq_work *cur_work;
};

struct io_submit_state {
	struct io_wq_work_list compl_reqs;
};

struct io_uring {
	__u32 tail;
};

struct io_rings {
	struct io_uring sq;
};

struct io_ring_ctx {
	struct io_rings *rings;
	struct io_submit_state submit_state;
};

struct io_kiocb {
	struct file *file;
	struct io_ring_ctx *ctx;
	struct io_wq_work_node comp_list;
	struct io_wq_work work;
};

struct seq_file;

struct bpf_iter_meta {
	struct seq_file *seq;
};

struct bpf_iter__task {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
};

struct net;

typedef struct {
	struct net *net;
} possible_net_t;

struct in6_addr {
	__u8 bytes[16];
};

struct sock_common {
	__be32 skc_daddr;
	struct in6_addr skc_v6_daddr;
	__be16 skc_dport;
	__u16 skc_num;
	unsigned short skc_family;
	unsigned char skc_state;
	possible_net_t skc_net;
};

struct sk_buff_head {
	struct sk_buff *next;
	__u32 qlen;
};

struct wait_queue_head {
	struct list_head head;
};

struct wait_queue_entry {
	void *private;
	struct list_head entry;
};

struct eventpoll {
	struct wait_queue_head wq, poll_wait;
};

struct epitem {
	struct eventpoll *ep;
};

struct eppoll_entry {
	struct epitem *base;
	struct wait_queue_entry wait;
};

struct socket_wq {
	struct wait_queue_head wait;
};

struct sock {
	struct sock_common __sk_common;
	struct sk_buff_head sk_receive_queue;
	__u16 sk_type, sk_protocol;
	__u8 sk_shutdown;
	atomic_t sk_drops;
	struct refcount_struct sk_wmem_alloc;
	int sk_sndbuf;
	__u32 sk_ack_backlog, sk_max_ack_backlog;
	struct socket *sk_socket;
	struct socket_wq *sk_wq;
};

struct socket {
	unsigned long flags;
	struct file *file;
	struct sock *sk;
};

struct inet_sock {
	__be16 inet_sport;
};

struct request_sock {
	struct sock *sk;
};

struct request_sock_queue {
	__u8 rskq_defer_accept;
	struct request_sock *rskq_accept_head, *rskq_accept_tail;
};

struct inet_connection_sock {
	struct request_sock_queue icsk_accept_queue;
	struct {
		__u8 pingpong;
		__u32 lrcvtime;
	} icsk_ack;
};

struct tcp_sock {
	struct inet_connection_sock inet_conn;
	__u32 write_seq, snd_nxt, snd_una, rcv_nxt, copied_seq;
	__u32 data_segs_in, data_segs_out, segs_out, lsndtime, snd_wnd, mss_cache;
	__u64 bytes_sent, bytes_retrans, bytes_acked, bytes_received;
	__u64 tcp_mstamp, tcp_clock_cache;
};

struct sockaddr_un {
	char sun_path[108];
};

struct unix_address {
	struct refcount_struct refcnt;
	int len;
	struct sockaddr_un name[1];
};

struct mptcp_sock {
	struct sock *first;
};

struct unix_sock {
	struct unix_address *addr;
	struct sock *peer;
};

struct sk_buff {
	unsigned int len;
	unsigned char *data;
};

#pragma clang attribute pop
