//go:build cgo

#define _GNU_SOURCE
#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>

#include "gather_linux.h"

int64_t monotonic_ns(void) {
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

// looks_last spots the end of an answer, so that the next request does not
// wait for the batch to fill. A false alarm only ends a batch early.
static int looks_last(const char *bytes, int size) {
	enum { TAIL = 32 };
	if (size > TAIL) {
		bytes += size - TAIL;
		size = TAIL;
	}
	return memmem(bytes, size, "[DONE]", 6) || memmem(bytes, size, "0\r\n\r\n", 5);
}

// gather reads from a blocking socket that has a receive timeout, and stamps
// each read. It returns hold_ns after the first read, or with ETIMEDOUT if there
// was none by deadline_ns (0 for never).
void gather(int fd, struct batch *batch, int64_t hold_ns, int64_t deadline_ns) {
	int used = 0;
	batch->reads = 0;
	for (;;) {
		int size = recv(fd, batch->bytes + used, GATHER_BYTES - used, 0);
		int error = errno;
		int64_t now = monotonic_ns();
		if (size > 0) {
			batch->end[batch->reads] = used += size;
			batch->at[batch->reads++] = now;
			if (batch->reads == GATHER_READS || used > GATHER_BYTES * 3 / 4 || looks_last(batch->bytes, used))
				return;
		} else if (size == 0) {
			batch->closed = 1;
			return;
		} else if (error != EAGAIN && error != EINTR) {
			batch->error = error;
			return;
		}
		if (batch->reads > 0 && now - batch->at[0] >= hold_ns)
			return;
		if (batch->reads == 0 && deadline_ns != 0 && now >= deadline_ns) {
			batch->error = ETIMEDOUT;
			return;
		}
	}
}
