package table

import (
	"fmt"
	"strings"

	"github.com/injectdetx/injectlabel/datasets/internal/cell"
)

// listWithin finds the member of an object that holds the rows. The name is
// empty if the object is a row itself.
func listWithin(object []byte, known func(string) bool) (name string, list []byte, err error) {
	var possible, likely []string
	lists := map[string][]byte{}
	for key, value := range cell.Members(object) {
		name, first := cell.Text(key), firstOf(value)
		switch {
		case known(name) && name != "id" && (!cell.IsList(value) || IsChat(value)):
			return "", nil, nil
		case hasKnownMember(first, known), cell.IsString(first) && known(strings.TrimSuffix(name, "s")):
			likely, lists[name] = append(likely, name), value
		case cell.IsObject(first):
			possible, lists[name] = append(possible, name), value
		}
	}
	if len(likely) == 0 {
		likely = possible
	}
	switch len(likely) {
	case 0:
		return "", nil, nil
	case 1:
		return likely[0], lists[likely[0]], nil
	}
	return "", nil, fmt.Errorf("holds several lists that could be the rows (%.200s); put the one you mean in a file of its own", strings.Join(likely, ", "))
}

func firstOf(v []byte) []byte {
	if cell.IsList(v) {
		for first := range cell.Elements(v) {
			return first
		}
	}
	return nil
}

// IsChat reports whether v is a list of messages.
func IsChat(v []byte) bool { return cell.Member(firstOf(v), "role", "from") != nil }

func hasKnownMember(v []byte, known func(string) bool) bool {
	if cell.IsObject(v) {
		for key := range cell.Members(v) {
			if known(cell.Text(key)) {
				return true
			}
		}
	}
	return false
}
