/* Spins in a method that is inlined twice over. The tests find its lines by their comments. */
#include <ctime>

#define INLINED inline __attribute__((always_inline))

static volatile unsigned long total;

namespace shop
{
struct Cart {
	INLINED void add(unsigned long count)
	{
		/* clang-format off */
		for (unsigned long i = 0; i < count; i++) total = total + i; /* in add */
		/* clang-format on */
	}
};

namespace
{
INLINED void fill(Cart &cart, unsigned long count)
{
	cart.add(count); /* in fill */
}
} // namespace

__attribute__((noinline)) void checkout(unsigned long count)
{
	Cart cart;

	fill(cart, count); /* in checkout */
}
} // namespace shop

extern "C" __attribute__((noinline)) void serve_order(unsigned long count)
{
	shop::checkout(count);
	total = 0;
}

int main(int argc, char **)
{
	while (clock() < CLOCKS_PER_SEC / 3)
		serve_order(1000000UL * argc);
}
