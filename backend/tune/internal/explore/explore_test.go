package explore

import (
	"math"
	"slices"
	"testing"
)

func TestASlowFirstLaunchOfTheDefaultsIsRepeatedAndReplaced(t *testing.T) {
	search := New([]Axis{{Memory: []int{0, 0}, Spread: 0.1}})
	search.Observe(Point{0}, 40)
	if next := search.Next(2); !slices.Equal(next[0], Point{0}) {
		t.Fatalf("it launches %v", next)
	}
	search.Observe(Point{0}, 100)
	search.Observe(Point{1}, 100)
	if gain, _ := search.Gain(Point{1}, Point{0}); math.Abs(gain) > 0.001 {
		t.Errorf("a value without effect gains %g", gain)
	}
}
