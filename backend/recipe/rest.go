package recipe

import "assay/backend/record"

const defaultMaxWaitS = 600

func readRest(t table) record.Rest {
	rest := record.Rest{CoolToC: t.number("cool_to_c", 0, 1, 150), IdlePct: t.number("idle_pct", 0, 0.1, 100)}
	if rest != (record.Rest{}) {
		rest.MaxWaitS = t.seconds("max_wait_s", defaultMaxWaitS)
	} else if t.has("max_wait_s") {
		t.fail("max_wait_s", "there is nothing to wait for", "set cool_to_c or idle_pct too")
	}
	return rest
}

func (e *entries) addRest(rest record.Rest) {
	e.add("cool_to_c", rest.CoolToC)
	e.add("idle_pct", rest.IdlePct)
	if rest != (record.Rest{}) {
		e.unless("max_wait_s", rest.MaxWaitS, float64(defaultMaxWaitS))
	}
}
