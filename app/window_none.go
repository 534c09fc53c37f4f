//go:build !(desktop && linux)

package app

import (
	"context"
	"fmt"
)

func (*cli) showWindow(context.Context) error { return fmt.Errorf("%w in this build", errNoWindow) }
