package download

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/url"
	"os"
	"time"
)

// transfer appends to a partial file. The hash always covers its first done bytes.
type transfer struct {
	File
	file     *os.File
	hash     hash.Hash
	done     int64
	reported time.Time
}

// retry goes on for as long as tries bring the download further.
func (t *transfer) retry(ctx context.Context) error {
	furthest, fruitless := t.done, 0
	for t.Bytes == 0 || t.done != t.Bytes {
		err := t.try(ctx)
		if err == nil || ctx.Err() != nil || isFinal(err) {
			return cmp.Or(ctx.Err(), err)
		}
		if t.done > furthest {
			furthest, fruitless = t.done, 0
			continue
		}
		if fruitless++; fruitless == maxFruitlessTries {
			return fmt.Errorf("%w (%d bytes are kept; the next try goes on from there)", err, t.done)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(retryDelay << (fruitless - 1)):
		}
	}
	return nil
}

var errTooLong = errors.New("the server sent more than the file's published size")

func isFinal(err error) bool {
	var status *StatusError
	if errors.As(err, &status) {
		return status.Code < 500 && status.Code != http.StatusTooManyRequests
	}
	var disk *fs.PathError
	return errors.As(err, &disk) || errors.Is(err, errTooLong)
}

func (t *transfer) try(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(stallTimeout, func() { cancel(fmt.Errorf("nothing arrived for %s", stallTimeout)) })
	defer stall.Stop()

	response, err := t.request(ctx)
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	defer response.Body.Close()
	if err := t.align(response); err != nil {
		return err
	}
	if _, err := io.Copy(t, Reader(ctx, response.Body, func(int) { stall.Reset(stallTimeout) })); err != nil {
		return fmt.Errorf("the download stopped: %w", cmp.Or(context.Cause(ctx), err))
	}
	if t.done < t.Bytes {
		return errors.New("the download ended early")
	}
	return nil
}

func (t *transfer) request(ctx context.Context) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, t.URL, nil)
	if err != nil {
		return nil, err
	}
	maps.Copy(request.Header, t.Header)
	request.Header.Set("Accept-Encoding", "identity") // ranges count the bytes as sent
	if t.done > 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", t.done))
	}
	response, err := Client.Do(request)
	var withURL *url.Error
	if errors.As(err, &withURL) {
		err = withURL.Err // after a redirect the URL is a signed one
	}
	return response, err
}

// align makes the partial file end where the response begins.
func (t *transfer) align(response *http.Response) error {
	var start int64
	switch response.StatusCode {
	case http.StatusOK:
	case http.StatusPartialContent:
		_, _ = fmt.Sscanf(response.Header.Get("Content-Range"), "bytes %d-", &start)
	case http.StatusRequestedRangeNotSatisfiable:
		start = -1
	default:
		return &StatusError{response.StatusCode}
	}
	if start != t.done {
		t.done = 0
		t.hash.Reset()
		if _, err := t.file.Seek(0, io.SeekStart); err != nil {
			return err
		}
		if err := t.file.Truncate(0); err != nil {
			return err
		}
	}
	if start != t.done {
		return errors.New("the server cannot resume this download")
	}
	if t.Bytes == 0 && response.StatusCode == http.StatusOK {
		t.Bytes = max(0, response.ContentLength)
	}
	return nil
}

func (t *transfer) Write(data []byte) (int, error) {
	if t.Bytes > 0 && t.done+int64(len(data)) > t.Bytes {
		return 0, errTooLong
	}
	n, err := t.file.Write(data)
	t.hash.Write(data[:n])
	t.done += int64(n)
	if t.Progress != nil && (t.done == t.Bytes || time.Since(t.reported) > 100*time.Millisecond) {
		t.reported = time.Now()
		t.Progress(t.done, t.Bytes)
	}
	return n, err
}
