package review

import (
	"bytes"
	"embed"
	"html/template"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/util"

	"github.com/injectdetx/injectlabel/guide"
	"github.com/injectdetx/injectlabel/schema"
)

//go:embed web
var web embed.FS

// guideOf returns the guide that the labels were made under, or else the default.
func guideOf(meta schema.Meta) string {
	if source := meta.Guides[meta.GuideHash]; source != "" {
		return source
	}
	return guide.Default().Markdown()
}

// renderPage builds the page around a guide in Markdown.
func renderPage(source string) ([]byte, error) {
	markdown := goldmark.New(
		goldmark.WithExtensions(extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignNone))),
		goldmark.WithRendererOptions(renderer.WithNodeRenderers(util.Prioritized(inert{}, 0))))
	var body, whole bytes.Buffer
	if err := markdown.Convert([]byte(source), &body); err != nil {
		return nil, err
	}
	frame, err := template.ParseFS(web, "web/page.html")
	if err != nil {
		return nil, err
	}
	err = frame.Execute(&whole, template.HTML(body.String()))
	return whole.Bytes(), err
}

// inert renders a guide's HTML, links and images as text: its examples are attacks too.
type inert struct{}

func (inert) RegisterFuncs(registry renderer.NodeRendererFuncRegisterer) {
	for _, kind := range []ast.NodeKind{ast.KindRawHTML, ast.KindHTMLBlock, ast.KindLink, ast.KindAutoLink, ast.KindImage} {
		registry.Register(kind, renderAsText)
	}
}

func renderAsText(w util.BufWriter, source []byte, node ast.Node, entering bool) (ast.WalkStatus, error) {
	var before, after string
	switch node := node.(type) {
	case *ast.RawHTML:
		before = string(node.Segments.Value(source))
	case *ast.HTMLBlock:
		before = string(node.Lines().Value(source))
		if node.HasClosure() {
			after = string(node.ClosureLine.Value(source))
		}
	case *ast.AutoLink:
		before = string(node.Label(source))
	case *ast.Link:
		after = " (" + string(node.Destination) + ")"
	case *ast.Image:
		before, after = "![", "]("+string(node.Destination)+")"
	}
	shown := after
	if entering {
		shown = before
	}
	_, err := w.WriteString(template.HTMLEscapeString(shown))
	return ast.WalkContinue, err
}
