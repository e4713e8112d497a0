/*
 * The static link puts these in place of glibc's name lookups, which load shared libraries. Only
 * libevent's HTTP client calls them, and perfbpf uses only its server.
 */
#include <netdb.h>
#include <stddef.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
__typeof__(getaddrinfo) __wrap_getaddrinfo;
__typeof__(getprotobynumber) __wrap_getprotobynumber;
__typeof__(getservbyname) __wrap_getservbyname;

int __wrap_getaddrinfo(const char *host, const char *service, const struct addrinfo *hints,
		       struct addrinfo **found)
{
	(void)host;
	(void)service;
	(void)hints;
	(void)found;
	return EAI_FAIL;
}

struct protoent *__wrap_getprotobynumber(int number)
{
	(void)number;
	return NULL;
}

struct servent *__wrap_getservbyname(const char *name, const char *protocol)
{
	(void)name;
	(void)protocol;
	return NULL;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
