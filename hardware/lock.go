package hardware

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"assay/backend/record"
)

const lockRetry = 100 * time.Millisecond

// claim is a wish for one lock file.
type claim struct {
	what   string // in words
	shared bool
}

// Lock keeps other runs off the devices, and off those that share their power
// budget, whatever their process, home or user. It waits until all are free,
// telling waiting (which may be nil) who holds them. The kernel drops the
// locks of a process that dies.
func Lock(ctx context.Context, devices []record.Device, waiting func(holder string)) (release func(), err error) {
	claims := claimsFor(devices)
	var told string
	for {
		release, holder, err := tryLock(claims)
		if holder == "" {
			return release, err
		}
		if holder != told && waiting != nil {
			waiting(holder)
		}
		told = holder
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(lockRetry):
		}
	}
}

func claimsFor(devices []record.Device) map[string]claim {
	claims := map[string]claim{}
	for _, d := range devices {
		claims[d.ID] = claim{what: d.ID}
		if d.PowerDomain != "" {
			claims[d.PowerDomain] = claim{what: "a device that shares the power budget of " + d.ID}
		}
		// Runs on two NUMA nodes may go on at once, but not beside one on the whole CPU.
		if _, claimed := claims[record.HostDevice]; strings.HasPrefix(d.ID, nodeName) && !claimed {
			claims[record.HostDevice] = claim{what: record.HostDevice, shared: true}
		}
	}
	return claims
}

// tryLock takes all or none, so that two runs never wait on each other.
func tryLock(claims map[string]claim) (release func(), holder string, err error) {
	var held []*flock.Flock
	release = sync.OnceFunc(func() {
		for _, lock := range held {
			_ = lock.Close()
		}
	})
	for _, name := range slices.Sorted(maps.Keys(claims)) {
		file := filepath.Join(lockFolder(), "assay-"+url.QueryEscape(name)+".lock")
		lock, taken, err := lockFile(file, claims[name].shared)
		if err != nil {
			release()
			return nil, "", fmt.Errorf("cannot lock %s: %w (ASSAY_LOCK_DIR names another folder for the locks)", name, err)
		}
		if !taken {
			release()
			who := "another run"
			if pid := lockHolder(file); pid != "" {
				who += " (process " + pid + ")"
			}
			return nil, who + " on " + claims[name].what, nil
		}
		held = append(held, lock)
	}
	return release, "", nil
}

// lockFolder ignores TMPDIR, which differs between users and shells.
func lockFolder() string {
	if runtime.GOOS == "windows" {
		return cmp.Or(os.Getenv("ASSAY_LOCK_DIR"), os.TempDir())
	}
	return cmp.Or(os.Getenv("ASSAY_LOCK_DIR"), "/tmp")
}

// lockFile never writes to the file, which may be another user's.
func lockFile(name string, shared bool) (lock *flock.Flock, taken bool, err error) {
	const readable = 0o444
	file, err := os.OpenFile(name, os.O_CREATE|os.O_EXCL|os.O_WRONLY, readable)
	if err == nil {
		err = errors.Join(file.Chmod(readable), file.Close())
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, false, err
	}
	if info, err := os.Lstat(name); err != nil || !info.Mode().IsRegular() {
		return nil, false, fmt.Errorf("%s is not a plain file", name)
	}
	lock = flock.New(name, flock.SetFlag(os.O_RDONLY))
	if shared {
		taken, err = lock.TryRLock()
	} else {
		taken, err = lock.TryLock()
	}
	return lock, taken, err
}
