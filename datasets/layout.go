package datasets

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/injectdetx/injectlabel/schema"
)

// An inputFile is a file with what the check learned of it.
type inputFile struct {
	*file
	// layout is nil for a file that is empty or was not reached.
	layout *layout
	rows   int
	// firstLine makes the file's lines unique in the whole input when added to them.
	firstLine int
}

// A layout says what each column of one file is for. Only the check changes it.
type layout struct {
	options  *Options
	named    [roles]string
	isLabels bool
	channels map[string]schema.Channel
	// names lists the columns as they were met, and types has those that the file declares.
	names    []string
	types    map[string]string
	bindings map[string]binding
	columnOf [roles]string
	// besideText has the columns that the first rows with a text have.
	besideText map[string]bool
}

type binding struct {
	// roles has a bit for each role.
	roles uint8
	// carriedAs is the name of the source column, if there is to be one, and source its place from 1.
	carriedAs *string
	source    int
}

// prepare finds out the file's format and the columns of its items.
func (f *inputFile) prepare(ctx context.Context, options *Options) error {
	if err := f.detect(ctx, options.table(options.isKnown)); err != nil {
		return err
	}
	if f.table.IsLabels {
		f.table.Skip = func(name string) bool {
			return roleNamed(name) < 0 && !strings.HasPrefix(name, sourcePrefix) || name == sourcePrefix+inputRowColumn
		}
		f.table.Declared = slices.DeleteFunc(f.table.Declared, func(c schema.Column) bool { return f.table.Skip(c.Name) })
	}
	s, err := f.glimpse(ctx)
	if err != nil || len(s.names) == 0 {
		return err
	}
	l := &layout{
		options: options, named: options.named(), isLabels: f.table.IsLabels, channels: map[string]schema.Channel{},
		types: map[string]string{}, bindings: map[string]binding{}, besideText: map[string]bool{},
	}
	for name, channel := range options.ChannelMap {
		l.channels[plain(name)] = channel
	}
	for _, column := range f.table.Declared {
		l.types[column.Name] = column.Type
	}
	if err := l.choose(s); err != nil {
		return fmt.Errorf("%s: %w", f.name, err)
	}
	f.layout = l
	return nil
}

func (l *layout) choose(s glimpse) error {
	for role := range roles {
		if role != textRole && role != messagesRole {
			l.columnOf[role] = l.find(s.names, role)
		}
	}
	text, err := l.chooseText(s.names)
	if err != nil {
		return err
	}
	if l.named[messagesRole] != "" || s.isChat(text) {
		l.columnOf[messagesRole] = text
		// Chat APIs have their own names for these.
		for role, name := range map[int]string{toolsRole: "tools", systemPromptRole: "system"} {
			if l.named[role] == "" && l.columnOf[role] == "" {
				l.named[role] = name
			}
		}
	} else {
		l.columnOf[textRole] = text
	}
	for _, name := range s.names {
		l.bind(name)
	}
	for _, names := range s.rows {
		if slices.Contains(names, text) {
			for _, name := range names {
				l.besideText[name] = true
			}
		}
	}
	if l.columnOf[channelRole] == "" && l.columnOf[messagesRole] == "" && l.options.Channel == "" {
		if named := l.named[channelRole]; named != "" && named != noColumn {
			return fmt.Errorf("no column %q for the channel; it has %s", named, quoteAll(s.names))
		}
		return fmt.Errorf("no channel column, and the label depends on where a text comes from; add --channel with one of %s, or name the column with --map channel=COLUMN", channelList)
	}
	return nil
}

// find returns the column that has a role: the one named for it, or else the one called as it.
func (l *layout) find(names []string, role int) string {
	named := l.named[role]
	switch {
	case named == "":
		if own := findName(names, roleNames[role]); findName(l.named[:], own) == "" {
			return own
		}
		return ""
	case l.isLabels && findName(names, sourcePrefix+named) != "":
		return findName(names, sourcePrefix+named)
	case l.isLabels && findName(names, named) == "" && named != noColumn:
		// The flag was meant for the raw file, and these labels were made with it.
		return findName(names, roleNames[role])
	}
	return findName(names, named)
}

func (l *layout) chooseText(names []string) (string, error) {
	for _, role := range []int{textRole, messagesRole} {
		if l.named[role] == "" {
			continue
		}
		if found := l.find(names, role); found != "" {
			return found, nil
		}
		return "", fmt.Errorf("no column %q for the %s; it has %s", l.named[role], roleNames[role], quoteAll(names))
	}
	free := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(l.columnOf[:], name) })
	if slices.Contains(free, "text") {
		return "text", nil
	}
	for _, usual := range [][]string{{"text"}, slices.Concat(textNames, chatNames), lastResortNames} {
		switch found := matching(free, usual...); len(found) {
		case 0:
		case 1:
			return found[0], nil
		default:
			return "", fmt.Errorf("the columns %s could each be the text; choose one with --text-column", quoteAll(found))
		}
	}
	return "", fmt.Errorf("found no text column among %s; choose one with --text-column", quoteAll(names))
}

// bind settles what a column is for when it is first met, which in JSON may be on any row.
func (l *layout) bind(name string) binding {
	b, known := l.bindings[name]
	if known {
		return b
	}
	for role := range roles {
		if l.columnOf[role] == "" && role != textRole && role != messagesRole {
			l.columnOf[role] = l.find([]string{name}, role)
		}
		if l.columnOf[role] == name && name != "" {
			b.roles |= 1 << role
		}
	}
	// An item holds neither a chat log's last reply nor a channel's own name.
	lossy := b.roles == 1<<messagesRole || b.roles == 1<<channelRole && len(l.channels) > 0 && !l.isLabels
	if carriedAs := name; b.roles == 0 || lossy {
		if l.isLabels {
			carriedAs = strings.TrimPrefix(name, sourcePrefix)
		}
		b.carriedAs = &carriedAs
	}
	l.bindings[name], l.names = b, append(l.names, name)
	return b
}
