// Package build holds Assay's icon, beside the scripts that build and package it.
package build

import _ "embed"

// Icon is the app's icon, a PNG of 256 pixels square.
//
//go:embed appicon.png
var Icon []byte
