/*
 * SQL functions for MariaDB, with the locking faults that no released server has. The drill finds
 * a line by the comment at its end.
 */
#include <pthread.h>
#include <stdbool.h>
#include <unistd.h>

/* The server passes arguments that none of these needs. It refuses a function without NAME_init. */
#define SQL_FUNCTION(name)                                                                         \
	bool name##_init(void)                                                                     \
	{                                                                                          \
		return false;                                                                      \
	}                                                                                          \
	long long name(void)

static pthread_mutex_t accounts = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t journal = PTHREAD_MUTEX_INITIALIZER;
static long long balance;

SQL_FUNCTION(ledger_debit)
{
	pthread_mutex_lock(&accounts);
	usleep(100 * 1000);
	pthread_mutex_lock(&journal); /* debit waits */
	balance--;
	pthread_mutex_unlock(&journal);
	pthread_mutex_unlock(&accounts);
	return 0;
}

SQL_FUNCTION(ledger_credit)
{
	pthread_mutex_lock(&journal);
	usleep(100 * 1000);
	pthread_mutex_lock(&accounts); /* credit waits */
	balance++;
	pthread_mutex_unlock(&accounts);
	pthread_mutex_unlock(&journal);
	return 0;
}

SQL_FUNCTION(ledger_audit)
{
	pthread_mutex_lock(&accounts);
	usleep(20 * 1000);
	pthread_mutex_unlock(&accounts);
	return 0;
}

SQL_FUNCTION(ledger_balance)
{
	long long seen;

	pthread_mutex_lock(&accounts);
	seen = balance;
	pthread_mutex_unlock(&accounts);
	return seen;
}
