/* The other names of systemd's units, such as sshd for ssh. A cgroup has only the unit's own. */
#pragma once

/* The name of the system unit that `name` is an alias of, for the caller to free; or NULL. */
char *unit_alias_resolve(const char *name);
