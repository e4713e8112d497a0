#pragma once

#define NS_PER_S 1000000000ULL
#define NS_PER_MS 1000000ULL
#define NS_PER_US 1000ULL
#define MS_PER_S 1000.0
#define US_PER_S 1000000.0
#define S_PER_HOUR 3600.0
#define BYTES_PER_MB (1024.0 * 1024.0)
#define SIGMAS_95 1.96 /* the half-width of a 95% interval */
#define NEVER_NS (~0ULL)
