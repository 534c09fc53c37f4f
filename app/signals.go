package app

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"assay/backend/lab"
)

// untilSignal returns a context that ends at the first signal to stop. A second one ends the process at once.
func untilSignal() context.Context {
	// A reader that leaves, as head does, must not kill a measurement. Unlike Ignore, Notify is not inherited by engines.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	stops := make(chan os.Signal, 1)
	signal.Notify(stops, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(stops, syscall.SIGHUP)
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	go func() {
		received := <-stops
		signal.Stop(stops)
		if received == os.Interrupt {
			cancel(nil)
		} else {
			cancel(lab.ErrShutdown)
		}
	}()
	return ctx
}
