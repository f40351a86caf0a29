/* Works out pi as the area of a circle, with the C library's mathematics and the heap. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

int main(void) {
  volatile int given = 1000000; /* so that the node does the sum, and not the compiler */
  int steps = given, i;
  double area = 0, *heights = malloc(steps * sizeof *heights);

  if (!heights) return perror("malloc"), 1;
  for (i = 0; i < steps; i++) heights[i] = sqrt(1 - pow((i + 0.5) / steps, 2));
  for (i = 0; i < steps; i++) area += heights[i] / steps;
  printf("Pi is %.8f\n", 4 * area);
  return 0;
}
