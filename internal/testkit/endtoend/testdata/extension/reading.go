package analysis

var readingLane = LaneSpec{
	Name: "reading", Label: "Reading", Headline: "pace_ms", Axis: ByDepth,
	Hint:     "The pace of an answer after a page or two.",
	Untested: "The pace after reading.",
	Keys:     []string{"depths"}, Suite: "ladder", Depths: []int{600, 1200},
}
