package outline

import (
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/util"
)

func (r *reader) inline(parent ast.Node) string {
	var out strings.Builder
	r.writeInline(&out, parent)
	return strings.Join(strings.Fields(out.String()), " ")
}

// writeInline keeps links, images and HTML as written: in an example they are the attack.
func (r *reader) writeInline(out *strings.Builder, parent ast.Node) {
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		switch node := node.(type) {
		case *ast.Text:
			value := node.Value(r.source)
			if !node.IsRaw() {
				value = util.ResolveEntityNames(util.ResolveNumericReferences(util.UnescapePunctuations(value)))
			}
			out.Write(value)
			if node.SoftLineBreak() || node.HardLineBreak() {
				out.WriteByte(' ')
			}
		case *ast.String:
			out.Write(node.Value)
		case *ast.CodeSpan:
			r.wrap(out, "`", node, "`")
		case *ast.Link:
			r.wrap(out, "[", node, "]("+string(node.Destination)+")")
		case *ast.Image:
			r.wrap(out, "![", node, "]("+string(node.Destination)+")")
		case *ast.AutoLink:
			out.WriteString("<" + string(node.Label(r.source)) + ">")
		case *ast.RawHTML:
			out.Write(node.Segments.Value(r.source))
		default:
			r.writeInline(out, node)
		}
	}
}

func (r *reader) wrap(out *strings.Builder, before string, node ast.Node, after string) {
	out.WriteString(before)
	r.writeInline(out, node)
	out.WriteString(after)
}
