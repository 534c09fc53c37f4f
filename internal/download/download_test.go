package download

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

var content = bytes.Repeat([]byte("0123456789"), 1000)

func init() { retryDelay = time.Millisecond }

// serve answers the first requests with the handlers and the rest with the content. It records their ranges.
func serve(t *testing.T, handlers ...http.HandlerFunc) (file File, ranges func() []string) {
	var mutex sync.Mutex
	var seen []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mutex.Lock()
		index := len(seen)
		seen = append(seen, r.Header.Get("Range"))
		mutex.Unlock()
		if index < len(handlers) {
			handlers[index](w, r)
			return
		}
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
	}))
	t.Cleanup(server.Close)
	file = File{URL: server.URL, Path: filepath.Join(t.TempDir(), "file"), Bytes: int64(len(content)), SHA256: fmt.Sprintf("%x", sha256.Sum256(content))}
	return file, func() []string {
		mutex.Lock()
		defer mutex.Unlock()
		return slices.Clone(seen)
	}
}

// cut promises the whole content, and sends data.
func cut(data []byte) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", strconv.Itoa(len(content)))
		_, _ = w.Write(data)
		_ = http.NewResponseController(w).Flush()
	}
}

func status(code int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }
}

func expectWhole(t *testing.T, file File) {
	t.Helper()
	if _, err := file.Fetch(t.Context()); err != nil {
		t.Fatal(err)
	}
	if got, _ := os.ReadFile(file.Path); !bytes.Equal(got, content) {
		t.Errorf("the file has %d bytes that are not the content", len(got))
	}
	if left, _ := filepath.Glob(file.Path + ".partial*"); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestFaultsCostNoContent(t *testing.T) {
	for name, test := range map[string]struct {
		faults []http.HandlerFunc
		ranges []string
	}{
		"cut":             {[]http.HandlerFunc{cut(content[:4000])}, []string{"", "bytes=4000-"}},
		"busy":            {[]http.HandlerFunc{status(503), status(429)}, []string{"", "", ""}},
		"range ignored":   {[]http.HandlerFunc{cut(content[:4000]), cut(content)}, []string{"", "bytes=4000-"}},
		"range refused":   {[]http.HandlerFunc{cut(content[:4000]), status(416)}, []string{"", "bytes=4000-", ""}},
		"ends as if done": {[]http.HandlerFunc{func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(content[:7]) }}, []string{"", "bytes=7-"}},
	} {
		t.Run(name, func(t *testing.T) {
			file, ranges := serve(t, test.faults...)
			expectWhole(t, file)
			if !slices.Equal(ranges(), test.ranges) {
				t.Errorf("ranges %q, want %q", ranges(), test.ranges)
			}
		})
	}
}

func TestStalledDownloadIsResumed(t *testing.T) {
	defer func(usual time.Duration) { stallTimeout = usual }(stallTimeout)
	stallTimeout = 500 * time.Millisecond
	file, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
		cut(content[:10])(w, r)
		<-r.Context().Done()
	})
	expectWhole(t, file)
}

func TestLaterCallGoesOnFromACancelledOne(t *testing.T) {
	file, ranges := serve(t, func(w http.ResponseWriter, r *http.Request) {
		cut(content[:1000])(w, r)
		<-r.Context().Done()
	})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	cancelled := file
	cancelled.Progress = func(int64, int64) { cancel() }
	if _, err := cancelled.Fetch(ctx); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v, want a cancellation", err)
	}
	if _, err := os.Stat(file.Path); err == nil {
		t.Fatal("a part of the file has its final name")
	}
	expectWhole(t, file)
	if got := ranges()[1]; got != "bytes=1000-" {
		t.Errorf("the second call asked for %q", got)
	}
}

func TestDamagedOrOutdatedPartIsReplaced(t *testing.T) {
	for _, version := range []string{"", "older"} {
		file, _ := serve(t)
		earlier := file
		earlier.Version = version
		if err := os.WriteFile(earlier.partialPath(), []byte("other bytes"), 0o600); err != nil {
			t.Fatal(err)
		}
		expectWhole(t, file)
	}
}

func TestBadAnswersLeaveNoFile(t *testing.T) {
	for want, handlers := range map[string][]http.HandlerFunc{
		"SHA-256":   {cut(bytes.ToUpper(bytes.Repeat([]byte("x"), len(content))))},
		"404":       {status(404)},
		"503":       slices.Repeat([]http.HandlerFunc{status(503)}, maxFruitlessTries),
		"more than": {func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(bytes.Repeat(content, 2)) }},
	} {
		file, _ := serve(t, handlers...)
		if _, err := file.Fetch(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
		if _, err := os.Stat(file.Path); err == nil {
			t.Errorf("%s: the file exists", want)
		}
		expectWhole(t, file)
	}
}

func TestTwoFetchesDownloadOnce(t *testing.T) {
	file, ranges := serve(t)
	var group sync.WaitGroup
	for range 2 {
		group.Go(func() {
			if _, err := file.Fetch(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	if len(ranges()) != 1 {
		t.Errorf("%d requests, want 1", len(ranges()))
	}
}
