// Package prefix finds where two sequences part.
package prefix

// Common is how many items two sequences begin with alike.
func Common[E comparable](a, b []E) int {
	n := 0
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}
