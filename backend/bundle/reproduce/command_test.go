package reproduce

import (
	"strings"
	"testing"

	"assay/backend/record"
)

func TestNoMaskedSecretStaysInACommand(t *testing.T) {
	b := newBench(t)
	wrapper := b.folder + "/llama-server"
	for command, want := range map[string]string{
		"W HF_TOKEN=REDACTED-SECRET MODE=1 W":    "W MODE=1 W",
		"W run --rm -e HF_TOKEN=*** -e MODE=1 W": "W run --rm -e MODE=1 W",
		"W -i HF_TOKEN=*** W":                    "W -i W",
		"W --api-key REDACTED-SECRET -v":         "W -v",
		"W -v --api-key=REDACTED-SECRET":         "W -v",
	} {
		p, err := b.propose(t, Choices{Models: []string{b.model}}, func(plan *record.Plan) {
			plan.Arms[0].Engine.Command = strings.Fields(strings.ReplaceAll(command, "W", wrapper))
		})
		if err != nil {
			t.Fatal(err)
		}
		got := strings.ReplaceAll(strings.Join(p.Plan.Arms[0].Engine.Command, " "), wrapper, "W")
		if got != want || !strings.Contains(strings.Join(p.Changes, " "), "left out of the command") {
			t.Errorf("%s became %q, with the changes %q", command, got, p.Changes)
		}
	}
}
