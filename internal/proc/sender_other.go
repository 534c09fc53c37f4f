//go:build !linux

package proc

import "net/http"

// Sender is known only on Linux.
func Sender(*http.Request) (user int, known bool) { return 0, false }
