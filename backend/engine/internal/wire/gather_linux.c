//go:build cgo

#define _GNU_SOURCE
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>

#include "gather_linux.h"

static int64_t nanoseconds(struct timespec time) { return time.tv_sec * INT64_C(1000000000) + time.tv_nsec; }

static int64_t read_clock(clockid_t clock) {
	struct timespec now;
	clock_gettime(clock, &now);
	return nanoseconds(now);
}

int64_t monotonic_ns(void) { return read_clock(CLOCK_MONOTONIC); }

// begin readies a batch for a new connection.
void begin(struct batch *batch) {
	batch->reads = batch->closed = batch->error = 0;
	batch->latest = monotonic_ns();
	batch->wall_gap = read_clock(CLOCK_REALTIME) - batch->latest;
}

// arrival is when the kernel got the last byte of a read, which is earlier than
// now if a busy CPU kept us waiting. The kernel stamps by the wall clock, so its
// stamp counts only if that clock has not jumped since the read before.
static int64_t arrival(struct batch *batch, struct msghdr *message, int64_t now) {
	enum { STEADY_NS = 20000 };
	int64_t at = now, wall_gap = read_clock(CLOCK_REALTIME) - now;
	struct cmsghdr *control = CMSG_FIRSTHDR(message);
	if (control && control->cmsg_type == SCM_TIMESTAMPNS && llabs(wall_gap - batch->wall_gap) < STEADY_NS) {
		struct timespec stamp;
		memcpy(&stamp, CMSG_DATA(control), sizeof stamp);
		int64_t stamped = nanoseconds(stamp) - wall_gap;
		if (stamped > batch->latest - STEADY_NS && stamped < now)
			at = stamped > batch->latest ? stamped : batch->latest;
	}
	batch->wall_gap = wall_gap;
	return batch->latest = at;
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
		_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct timespec))];
		struct iovec room = {batch->bytes + used, GATHER_BYTES - used};
		struct msghdr message = {.msg_iov = &room, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
		int size = recvmsg(fd, &message, 0);
		int error = errno;
		int64_t now = monotonic_ns();
		if (size > 0) {
			batch->end[batch->reads] = used += size;
			batch->at[batch->reads++] = arrival(batch, &message, now);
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
