#include "bpf/offcpu/objects.h"

#define MAX_PATH_STEPS 48

HASH_MAP(__u64, struct object, 16384) objects SEC(".maps");

__u64 describe_peer(__u64 address)
{
	struct sock *sk = (void *)address;
	struct unix_address *name = NULL;
	union {
		struct peer peer;
		__u64 words[3];
	} found = { .words = {} };

	read_peer(sk, &found.peer);
	if (found.peer.family == AF_UNIX) {
		name = unix_address_of(BPF_CORE_READ((struct unix_sock *)sk, peer));
		if (!name)
			return 0;
	}

	__u64 key = mix(mix(mix((__u64)name, found.words[0]), found.words[1]), found.words[2]);
	struct object *object = entry_or_loss(&objects, &key, LOSS_WAIT_CAUSES);

	if (!object)
		return 0;
	object->peer = found.peer;
	if (name)
		read_unix_path(name, object->path);
	return key;
}

struct path_walk {
	__u64 dentry, mount;
};

/* One step towards the root. bpf_d_path() is not allowed in the scheduler's tracepoints. */
__global int step_up(struct path_walk *walk, struct object *object)
{
	if (!walk || !object || object->length >= PATH_BYTES)
		return false;

	struct dentry *dentry = (void *)walk->dentry;
	struct mount *mount = (void *)walk->mount;

	if (dentry == BPF_CORE_READ(mount, mnt.mnt_root)) {
		walk->dentry = (__u64)BPF_CORE_READ(mount, mnt_mountpoint);
		walk->mount = (__u64)BPF_CORE_READ(mount, mnt_parent);
		object->complete = walk->mount == (__u64)mount;
		return !object->complete;
	}

	const void *name = BPF_CORE_READ(dentry, d_name.name);
	long bytes = bpf_probe_read_kernel_str(&object->path[bounded(object->length, PATH_BYTES)],
					       PATH_NAME_BYTES, name);

	if (bytes > 0)
		object->length += bytes;
	walk->dentry = (__u64)BPF_CORE_READ(dentry, d_parent);
	return walk->dentry != (__u64)dentry; /* pipes and the like have no parent */
}

int describe_file(__u64 address, __u64 key)
{
	struct file *file = (void *)address;
	struct object *object = entry_or_loss(&objects, &key, LOSS_WAIT_CAUSES);
	struct path_walk walk = {
		(__u64)BPF_CORE_READ(file, f_path.dentry),
		(__u64)BPF_CORE_READ(file, f_path.mnt) - bpf_core_field_offset(struct mount, mnt),
	};

	if (!object || __sync_val_compare_and_swap(&object->claimed, 0, 1))
		return 0;
	for (int step = 0; step < MAX_PATH_STEPS && step_up(&walk, object); step++)
		;
	return 0;
}
