package version

import (
	"runtime/debug"
	"testing"
)

func TestStampedCommit(t *testing.T) {
	revision := debug.BuildSetting{Key: "vcs.revision", Value: "0123456789abcdef0123"}
	modified := debug.BuildSetting{Key: "vcs.modified", Value: "true"}
	for want, settings := range map[string][]debug.BuildSetting{
		"0123456789ab":       {revision, {Key: "vcs.modified", Value: "false"}},
		"0123456789ab-dirty": {revision, modified},
		"":                   {modified},
	} {
		if got := stampedCommit(settings); got != want {
			t.Errorf("stampedCommit(%v) = %q, want %q", settings, got, want)
		}
	}
}
