// A vendor's licence library. It asks the server at port 27000 of login, and waits for the answer a second at a time.
#include <arpa/inet.h>
#include <sys/select.h>
#include <unistd.h>

#include "launcher.h"

void check_out_licence(void) {
  const struct sockaddr_in server = {AF_INET, htons(27000), {inet_addr("10.77.0.254")}};
  if (rank_from_launcher() != 0) return;
  const int fd = socket(AF_INET, SOCK_STREAM, 0);
  if (connect(fd, (const struct sockaddr*)&server, sizeof server) || write(fd, "CHECKOUT\n", 9) < 0) exit(3);
  fd_set readable;
  do {
    FD_ZERO(&readable);
    FD_SET(fd, &readable);
  } while (select(fd + 1, &readable, NULL, NULL, &(struct timeval){1, 0}) <= 0);
}
