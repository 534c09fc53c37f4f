// Package version names the build of Assay that is running.
package version

import (
	"cmp"
	"runtime/debug"
)

// Release is the version number, without the commit.
const Release = "0.3.0"

// commit is set by the Makefile through the linker, for builds in which Go's
// own version control stamp is switched off.
var commit string

// String returns the release and the commit, such as "0.1.0 (commit 1a2b3c4d5e6f)".
func String() string {
	var settings []debug.BuildSetting
	if info, ok := debug.ReadBuildInfo(); ok {
		settings = info.Settings
	}
	return Release + " (commit " + cmp.Or(commit, stampedCommit(settings), "unknown") + ")"
}

func stampedCommit(settings []debug.BuildSetting) string {
	var revision, suffix string
	for _, setting := range settings {
		switch {
		case setting.Key == "vcs.revision":
			revision = setting.Value[:min(12, len(setting.Value))]
		case setting.Key == "vcs.modified" && setting.Value == "true":
			suffix = "-dirty"
		}
	}
	if revision == "" {
		return ""
	}
	return revision + suffix
}
