package bundle

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"assay/internal/version"
)

// thisBuild names the running program. Where no commit tells it from other
// builds, its own hash does, lest one take another's wording for an edit.
var thisBuild = sync.OnceValue(func() string {
	name := version.String()
	if !strings.Contains(name, "unknown") && !strings.Contains(name, "dirty") {
		return name
	}
	path, _ := os.Executable() // without one, opening fails
	program, err := os.Open(path)
	if err != nil {
		return name
	}
	defer program.Close()
	sum := sha256.New()
	if _, err := io.Copy(sum, program); err != nil {
		return name
	}
	return fmt.Sprintf("%s, build %.6x", name, sum.Sum(nil))
})
