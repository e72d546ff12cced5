// A healthy rank with a thread in each kind of call that a ptrace stop ends with EINTR, and one that alternates between
// work and short waits. It runs until a file named "go" exists, and then says how often its calls were interrupted.
#define _GNU_SOURCE
#include <errno.h>
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

enum Kind { kEpoll, kTimedRead, kSignalWait, kSemaphore, kAlternating, kKinds };

static atomic_int interrupted;

static void work_a_millisecond(void) {
  const clock_t start = clock();
  while (clock() - start < CLOCKS_PER_SEC / 1000) {
    for (volatile int step = 0; step < 1000; ++step) {
    }
  }
}

static void* sleep_in(void* which) {
  const enum Kind kind = (enum Kind)(long)which;
  const struct timespec second = {.tv_sec = 1};
  const int poller = epoll_create(1);
  const int semaphore = semget(IPC_PRIVATE, 1, 0600);
  int pair[2];
  socketpair(AF_UNIX, SOCK_STREAM, 0, pair);
  setsockopt(pair[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = 1}, sizeof(struct timeval));
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGUSR2);
  while (access("go", F_OK) != 0) {
    struct epoll_event event;
    long result = 0;
    if (kind == kAlternating) work_a_millisecond();
    if (kind == kEpoll || kind == kAlternating) result = epoll_wait(poller, &event, 1, kind == kEpoll ? 1000 : 1);
    if (kind == kTimedRead) result = read(pair[0], &event, 1);
    if (kind == kSignalWait) result = sigtimedwait(&signals, NULL, &second);
    if (kind == kSemaphore) result = semtimedop(semaphore, &(struct sembuf){.sem_op = -1}, 1, &second);
    if (result < 0 && errno == EINTR) ++interrupted;
  }
  semctl(semaphore, 0, IPC_RMID);
  return NULL;
}

int main(void) {
  MPI_Init(NULL, NULL);
  pthread_t threads[kKinds];
  for (long kind = kEpoll + 1; kind < kKinds; ++kind) {
    pthread_create(&threads[kind], NULL, sleep_in, (void*)kind);
    pthread_setname_np(threads[kind], "sleeper");
  }
  puts("asleep");
  fflush(stdout);
  sleep_in((void*)kEpoll);
  for (long kind = kEpoll + 1; kind < kKinds; ++kind) pthread_join(threads[kind], NULL);
  printf("interrupted %d times\n", interrupted);
  fflush(stdout);
  return MPI_Finalize();
}
