// Package engine launches inference engines or attaches to them, sends them
// prompts, and records what came back and when.
//
// What differs from one engine to another is in package adapter. Package child
// keeps processes from outliving us, package wire stamps bytes as they arrive,
// and package stream counts the tokens in them.
package engine

import "assay/backend/adapter"

// Launch is what Start needs.
type Launch adapter.Launch

// Call is one prompt for Send.
type Call adapter.Call
