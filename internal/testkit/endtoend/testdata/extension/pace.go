package analysis

var paceMetric = MetricSpec{
	Name: "pace_ms", Label: "Pace", Noun: "pace", Unit: "ms/token", LowerIsBetter: true,
	Definition: "The mean time from one token to the next.",
	Live:       "From one token to the next.",
	Of: func(r RequestResult) *float64 {
		if r.DecodeFullTokS == nil {
			return nil
		}
		return new(1000 / *r.DecodeFullTokS)
	},
}
