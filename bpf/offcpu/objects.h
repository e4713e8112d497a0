/* The files and peers that waits are for, described once each. */
#pragma once

#include "bpf/base/common.h"
#include "bpf/offcpu/types.h"

static __always_inline void read_peer(struct sock *sk, struct peer *peer)
{
	peer->family = BPF_CORE_READ(sk, __sk_common.skc_family);
	peer->port = BPF_CORE_READ(sk, __sk_common.skc_dport);
	if (peer->family == AF_INET)
		bpf_core_read(peer->address, sizeof(__be32), &sk->__sk_common.skc_daddr);
	else if (peer->family == AF_INET6 && bpf_core_field_exists(sk->__sk_common.skc_v6_daddr))
		bpf_core_read(peer->address, sizeof(peer->address), &sk->__sk_common.skc_v6_daddr);
}

static __always_inline struct unix_address *unix_address_of(struct sock *sk)
{
	return BPF_CORE_READ((struct unix_sock *)sk, addr);
}

static __always_inline void read_unix_path(struct unix_address *address, char *path)
{
	__u32 length = BPF_CORE_READ(address, len) - sizeof(short);

	bpf_core_read(path, bounded(length, UNIX_PATH_SIZE + 1), &address->name[0].sun_path);
}

/* An inode's address and number are both used again, by a file of another name. */
static __always_inline __u64 file_key(struct file *file)
{
	struct inode *inode = BPF_CORE_READ(file, f_inode);
	__u64 name = BPF_CORE_READ(file, f_path.dentry, d_name.hash_len);

	return mix(mix(BPF_CORE_READ(inode, i_ino), name), (__u64)inode);
}

/* The address is that of a struct sock or file. The first returns the key, or 0. */
__u64 describe_peer(__u64 address);
int describe_file(__u64 address, __u64 key);
