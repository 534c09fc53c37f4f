package live

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"time"

	"assay/backend/lab/internal/wait"
)

// A process answers for each experiment that it holds on a socket in the
// home, which only the home's owner can reach. Each byte sent to it is a question.
const (
	askProgress = 'w' // for the next Update
	askDetail   = 'p' // for the next Update of a page
	askCancel   = 'c'
)

func (b *Board) socketPath(id string) string {
	return filepath.Join(b.home.Locks(), filepath.Base(id)+".sock")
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

func (b *Board) dial(id string) (net.Conn, error) {
	return bySocketName(b.socketPath(id), func(name string) (net.Conn, error) {
		return (&net.Dialer{Timeout: time.Second}).Dial("unix", name)
	})
}

// Relay answers other processes until hangUp. On a file system without
// sockets the experiment still runs, and they see only its place in the queue.
func (b *Board) Relay(id string, onCancel func()) (hangUp func()) {
	path := b.socketPath(id)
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
			go b.answer(ctx, id, asker, onCancel)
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

func (b *Board) answer(ctx context.Context, id string, asker net.Conn, onCancel func()) {
	defer asker.Close()
	defer context.AfterFunc(ctx, func() { _ = asker.Close() })()
	question := make([]byte, 1)
	if _, err := asker.Read(question); err != nil {
		return
	}
	if question[0] == askCancel {
		onCancel()
		return
	}
	watcher, replies := b.Watch(question[0] == askDetail), json.NewEncoder(asker)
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
func (b *Board) watchRemote(id string, page bool) (*remoteWatcher, error) {
	conn, err := b.dial(id)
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
			wait.For(ctx, updateEvery)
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

// cancelPatience is how long another process may take to answer a request to cancel.
const cancelPatience = 5 * time.Second

// CancelRemote asks the process that holds an experiment to cancel it.
func (b *Board) CancelRemote(id string) error {
	err := b.askToCancel(id)
	if err == nil {
		return nil
	}
	pid, _ := b.store.Holder(id) // only for the message
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return fmt.Errorf("process %d holds %s and does not answer, as if it were suspended\n"+
			"  fix: wake it with 'fg' or 'kill -CONT %[1]d', and it cancels the experiment", pid, id)
	}
	return fmt.Errorf("cannot reach process %d, which holds %s: %w\n  fix: stop it where it was started", pid, id, err)
}

// askToCancel returns when the holder has taken the request, which it shows by hanging up.
func (b *Board) askToCancel(id string) error {
	holder, err := b.dial(id)
	if err != nil {
		return err
	}
	defer holder.Close()
	if err := holder.SetDeadline(time.Now().Add(cancelPatience)); err != nil {
		return err
	}
	if _, err := holder.Write([]byte{askCancel}); err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, holder)
	return err
}
