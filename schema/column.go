package schema

// A Column is one of the input's other columns. A labels file has it as source_NAME.
type Column struct {
	// Name is the input's own name, without the prefix.
	Name string `json:"name"`
	// Type says what the column holds, and so how Record.Source spells it:
	//
	//	string, bool             as in JSON; a column of mixed types is a string column
	//	int8 to int64, uint8 to uint64, decimal
	//	                         a number with all its digits
	//	float, double            a number, or "NaN", "Infinity" or "-Infinity"
	//	date, time, timestamp    a string in ISO 8601 form
	//	binary                   a string in base64
	//	uuid                     a string in the usual form
	//	list                     an array
	//	struct, map              an object; a map's keys are spelled as strings
	Type string `json:"type"`
	// Fields describes a list's element, a struct's fields, or a map's key and value.
	Fields []Column `json:"fields,omitempty"`

	// Unit is "ms", "us" or "ns" for a time or a timestamp.
	Unit string `json:"unit,omitempty"`
	// UTC marks a timestamp that is an instant, not a reading of a local clock.
	UTC bool `json:"utc,omitempty"`
	// Precision and Scale are a decimal's digits in all and after the point.
	Precision int `json:"precision,omitempty"`
	Scale     int `json:"scale,omitempty"`
	// Length is the size of a binary column's values, if it is fixed.
	Length int `json:"length,omitempty"`
}
