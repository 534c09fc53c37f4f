// Package endtoend tests the built program from outside, as its users run it.
package endtoend
