/* Known allocations through the C++ library. Each pair of lines shares the library's functions. */
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "../workload.h"

template <typename Type> static OPAQUE void use(const Type &value)
{
	asm volatile("" : : "r"(&value) : "memory");
}

static OPAQUE void fill(int round)
{
	std::vector<long> first, second;
	std::map<int, long> tree;
	std::unordered_map<int, long> table;
	std::string name, title;

	first.push_back(round); /* line: first vector */
	if (round % 3 == 0)
		second.push_back(round); /* line: second vector */
	name.append(100, 'n');		 /* line: first string */
	if (round % 3 == 0)
		title.append(100, 't');	    /* line: second string */
	tree[round] = 1;		    /* line: map */
	table[round] = 1;		    /* line: unordered_map */
	use(std::make_shared<long>(round)); /* line: make_shared */
	use(first), use(second), use(name), use(title), use(tree), use(table);
}

/* With any argument, it goes on for ever. */
int main(int argc, char **)
{
	/* An optimizer puts this code inside one of the library's functions. */
	std::function<void(int)> callback = [](int round) {
		std::vector<char> first, second;

		first.push_back('a'); /* line: first in callback */
		if (round % 3 == 0)
			second.push_back('b'); /* line: second in callback */
		use(first), use(second);
	};

	use(callback);
	for (int round = 0; round<300; round = argc> 1 ? (round + 1) % 300 : round + 1) {
		fill(round);
		callback(round);
	}
}
