package hardware

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// openBlocking keeps a file out of Go's poller: sysfs files accept polling,
// and one whose driver answers EAGAIN would then be waited on for ever.
func openBlocking(name string) (*os.File, error) {
	descriptor, err := unix.Open(name, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(descriptor), name), nil
}

// readStart reads a file's beginning in one call, where ReadAt would make a second to find its end.
func readStart(file *os.File, buffer []byte) (int, error) {
	return unix.Pread(int(file.Fd()), buffer, 0)
}

func mayUse(name string) error { return unix.Access(name, unix.R_OK|unix.W_OK) }

// xeIoctl makes a DRM_IOCTL_XE_DEVICE_QUERY, as in the kernel's include/uapi/drm/xe_drm.h.
// With no reply to fill, it returns the size that one needs.
func xeIoctl(node *os.File, query uint32, reply []byte) (int, error) {
	const deviceQuery = 0xC0286440
	argument := struct {
		extensions  uint64
		query, size uint32
		data        uint64
		reserved    [2]uint64
	}{query: query, size: uint32(len(reply))}
	if len(reply) > 0 {
		var pinner runtime.Pinner
		pinner.Pin(&reply[0])
		defer pinner.Unpin()
		argument.data = uint64(uintptr(unsafe.Pointer(&reply[0])))
	}
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, node.Fd(), deviceQuery, uintptr(unsafe.Pointer(&argument))); errno != 0 {
		return 0, errno
	}
	return int(argument.size), nil
}

// lockHolder is the process that has a file locked, or "".
func lockHolder(name string) string {
	var status unix.Stat_t
	if unix.Stat(name, &status) != nil {
		return ""
	}
	// The device in /proc/locks is not stat's on every file system, so match the inode alone.
	inode := fmt.Sprintf(":%d", status.Ino)
	for line := range strings.Lines(tree("").text("proc/locks")) {
		if fields := strings.Fields(line); len(fields) > 5 && fields[1] == "FLOCK" && strings.HasSuffix(fields[5], inode) {
			return fields[4]
		}
	}
	return ""
}
