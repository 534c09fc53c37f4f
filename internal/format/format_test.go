package format

import (
	"math"
	"strings"
	"testing"
	"time"
)

func TestFormats(t *testing.T) {
	for _, c := range []struct{ got, want string }{
		{Number(nil), "unknown"},
		{Number(new(math.NaN())), "unknown"},
		{Number(new(0.0)), "0"},
		{Number(new(0.012345)), "0.0123"},
		{Number(new(9.999)), "10.0"},
		{Number(new(123.727)), "123.7"},
		{Number(new(20480.4)), "20480"},
		{Change(nil), "unknown"},
		{Change(new(-0.01)), "0.0%"},
		{Change(new(3e39)), ">+1000%"},
		{Change(new(63.49)), "+63.5%"},
		{Change(new(-16.13)), "-16.1%"},
		{Bytes(3 << 29), "1.5 GiB"},
		{Bytes(-2048.0), "-2.0 KiB"},
		{Duration(250 * time.Millisecond), "250 ms"},
		{Duration(2640 * time.Millisecond), "2.6 s"},
		{Duration(59700 * time.Millisecond), "1 min"},
		{Duration(250 * time.Second), "4 min 10 s"},
		{Duration(9*time.Hour + 10*time.Minute), "9 h 10 min"},
		{Count(1, "launch"), "1 launch"},
		{Count(2, "launch"), "2 launches"},
		{Count(0, "canary"), "0 canaries"},
		{Plain("a\x1b[31mb\x1b]0;title\x07c\r\u009b\u202e\n\td"), "abc\n\td"},
		{Line(" a\n\tb\x00 "), "a b"},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}

func TestJSONEscapesWhatATerminalObeys(t *testing.T) {
	var out strings.Builder
	if err := JSON(&out, "<é>\x1b\u009b2J\x7f\u202e", ""); err != nil || out.String() != `"<é>\u001b\u009b2J\u007f\u202e"`+"\n" {
		t.Errorf("%s, %v", out.String(), err)
	}
}
