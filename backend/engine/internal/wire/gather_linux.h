#include <stdint.h>

enum { GATHER_BYTES = 32 << 10, GATHER_READS = 256 };

// A batch is what several reads of one socket gave. Times are nanoseconds of
// CLOCK_MONOTONIC.
struct batch {
	int reads;
	int closed; // the peer ended the stream after these reads
	int error;  // or this errno did
	int end[GATHER_READS];
	int64_t at[GATHER_READS];
	char bytes[GATHER_BYTES];
};

int64_t monotonic_ns(void);
void gather(int fd, struct batch *batch, int64_t hold_ns, int64_t deadline_ns);
