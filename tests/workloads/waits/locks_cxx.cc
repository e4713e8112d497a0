// Two threads that take a std::mutex and a std::shared_mutex, both on the heap, in opposite orders.
#include <atomic>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <thread>

struct Bank {
	std::mutex ledger;
	std::shared_mutex index;
	std::atomic<int> holding{ 0 };

	void meet()
	{
		for (holding++; holding < 2;)
			std::this_thread::yield();
	}

	void debit()
	{
		std::lock_guard first(ledger);
		meet();
		std::lock_guard second(index); // line: debit
	}

	void credit()
	{
		std::lock_guard first(index);
		meet();
		std::lock_guard second(ledger); // line: credit
	}
};

int main()
{
	auto bank = std::make_unique<Bank>();
	std::thread other(&Bank::debit, bank.get());

	bank->credit();
	other.join();
}
