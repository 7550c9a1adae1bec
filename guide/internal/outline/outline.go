// Package outline reduces Markdown to headings, passages and table rows, each
// with its line number and without its layout.
package outline

import (
	"bytes"
	"fmt"
	"regexp"
	"sort"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	tableast "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/text"
)

// A Block is a heading, a paragraph, a list item's text or a table row.
// Emphasis and line wrapping are gone; code spans keep their backticks.
type Block struct {
	Line int
	Text string
	// Level is a heading's level, and 0 for other blocks.
	Level int
	// Depth counts the lists around the block. Marker, such as "-" or "3.",
	// is set on the first block of an item.
	Depth  int
	Marker string
	// Header and Cells are set for a table row; the header row has no Cells.
	Header, Cells []string
	// Overflows says that the row has more cells than its header.
	Overflows bool
	// Code marks a code block.
	Code bool
	// Wraps holds the text's lines as written, for finding a word's line.
	Wraps []string
}

// LineOf is the line of the block on which word stands.
func (b Block) LineOf(word string) int {
	for i, line := range b.Wraps {
		if strings.Contains(line, word) {
			return b.Line + i
		}
	}
	return b.Line
}

// spaceAfterMarker finds the space that follows a heading's or a list's marker.
// A no-break one looks the same, but Markdown would take the line for prose.
var spaceAfterMarker = regexp.MustCompile(`(?m)^([ \t]*(?:#{1,6}|[-*+]|\d+[.)]))\p{Zs}`)

// Read returns the blocks of a document in order.
func Read(markdown string) []Block {
	source := []byte(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(markdown, "\uFEFF")))
	source = spaceAfterMarker.ReplaceAll(source, []byte("$1 "))
	r := reader{source: source, starts: []int{0}}
	for offset, c := range source {
		if c == '\n' {
			r.starts = append(r.starts, offset+1)
		}
	}
	r.children(goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source)))
	return r.blocks
}

type reader struct {
	source []byte
	starts []int
	blocks []Block
	depth  int
	marker string
}

func (r *reader) children(parent ast.Node) {
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		switch node := node.(type) {
		case *ast.Heading:
			r.add(node, Block{Level: node.Level, Text: r.inline(node)})
		case *ast.Paragraph, *ast.TextBlock:
			r.add(node, Block{Text: r.inline(node)})
		case *ast.FencedCodeBlock, *ast.CodeBlock:
			r.add(node, Block{Code: true, Text: strings.TrimSpace(string(node.Lines().Value(r.source)))})
		case *ast.HTMLBlock:
			r.add(node, Block{Text: r.html(node)})
		case *ast.List:
			r.list(node)
		case *tableast.Table:
			r.table(node)
		default:
			r.children(node)
		}
	}
}

func (r *reader) add(node ast.Node, block Block) {
	if block.Text == "" {
		return
	}
	block.Line, block.Depth, block.Marker = r.line(node), r.depth, r.marker
	for i := range node.Lines().Len() {
		segment := node.Lines().At(i)
		block.Wraps = append(block.Wraps, string(segment.Value(r.source)))
	}
	r.marker = ""
	r.blocks = append(r.blocks, block)
}

// html keeps raw HTML, but for a leading comment, which no reader sees.
func (r *reader) html(node *ast.HTMLBlock) string {
	content := string(node.Lines().Value(r.source))
	if node.HasClosure() {
		content += string(node.ClosureLine.Value(r.source))
	}
	if node.HTMLBlockType == ast.HTMLBlockType2 {
		_, content, _ = strings.Cut(content, "-->")
	}
	return strings.Join(strings.Fields(content), " ")
}

func (r *reader) list(list *ast.List) {
	r.depth++
	number := list.Start
	for item := list.FirstChild(); item != nil; item = item.NextSibling() {
		r.marker = "-"
		if list.IsOrdered() {
			r.marker = fmt.Sprintf("%d.", number)
			number++
		}
		r.children(item)
	}
	r.depth--
	r.marker = ""
}

func (r *reader) table(table *tableast.Table) {
	var header []string
	line := r.line(table)
	for row := table.FirstChild(); row != nil; row = row.NextSibling() {
		var cells []string
		for cell := row.FirstChild(); cell != nil; cell = cell.NextSibling() {
			cells = append(cells, r.inline(cell))
		}
		block := Block{Line: line, Text: strings.Join(cells, " | "), Header: header, Cells: cells}
		if header == nil {
			header, block.Header, block.Cells = cells, cells, nil
			line++ // the row of dashes
		}
		block.Overflows = r.cellsOn(block.Line) > len(header)
		r.blocks = append(r.blocks, block)
		line++
	}
}

// cellsOn counts a row's cells as written: goldmark drops the surplus silently.
func (r *reader) cellsOn(line int) int {
	if line > len(r.starts) {
		return 0
	}
	row, _, _ := bytes.Cut(r.source[r.starts[line-1]:], []byte("\n"))
	row = bytes.Trim(bytes.ReplaceAll(row, []byte(`\|`), nil), "> \t|")
	return bytes.Count(row, []byte("|")) + 1
}

func (r *reader) line(node ast.Node) int {
	line := 1
	_ = ast.Walk(node, func(node ast.Node, _ bool) (ast.WalkStatus, error) { // the walker returns no error
		if node.Type() != ast.TypeBlock || node.Lines().Len() == 0 {
			return ast.WalkContinue, nil
		}
		line = sort.SearchInts(r.starts, node.Lines().At(0).Start+1)
		return ast.WalkStop, nil
	})
	return line
}
