package analysis

import (
	"github.com/samber/lo"
)

func limitText(limits []Limit, code string) string {
	return lo.FindOrElse(limits, Limit{}, func(l Limit) bool { return l.Code == code }).Text
}

func gateResult(s Summary, name string) GateResult {
	return lo.FindOrElse(s.Gates, Gate{}, func(g Gate) bool { return g.Name == name }).Result
}
