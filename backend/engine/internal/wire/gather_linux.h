#include <stdint.h>

enum { GATHER_BYTES = 32 << 10, GATHER_READS = 256 };

// A batch is what several reads of one socket gave. Times are nanoseconds of
// CLOCK_MONOTONIC.
struct batch {
	int reads;
	int closed; // the peer ended the stream after these reads
	int error;  // or this errno did
	int64_t latest;   // no later read may seem to have come before this
	int64_t wall_gap; // of the wall clock from CLOCK_MONOTONIC, at the latest read
	int end[GATHER_READS];
	int64_t at[GATHER_READS];
	char bytes[GATHER_BYTES];
};

int64_t monotonic_ns(void);
void begin(struct batch *batch);
void gather(int fd, struct batch *batch, int64_t hold_ns, int64_t deadline_ns);
