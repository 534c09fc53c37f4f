package bundle

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"io"
)

// sameResults says that results.json is byte for byte what this version writes,
// and then counts what it claims. Neither text is held, as they must be to name a difference.
func (c *checker) sameResults(f file) bool {
	sum, claims := sha256.New(), &claimCounter{}
	if f.write(io.MultiWriter(sum, claims)) != nil || hex.EncodeToString(sum.Sum(nil)) != c.sums[f.path] {
		return false
	}
	c.Numbers, c.Verdicts = c.Numbers+claims.numbers, c.Verdicts+claims.verdicts
	return true
}

// claimCounter reads indented JSON, where each value has a line of its own.
type claimCounter struct {
	line              []byte
	numbers, verdicts int
}

func (c *claimCounter) Write(text []byte) (int, error) {
	for part := range bytes.Lines(text) {
		if c.line = append(c.line, part...); part[len(part)-1] != '\n' {
			continue
		}
		value := bytes.Trim(c.line, " ,\n")
		if n := len(value); n > 0 && value[n-1] >= '0' && value[n-1] <= '9' {
			c.numbers++
		}
		if bytes.HasPrefix(value, []byte(`"verdict": "`)) {
			c.verdicts++
		}
		c.line = c.line[:0]
	}
	return len(text), nil
}
