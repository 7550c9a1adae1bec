package table

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/injectdetx/injectlabel/datasets/internal/cell"
	"github.com/injectdetx/injectlabel/datasets/internal/storage"
)

var errLargeYAML = fmt.Errorf("is over the limit of %d MiB for YAML, aliases expanded; save it as JSON Lines", MaxRow>>20)

// detectYAML reads the whole file: a list, a mapping around one, or a document for each row.
func (t *Table) detectYAML(file storage.File) error {
	documents, err := t.yamlDocuments(file)
	if err != nil {
		return err
	}
	converter := yamlConverter{budget: MaxRow}
	if len(documents) == 1 && documents[0].Kind == yaml.MappingNode {
		if documents[0], err = t.unwrapYAML(documents[0]); err != nil {
			return err
		}
	}
	var rows []Row
	reader := jsonReader{yield: func(row *Row) bool {
		rows = append(rows, *row)
		row.Cells = nil // so that the next row gets its own
		return true
	}}
	for _, document := range documents {
		nodes := []*yaml.Node{document}
		if document.Kind == yaml.SequenceNode {
			nodes = document.Content
		}
		for _, node := range nodes {
			value, err := converter.appendJSON(nil, node, 0)
			if err != nil {
				return lineError{node.Line, err}
			}
			if !cell.IsNull(value) {
				_ = reader.emit(value, node.Line) // fails only when told to stop
			}
		}
	}
	t.keep(rows)
	return nil
}

func (t *Table) yamlDocuments(file storage.File) (documents []*yaml.Node, err error) {
	stream := t.text(file)
	defer stream.Close()
	text, err := io.ReadAll(io.LimitReader(stream, MaxRow+1))
	if err != nil {
		return nil, err
	}
	if len(text) > MaxRow {
		return nil, errLargeYAML
	}
	number := 0
	for line := range bytes.Lines(text) {
		if number++; !utf8.Valid(line) {
			return nil, lineError{number, errUndecodable}
		}
	}
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); err != nil {
			return documents, finished(err)
		}
		documents = append(documents, document.Content...)
	}
}

func (t *Table) unwrapYAML(mapping *yaml.Node) (*yaml.Node, error) {
	converter := yamlConverter{budget: MaxRow}
	object, err := converter.appendJSON(nil, mapping, 0)
	if err != nil {
		return nil, err
	}
	name, _, err := listWithin(object, t.options.Known)
	for i := 0; name != "" && i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == name {
			t.note("the rows are the list %q", name)
			return resolve(mapping.Content[i+1]), nil
		}
	}
	return mapping, err
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// A yamlConverter has a budget because a few aliases can stand for gigabytes.
type yamlConverter struct{ budget int }

func (c *yamlConverter) spend(node *yaml.Node, depth int) error {
	if c.budget -= len(node.Value) + 8; c.budget < 0 {
		return errLargeYAML
	}
	if depth > cell.MaxDepth {
		return cell.ErrTooDeep
	}
	return nil
}

func (c *yamlConverter) appendJSON(dst []byte, node *yaml.Node, depth int) ([]byte, error) {
	node = resolve(node)
	err := c.spend(node, depth)
	switch {
	case err != nil:
		return nil, err
	case node.Kind == yaml.MappingNode:
		dst, err = c.appendMembers(append(dst, '{'), node, map[string]bool{}, depth)
		return append(bytes.TrimSuffix(dst, []byte(",")), '}'), err
	case node.Kind != yaml.SequenceNode:
		return appendYAMLScalar(dst, node), nil
	}
	dst = append(dst, '[')
	for _, element := range node.Content {
		if dst, err = c.appendJSON(dst, element, depth+1); err != nil {
			return nil, err
		}
		dst = append(dst, ',')
	}
	return append(bytes.TrimSuffix(dst, []byte(",")), ']'), nil
}

// appendMembers writes a mapping's own keys that are not taken, then those that << merges in.
func (c *yamlConverter) appendMembers(dst []byte, mapping *yaml.Node, taken map[string]bool, depth int) (_ []byte, err error) {
	var own []string
	var merged []*yaml.Node
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		key, value := resolve(mapping.Content[i]), resolve(mapping.Content[i+1])
		switch err := c.spend(key, depth); {
		case err != nil:
			return nil, err
		case key.Kind != yaml.ScalarNode:
			return nil, errors.New("has a key that is a list or a mapping; put a text with braces in quotes")
		case key.ShortTag() == "!!merge" && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		case key.ShortTag() == "!!merge":
			merged = append(merged, value)
		case !taken[key.Value]:
			if dst, err = c.appendJSON(append(cell.AppendString(dst, key.Value), ':'), value, depth+1); err != nil {
				return nil, err
			}
			dst, own = append(dst, ','), append(own, key.Value)
		}
	}
	for _, name := range own {
		taken[name] = true
	}
	for _, other := range merged {
		if dst, err = c.appendMembers(dst, resolve(other), taken, depth+1); err != nil {
			return nil, err
		}
	}
	return dst, nil
}

// appendYAMLScalar keeps as written whatever JSON would spell otherwise, such as 007 or a date.
func appendYAMLScalar(dst []byte, node *yaml.Node) []byte {
	switch node.ShortTag() {
	case "!!null":
		return append(dst, "null"...)
	case "!!bool":
		if b, err := strconv.ParseBool(node.Value); err == nil {
			return strconv.AppendBool(dst, b)
		}
	case "!!int", "!!float":
		if number, err := cell.Parse([]byte(node.Value)); err == nil {
			return append(dst, number...)
		}
	}
	return cell.AppendString(dst, node.Value)
}
