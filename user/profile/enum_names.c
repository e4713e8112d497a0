#include "profile/enum_names.h"

#include <string.h>

const char *enum_name(const char *const names[], unsigned int value)
{
	for (unsigned int known = 0; names[known]; known++)
		if (known == value)
			return names[known];
	return "unknown";
}

int enum_value(const char *const names[], const char *name)
{
	for (int value = 0; names[value]; value++)
		if (strcmp(names[value], name) == 0)
			return value;
	return -1;
}
