/*
 * routes MODEL REDIS_PORT: an HTTP server whose routes have known costs. It prints its port.
 * MODEL is threads (one for each connection), processes (the same), loop, or pool (one thread reads
 * and writes, and three work).
 */
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))
#define JOBS 256
#define WORKERS 3

struct job {
	int fd, status;
	char text[4096];
};

struct queue {
	struct job *jobs[JOBS];
	unsigned int first, end;
};

static int redis_port, done_fd;
static __thread int redis;
static struct queue waiting, done;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_job = PTHREAD_COND_INITIALIZER;
static void *volatile block;

static double cpu_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

KEEP static int burn(double ms)
{
	for (double end = cpu_ms() + ms; cpu_ms() < end;)
		for (volatile int i = 0; i < 5000; i++)
			;
	return 0;
}

KEEP static int allocate(size_t bytes)
{
	free(block = malloc(bytes));
	return 0;
}

static struct sockaddr_in loopback(int port)
{
	return (struct sockaddr_in){ AF_INET, htons(port), { htonl(INADDR_LOOPBACK) }, { 0 } };
}

KEEP static int ask_redis(const char *command)
{
	const struct sockaddr_in address = loopback(redis_port);
	char reply[256];

	if (!redis && connect(redis = socket(AF_INET, SOCK_STREAM, 0), &address, sizeof(address)))
		exit(1);
	return write(redis, command, strlen(command)) <= 0 ||
	       read(redis, reply, sizeof(reply)) <= 0;
}

KEEP static int light(void)
{
	return burn(3) + allocate(1000) + 200;
}

KEEP static int medium(void)
{
	return burn(6) + 200;
}

KEEP static int heavy(void)
{
	return burn(12) + allocate(9000) + 200;
}

KEEP static int nap(void)
{
	return usleep(10000) + 200;
}

KEEP static int orders(void)
{
	int failed = ask_redis("*2\r\n$8\r\nSMEMBERS\r\n$6\r\norders\r\n");

	for (int i = 0; i < 20; i++)
		failed += ask_redis("*2\r\n$3\r\nGET\r\n$5\r\norder\r\n");
	return failed ? 502 : 200;
}

/* Computes first, and then waits more often than a thread's history has room for. */
KEEP static int long_story(void)
{
	burn(20);
	for (int i = 0; i < 100; i++)
		usleep(100);
	return 200;
}

KEEP static int rebuild_index(void)
{
	return burn(40) + 200;
}

KEEP static int search(void)
{
	static int calls;

	burn(0.5);
	return __sync_add_and_fetch(&calls, 1) % 100 ? 200 : rebuild_index() + burn(0);
}

static int handle(const char *request)
{
	static const struct {
		const char *start;
		int (*run)(void);
	} routes[] = {
		{ "GET /light", light },      { "GET /medium", medium }, { "GET /heavy", heavy },
		{ "GET /nap", nap },	      { "GET /orders", orders }, { "GET /search", search },
		{ "GET /story", long_story },
	};

	for (size_t i = 0; i < sizeof(routes) / sizeof(*routes); i++)
		if (!strncmp(request, routes[i].start, strlen(routes[i].start)))
			return routes[i].run();
	return strncmp(request, "GET /fail", strlen("GET /fail")) ? 200 : 500;
}

static int take(struct job *job)
{
	ssize_t bytes = read(job->fd, job->text, sizeof(job->text) - 1);

	if (bytes <= 0)
		close(job->fd);
	return bytes > 0;
}

static void reply(const struct job *job)
{
	dprintf(job->fd, "HTTP/1.1 %d X\r\nContent-Length: 3\r\n\r\nok\n", job->status);
}

static void *serve(void *fd)
{
	for (struct job job = { .fd = (int)(long)fd }; take(&job); reply(&job))
		job.status = handle(job.text);
	return NULL;
}

static void push(struct queue *queue, struct job *job)
{
	pthread_mutex_lock(&mutex);
	queue->jobs[queue->end++ % JOBS] = job;
	pthread_mutex_unlock(&mutex);
}

static struct job *pop(struct queue *queue)
{
	pthread_mutex_lock(&mutex);
	while (queue == &waiting && queue->first == queue->end)
		pthread_cond_wait(&has_job, &mutex);
	struct job *job = queue->first == queue->end ? NULL : queue->jobs[queue->first++ % JOBS];

	pthread_mutex_unlock(&mutex);
	return job;
}

static void *work(void *unused)
{
	for (struct job *job; (job = pop(&waiting)); eventfd_write(done_fd, 1)) {
		job->status = handle(job->text);
		push(&done, job);
	}
	return unused;
}

static void watch(int set, int fd)
{
	epoll_ctl(set, EPOLL_CTL_ADD, fd, &(struct epoll_event){ EPOLLIN, { .fd = fd } });
}

static void finish_jobs(void)
{
	eventfd_read(done_fd, &(eventfd_t){ 0 });
	for (struct job *job; (job = pop(&done)); free(job))
		reply(job);
}

static void begin_job(int fd, int has_pool)
{
	struct job *job = calloc(1, sizeof(*job));

	job->fd = fd;
	if (!take(job)) {
		free(job);
	} else if (has_pool) {
		push(&waiting, job);
		pthread_cond_signal(&has_job);
	} else {
		job->status = handle(job->text);
		reply(job);
		free(job);
	}
}

static void run_loop(int listener, int has_pool)
{
	int set = epoll_create1(0);
	pthread_t thread;

	watch(set, listener);
	watch(set, done_fd = eventfd(0, 0));
	for (int i = 0; has_pool && i < WORKERS; i++)
		pthread_create(&thread, NULL, work, NULL);
	for (struct epoll_event event;;) {
		if (epoll_wait(set, &event, 1, -1) <= 0)
			continue;
		if (event.data.fd == listener)
			watch(set, accept(listener, NULL, NULL));
		else if (event.data.fd == done_fd)
			finish_jobs();
		else
			begin_job(event.data.fd, has_pool);
	}
}

int main(int argc, char **argv)
{
	struct sockaddr_in address = loopback(0);
	int listener = socket(AF_INET, SOCK_STREAM, 0);
	pthread_t thread;

	if (argc != 3 || bind(listener, &address, sizeof(address)) || listen(listener, 128))
		return 2;
	redis_port = (int)strtol(argv[2], NULL, 10);
	setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	getsockname(listener, &address, &(socklen_t){ sizeof(address) });
	dprintf(STDOUT_FILENO, "%d\n", ntohs(address.sin_port));
	signal(SIGCHLD, SIG_IGN);
	signal(SIGPIPE, SIG_IGN);
	if (!strcmp(argv[1], "loop") || !strcmp(argv[1], "pool"))
		run_loop(listener, !strcmp(argv[1], "pool"));
	for (long fd; (fd = accept(listener, NULL, NULL)) >= 0;) {
		if (!strcmp(argv[1], "threads"))
			pthread_create(&thread, NULL, serve, (void *)fd);
		else if (fork())
			close((int)fd);
		else
			return serve((void *)fd) != NULL;
	}
	return 1;
}
