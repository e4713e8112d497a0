#include "serve/http/address.h"

#include <arpa/inet.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "util/alloc.h"
#include "util/parse.h"

#define BACKLOG 512

static bool parse_host(char *host, in_port_t port, union address *address)
{
	size_t length = strlen(host);

	if (length > 2 && host[0] == '[' && host[length - 1] == ']') {
		host[length - 1] = '\0';
		address->v6 = (struct sockaddr_in6){ .sin6_family = AF_INET6, .sin6_port = port };
		return inet_pton(AF_INET6, host + 1, &address->v6.sin6_addr) == 1;
	}
	address->v4 = (struct sockaddr_in){ .sin_family = AF_INET,
					    .sin_port = port,
					    .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	return !length || strcmp(host, "localhost") == 0 ||
	       inet_pton(AF_INET, host, &address->v4.sin_addr) == 1;
}

int address_parse(const char *text, union address *address, struct error *err)
{
	AUTO_FREE char *host = xstrdup(text);
	char *colon = strrchr(host, ':');
	uint64_t port;

	memset(address, 0, sizeof(*address));
	if (colon && parse_integer(colon + 1, UINT16_MAX, &port)) {
		*colon = '\0';
		if (parse_host(host, htons((uint16_t)port), address))
			return 0;
	}
	return fail(err, ERROR_USAGE,
		    "--listen '%.80s' is not a numeric address and a port. Write it like "
		    "%s, [::1]:9477 or :9477.",
		    text, DEFAULT_LISTEN);
}

char *address_text(const union address *address)
{
	char host[INET6_ADDRSTRLEN];

	if (address->any.sa_family == AF_INET6)
		return xasprintf("[%s]:%u",
				 inet_ntop(AF_INET6, &address->v6.sin6_addr, host, sizeof(host)),
				 ntohs(address->v6.sin6_port));
	return xasprintf("%s:%u", inet_ntop(AF_INET, &address->v4.sin_addr, host, sizeof(host)),
			 ntohs(address->v4.sin_port));
}

bool address_is_loopback(const union address *address)
{
	const struct in6_addr *v6 = &address->v6.sin6_addr;

	if (address->any.sa_family == AF_INET)
		return ntohl(address->v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
	return IN6_IS_ADDR_LOOPBACK(v6) ||
	       (IN6_IS_ADDR_V4MAPPED(v6) && v6->s6_addr[12] == IN_LOOPBACKNET);
}

int address_listen(union address *address, struct error *err)
{
	AUTO_FREE char *text = address_text(address);
	socklen_t size =
		address->any.sa_family == AF_INET6 ? sizeof(address->v6) : sizeof(address->v4);
	int fd = socket(address->any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	const int on = 1;

	if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) == 0 &&
	    bind(fd, &address->any, size) == 0 && listen(fd, BACKLOG) == 0 &&
	    getsockname(fd, &address->any, &size) == 0)
		return fd;
	fail(err, ERROR_USAGE, "cannot listen on %s: %s. Choose another with --listen ADDR:PORT.",
	     text, strerror(errno));
	if (fd >= 0)
		close(fd);
	return -1;
}
