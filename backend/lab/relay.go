package lab

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// A process answers for each experiment that it holds on a socket in the
// home, which only the home's owner can reach. Each byte sent to it is a question.
const (
	askProgress = 'w' // for the next Update
	askDetail   = 'p' // for the next Update of a page
	askCancel   = 'c'
)

func (l *Lab) socketPath(id string) string {
	return filepath.Join(l.home.Locks(), filepath.Base(id)+".sock")
}

// bySocketName lends a name for the socket at path. A name may have about 100 bytes, and a home's path more.
func bySocketName[T any](path string, use func(name string) (T, error)) (none T, err error) {
	const longest = 100
	if len(path) <= longest {
		return use(path)
	}
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return none, err
	}
	defer folder.Close()
	return use(fmt.Sprintf("/proc/self/fd/%d/%s", folder.Fd(), filepath.Base(path)))
}

func (l *Lab) dial(id string) (net.Conn, error) {
	return bySocketName(l.socketPath(id), func(name string) (net.Conn, error) {
		return (&net.Dialer{Timeout: time.Second}).Dial("unix", name)
	})
}

// relay answers other processes until hangUp. On a file system without
// sockets the experiment still runs, and they see only its place in the queue.
func (l *Lab) relay(id string) (hangUp func()) {
	path := l.socketPath(id)
	_ = os.Remove(path) // of a process that died
	listener, err := bySocketName(path, func(name string) (*net.UnixListener, error) {
		return net.ListenUnix("unix", &net.UnixAddr{Name: name, Net: "unix"})
	})
	if err != nil {
		return func() {}
	}
	listener.SetUnlinkOnClose(false)
	ours, _ := os.Stat(path)
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		for {
			asker, err := listener.Accept()
			if err != nil {
				return
			}
			go l.answer(ctx, id, asker)
		}
	}()
	return func() {
		// Another process may have resumed the experiment already.
		if now, err := os.Stat(path); err == nil && os.SameFile(ours, now) {
			_ = os.Remove(path)
		}
		_ = listener.Close()
		cancel()
	}
}

func (l *Lab) answer(ctx context.Context, id string, asker net.Conn) {
	defer asker.Close()
	defer context.AfterFunc(ctx, func() { _ = asker.Close() })()
	question := make([]byte, 1)
	if _, err := asker.Read(question); err != nil {
		return
	}
	if question[0] == askCancel {
		l.Cancel(id)
		return
	}
	watcher, replies := l.Watch(question[0] == askDetail), json.NewEncoder(asker)
	defer watcher.Close()
	for {
		// The reply comes even without news, so that an asker who has left is noticed.
		update := watcher.nextWithin(ctx, time.Second)
		update.Runs = slices.DeleteFunc(update.Runs, func(run RunUpdate) bool { return run.Experiment != id })
		if replies.Encode(update) != nil {
			return
		}
		if _, err := asker.Read(question); err != nil {
			return
		}
	}
}

// nextWithin is Next for a caller that has other things to look at. Without news, the Update holds only the queue.
func (w *Watcher) nextWithin(ctx context.Context, patience time.Duration) Update {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if update, err := w.Next(ctx); err == nil {
		return update
	}
	return w.Now()
}

// remoteWatcher is a Watcher in another process.
type remoteWatcher struct {
	conn    net.Conn
	replies chan Update // closed when that process has gone
	stop    context.CancelFunc
}

// watchRemote asks for one Update after another, but never for more than one ahead of its reader.
func (l *Lab) watchRemote(id string, page bool) (*remoteWatcher, error) {
	conn, err := l.dial(id)
	if err != nil {
		return nil, err
	}
	question := []byte{askProgress}
	if page {
		question[0] = askDetail
	}
	ctx, stop := context.WithCancel(context.Background())
	w := &remoteWatcher{conn, make(chan Update), stop}
	go func() {
		defer close(w.replies)
		for decoder := json.NewDecoder(conn); ctx.Err() == nil; {
			var update Update
			if _, err := conn.Write(question); err != nil || decoder.Decode(&update) != nil {
				return
			}
			select {
			case w.replies <- update:
			case <-ctx.Done():
			}
		}
	}()
	return w, nil
}

func (w *remoteWatcher) nextWithin(ctx context.Context, patience time.Duration) Update {
	select {
	case update, open := <-w.replies:
		if !open {
			pause(ctx, updateEvery)
		}
		return update
	case <-time.After(patience):
	case <-ctx.Done():
	}
	return Update{}
}

// Close ends the watch.
func (w *remoteWatcher) Close() {
	w.stop()
	_ = w.conn.Close()
}
