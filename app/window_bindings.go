//go:build bindings

package app

import "os"

// `wails build` runs the program once, with this tag, to list the Go methods
// that pages may call. There are none: pages talk to the server.
func init() { os.Exit(0) }
