#include "collect/kernel/peers.h"

#include <arpa/inet.h>
#include <string.h>

const char *peer_text(const struct peer *peer, struct profile *profile)
{
	static const __u8 mapped_ipv4[12] = { [10] = 0xff, [11] = 0xff };
	bool mapped = peer->family == AF_INET6 &&
		      !memcmp(peer->address, mapped_ipv4, sizeof(mapped_ipv4));
	int family = mapped ? AF_INET : peer->family;
	char host[INET6_ADDRSTRLEN];

	if (!inet_ntop(family, peer->address + (mapped ? sizeof(mapped_ipv4) : 0), host,
		       sizeof(host)))
		return profile_text(profile, "");
	return profile_textf(profile, family == AF_INET ? "%s:%u" : "[%s]:%u", host,
			     ntohs(peer->port));
}

const char *peer_object_text(const struct perfbpf_bpf *bpf, uint64_t key, struct profile *profile)
{
	struct object object;

	if (bpf_map_lookup_elem(bpf_map__fd(bpf->maps.objects), &key, &object))
		return profile_text(profile, "");
	if (object.peer.family != AF_UNIX)
		return peer_text(&object.peer, profile);
	if (!object.path[0])
		object.path[0] = '@';
	return profile_textf(profile, "%.*s", UNIX_PATH_SIZE, object.path);
}
