package revision

import (
	_ "embed"
	"html/template"
	"io"
	"strings"

	"github.com/injectdetx/injectlabel/cmd/internal/cli"
	"github.com/injectdetx/injectlabel/evals/report"
	"github.com/injectdetx/injectlabel/schema"
)

//go:embed page.html
var pageSource string

var page = template.Must(template.New("page").Funcs(template.FuncMap{
	"count": cli.Count, "percent": percent, "title": title, "visible": visible, "join": strings.Join,
}).Parse(pageSource))

// WriteHTML writes the report as one page that loads nothing.
func (r *Report) WriteHTML(w io.Writer) error {
	var body strings.Builder
	err := page.Execute(&body, struct {
		*Report
		Outcome string
		Facts   []fact
		Steps   []step
	}{r, r.outcome(), r.facts(), steps(r.Plan)})
	if err != nil {
		return err
	}
	return report.WritePage(w, "Relabelling under guide "+r.Guide.NewVersion, r.Output+", by "+r.Model, template.HTML(body.String()))
}

// visible shows invisible characters, and keeps line breaks.
func visible(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = schema.Printable(line)
	}
	return strings.Join(lines, "\n")
}
