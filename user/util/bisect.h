#pragma once

#include <stddef.h>

/* Of the indexes `i` below `count`, the first that fails `test`, which all later ones fail too. */
#define bisect(i, count, test)                                                                     \
	({                                                                                         \
		size_t low_ = 0, high_ = (count);                                                  \
		while (low_ < high_) {                                                             \
			const size_t i = low_ + (high_ - low_) / 2;                                \
			if (test)                                                                  \
				low_ = (i) + 1;                                                    \
			else                                                                       \
				high_ = (i);                                                       \
		}                                                                                  \
		low_;                                                                              \
	})
