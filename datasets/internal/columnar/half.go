package columnar

import (
	"encoding/binary"
	"math"

	"github.com/parquet-go/parquet-go/format"

	"github.com/injectdetx/injectlabel/schema"
)

// halfFloats marks the leaves that hold 16-bit floats, which the library takes for bytes.
func halfFloats(elements []format.SchemaElement) map[int]bool {
	halves, leaf := map[int]bool{}, 0
	for _, element := range elements {
		if element.Type.Valid && element.NumChildren.V == 0 {
			_, halves[leaf] = element.LogicalType.Value.(*format.Float16Type)
			leaf++
		}
	}
	return halves
}

// widen makes those leaves floats.
func (s *shape) widen(halves map[int]bool) {
	for i, part := range s.parts {
		part.widen(halves)
		s.column.Fields[i] = part.column
	}
	if s.column.Length == 2 && halves[s.leaves[0]] {
		s.column = schema.Column{Name: s.column.Name, Type: "float"}
	}
}

func halfValue(b []byte) float64 {
	bits := binary.LittleEndian.Uint16(b)
	sign, exponent, fraction := 1-2*float64(bits>>15), int(bits>>10&31), float64(bits&1023)
	switch {
	case exponent == 0:
		return sign * math.Ldexp(fraction, -24)
	case exponent < 31:
		return sign * math.Ldexp(1024+fraction, exponent-25)
	case fraction == 0:
		return math.Inf(int(sign))
	}
	return math.NaN()
}
