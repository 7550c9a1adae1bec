package schema

// A Column is one of the input's other columns. A labels file has it as source_NAME.
type Column struct {
	// Name is the input's own name, without the prefix.
	Name string `json:"name"`
	// Type is "string", "bool", "int64", "double", "list", "struct" and so on.
	Type string `json:"type"`
	// Fields describes the parts of a nested type.
	Fields []Column `json:"fields,omitempty"`
}
