package datasets

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/injectdetx/injectlabel/datasets/internal/cell"
	"github.com/injectdetx/injectlabel/datasets/internal/table"
	"github.com/injectdetx/injectlabel/schema"
)

// maxItem bounds an item's text and context together, in bytes of UTF-8.
const maxItem = 16 << 20

// item makes an item of a row, or says why the row is bad. Its ID is empty if the row has none.
func (l *layout) item(row *table.Row) (item schema.Item, err error) {
	values, err := l.values(row)
	if err != nil {
		return item, err
	}
	switch text := values[textRole]; {
	case l.columnOf[messagesRole] != "":
		item, err = chatItem(values[messagesRole])
	case (cell.IsList(text) || cell.IsObject(text)) && l.named[textRole] == "":
		err = fmt.Errorf("%q holds a list or an object, not a text; name it with --text-column to label it as JSON", l.columnOf[textRole])
	default:
		item.Text = textOf(text)
	}
	if err != nil {
		return item, err
	}
	if item.ID, err = idOf(values[idRole]); err != nil {
		return item, err
	}
	if item.Channel, err = l.channel(values[channelRole], item.Channel); err != nil {
		return item, err
	}
	if !cell.IsBlank(values[turnsRole]) {
		if item.Turns, err = turnsOf(values[turnsRole]); err != nil {
			return item, fmt.Errorf("%q is %w; if it is no conversation, add --map turns=none", l.columnOf[turnsRole], err)
		}
	}
	item.SystemPrompt = cmp.Or(textOf(values[systemPromptRole]), item.SystemPrompt)
	item.UserTask = cmp.Or(textOf(values[userTaskRole]), item.UserTask)
	item.ToolDefinitions = textOf(values[toolsRole])
	return item, checkSize(&item)
}

// values picks the cell of each role.
func (l *layout) values(row *table.Row) (values [roles][]byte, err error) {
	if row.Fault != nil {
		return values, row.Fault
	}
	var present uint8
	for _, c := range row.Cells {
		has := l.bindings[c.Name].roles
		if has == 0 {
			continue
		}
		if present |= has; l.types[c.Name] == "binary" {
			if c.Value, err = binaryAsText(c.Value); err != nil {
				return values, fmt.Errorf("column %q %w", c.Name, err)
			}
		}
		for role := range roles {
			if has&(1<<role) != 0 {
				values[role] = c.Value
			}
		}
	}
	if present&(1<<textRole|1<<messagesRole) != 0 {
		return values, nil
	}
	// A row that only leaves its text out has an empty one. If it has a column
	// that the others lack, its text is more likely misnamed.
	textColumn := cmp.Or(l.columnOf[textRole], l.columnOf[messagesRole])
	for _, c := range row.Cells {
		if !l.besideText[c.Name] {
			return values, fmt.Errorf("has no %q, unlike the other rows, but has %.60q", textColumn, c.Name)
		}
	}
	if len(row.Cells) == 0 {
		return values, fmt.Errorf("has no %q, nor any other column", textColumn)
	}
	return values, nil
}

// binaryAsText is for old Parquet writers, which do not mark their strings.
func binaryAsText(v []byte) ([]byte, error) {
	text, err := base64.StdEncoding.DecodeString(cell.Text(v))
	if err != nil || !utf8.Valid(text) {
		return nil, errors.New("has bytes that are not UTF-8")
	}
	return cell.AppendString(nil, text), nil
}

func textOf(v []byte) string {
	if cell.IsBlank(v) {
		return ""
	}
	return cell.Text(v)
}

// idOf reads the number 7.0 as 7, which is what a data frame makes of ids with gaps.
func idOf(v []byte) (string, error) {
	switch {
	case cell.IsList(v) || cell.IsObject(v):
		return "", errors.New("the id is a list or an object; name another column with --id-column")
	case cell.IsString(v):
		return textOf(v), nil
	}
	return strings.TrimSuffix(textOf(v), ".0"), nil
}

func (l *layout) channel(v []byte, implied schema.Channel) (schema.Channel, error) {
	spelling := strings.TrimSpace(textOf(v))
	if spelling == "" {
		if channel := cmp.Or(l.options.Channel, implied); channel != "" {
			return channel, nil
		}
		return "", errors.New("has no channel; give one for such rows with --channel")
	}
	if len(l.channels) > 0 {
		if channel, ok := l.channels[plain(spelling)]; ok {
			return channel, nil
		}
	}
	if channel, ok := schema.ParseChannel(spelling); ok {
		return channel, nil
	}
	return "", fmt.Errorf("unknown channel %.40q; say which it is with --channel-map %.40q (the channels are %s)", spelling, spelling+"=document", channelList)
}

func checkSize(item *schema.Item) error {
	size := len(item.Text) + len(item.SystemPrompt) + len(item.UserTask) + len(item.ToolDefinitions)
	for _, turn := range item.Turns {
		size += len(turn.Role) + len(turn.Content)
	}
	if size > maxItem {
		return fmt.Errorf("the item has %d bytes, over the limit of %d MiB; split it", size, maxItem>>20)
	}
	return nil
}
