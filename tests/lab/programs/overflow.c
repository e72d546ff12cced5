// Writes past the end of its memory, for a sanitizer to report.
#include <stdlib.h>

int main(int argc, char** argv) {
  (void)argv;
  volatile char* byte = malloc(1);
  byte[argc] = 0;
  free((void*)byte);
  return 0;
}
