package tune

import (
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/samber/lo"

	"assay/backend/present"
	"assay/backend/record"
	"assay/internal/doc"
	"assay/internal/format"
)

// Best is the command to serve one model with for one purpose, and what that rests on.
type Best struct {
	Model record.Model `json:"model"`
	// Purpose and ContextTokens are empty for a recipe's tuning.
	Purpose       Purpose `json:"purpose,omitempty"`
	ContextTokens int     `json:"context_tokens,omitempty"`
	Serve         Serve   `json:"serve"`
	// Confirmed is false where the defaults are the answer.
	Confirmed bool      `json:"confirmed"`
	Sentence  string    `json:"sentence"`
	Tuning    string    `json:"tuning"`
	Name      string    `json:"name"`
	Evidence  string    `json:"evidence"` // an experiment
	Date      time.Time `json:"date"`
	Engine    string    `json:"engine"` // its version then
	// Changed says what is no longer as it was measured: the engine, a driver or the model's file.
	Changed []string `json:"changed"`
}

// BestOf is a finished tuning's answer. Its identity is that of a launch of the arm that it serves.
func BestOf(r Report, identity record.Identity, changed []string) Best {
	space := lo.FromPtr(r.Space)
	return Best{
		Model: identity.Model, Purpose: space.Purpose, ContextTokens: space.ContextTokens, Serve: *r.Serve,
		Confirmed: r.Confirmed, Sentence: r.Sentence, Tuning: r.ID, Name: r.Name, Evidence: r.Evidence(),
		Date: r.Started, Engine: identity.Engine.Version, Changed: lo.CoalesceSliceOrEmpty(changed),
	}
}

// Standing keeps one answer for each model, purpose and context, of answers that come newest first. That is the newest,
// except that a tuning which confirmed nothing does not displace a gain that still holds.
func Standing(answers []Best) []Best {
	alike := lo.PartitionBy(answers, func(b Best) string {
		return fmt.Sprint(b.Model.SHA256, b.Model.Name, b.Purpose, b.ContextTokens, lo.Ternary(b.Purpose == "", b.Name, ""))
	})
	return lo.Map(alike, func(same []Best, _ int) Best {
		return lo.FindOrElse(same, same[0], func(b Best) bool { return b.Confirmed && len(b.Changed) == 0 })
	})
}

// BestBlocks lays answers out, each as a card.
func BestBlocks(answers []Best) []doc.Block {
	return lo.Map(answers, func(b Best, _ int) doc.Block {
		title := b.Name
		if b.ContextTokens > 0 {
			title += fmt.Sprintf(", at %d tokens", b.ContextTokens)
		}
		since := doc.Styled(doc.Muted, "The engine, the drivers and the model's file are as they were.")
		if len(b.Changed) > 0 {
			since = doc.Join(" ", present.Tag(doc.Warn, "tune again"), doc.Words(strings.Join(b.Changed, " ")))
		}
		measured := fmt.Sprintf("on %s, with engine %s.", b.Date.Local().Format(time.DateOnly),
			lo.CoalesceOrEmpty(b.Engine, format.Unknown))
		tuning := doc.Text{{Text: b.Tuning, Style: doc.Code, Link: Page(b.Tuning)}}
		return doc.Titled(title, "",
			doc.Snippet{Text: b.Serve.Command, Anchor: "serve-" + b.Tuning},
			sentence(b.Sentence),
			doc.Paragraph{Text: doc.Join(" ", doc.Words("From the tuning"), tuning, doc.Words(measured), since)})
	})
}

// Page is a tuning's address in the app.
func Page(id string) string { return "/tune/" + url.PathEscape(id) }
