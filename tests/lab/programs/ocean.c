// A model code: ocean [MODE [RANK]]. The mode adds one habit of real programs, on that rank or on all.
#define _GNU_SOURCE
#include <fcntl.h>
#include <mpi.h>
#include <netdb.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/statvfs.h>
#include <sys/un.h>
#include <unistd.h>

enum { kDeadlineSeconds = 280, kHaloBytes = 32768 };

static pthread_mutex_t grid_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t log_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both_hold_one;

static void Die(const char* what) {
  perror(what);
  exit(1);
}

static int RankFromEnvironment(void) {
  const char* names[] = {"PMIX_RANK", "PMI_RANK", "SLURM_PROCID"};
  for (int i = 0; i < 3; ++i) {
    if (getenv(names[i])) return atoi(getenv(names[i]));
  }
  return 0;
}

static pthread_t Start(void* (*work)(void*)) {
  pthread_t thread;
  if (pthread_create(&thread, NULL, work, NULL)) Die("pthread_create");
  return thread;
}

static void TakeBoth(pthread_mutex_t* first, pthread_mutex_t* second) {
  pthread_mutex_lock(first);
  pthread_barrier_wait(&both_hold_one);  // Makes the race certain.
  pthread_mutex_lock(second);
  pthread_mutex_unlock(second);
  pthread_mutex_unlock(first);
}

static void* BuildGrid(void* unused) {
  TakeBoth(&grid_mutex, &log_mutex);
  return unused;
}

static void* FlushLog(void* unused) {
  TakeBoth(&log_mutex, &grid_mutex);
  return unused;
}

static void SetUpInThreads(void) {
  pthread_barrier_init(&both_hold_one, NULL, 2);
  pthread_t logger = Start(FlushLog);
  pthread_join(Start(BuildGrid), NULL);
  pthread_join(logger, NULL);
}

static void OpenCatalogue(void) {
  struct flock whole = {.l_type = F_RDLCK, .l_whence = SEEK_SET};
  int fd = open("catalogue.db", O_RDONLY);
  if (fd < 0 || fcntl(fd, F_SETLKW, &whole)) Die("catalogue.db");
  close(fd);
}

static void* RegisterWithAgent(void* unused) {
  struct sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = "/tmp/energy.sock"};
  int fd = socket(AF_UNIX, SOCK_STREAM, 0);
  char reply;
  if (connect(fd, (struct sockaddr*)&address, sizeof address)) Die(address.sun_path);
  if (write(fd, "register\n", 9) < 0 || read(fd, &reply, 1) < 0) Die(address.sun_path);
  close(fd);
  return unused;
}

static void ReadUnpacked(void) {
  char block[4096];
  FILE* input = popen("./read-slowly forcing.bin copy", "r");
  if (!input) Die("popen");
  while (fread(block, 1, sizeof block, input) > 0) continue;
  pclose(input);
}

static void* WatchQuota(void* unused) {
  struct statvfs space;
  while (statvfs("/tmp/scratch", &space) == 0) sleep(5);
  return unused;
}

static void* CheckForUpdates(void* unused) {
  struct addrinfo* found;
  while (getaddrinfo("updates.cluster.test", "443", NULL, &found)) sleep(1);
  freeaddrinfo(found);
  return unused;
}

static void LeaveZombies(void) {
  for (int i = 0; i < 2; ++i) {
    if (fork() == 0) _exit(1);
  }
}

static void BeforeInit(const char* mode) {
  if (!strcmp(mode, "threads")) SetUpInThreads();
  if (!strcmp(mode, "catalogue")) OpenCatalogue();
  if (!strcmp(mode, "register")) pthread_join(Start(RegisterWithAgent), NULL);
  if (!strcmp(mode, "register-aside")) Start(RegisterWithAgent);
  if (!strcmp(mode, "unpack")) ReadUnpacked();
  if (!strcmp(mode, "quota")) Start(WatchQuota);
  if (!strcmp(mode, "updates")) Start(CheckForUpdates);
  if (!strcmp(mode, "zombies")) LeaveZombies();
  if (!strcmp(mode, "settings")) printf("%zu\n", strlen(getenv("OCEAN_SETTINGS")));  // Crashes if it is not set.
}

int main(int argc, char** argv) {
  alarm(kDeadlineSeconds);
  if (argc == 2 || (argc > 2 && atoi(argv[2]) == RankFromEnvironment())) BeforeInit(argv[1]);

  int provided, rank, size;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);

  // The first collective uses every link, with messages of several packets.
  char* sent = calloc(size, kHaloBytes);
  char* received = calloc(size, kHaloBytes);
  MPI_Alltoall(sent, kHaloBytes, MPI_BYTE, received, kHaloBytes, MPI_BYTE, MPI_COMM_WORLD);
  free(sent);
  free(received);

  for (int step = 1; step < kDeadlineSeconds; ++step) {
    double residual = 1.0 / step;
    MPI_Allreduce(MPI_IN_PLACE, &residual, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    if (rank == 0) printf("step %d of %d ranks\n", step, size);
    fflush(stdout);
    sleep(1);
  }
  MPI_Finalize();
  return 0;
}
