package jmx

import "unicode/utf16"

// Type codes of the Java Object Serialization Stream Protocol.
const (
	tcNull           = 0x70
	tcReference      = 0x71
	tcClassDesc      = 0x72
	tcObject         = 0x73
	tcString         = 0x74
	tcArray          = 0x75
	tcClass          = 0x76
	tcBlockData      = 0x77
	tcEndBlockData   = 0x78
	tcBlockDataLong  = 0x7A
	tcException      = 0x7B
	tcLongString     = 0x7C
	tcProxyClassDesc = 0x7D
	tcEnum           = 0x7E

	firstHandle  = 0x7E0000
	streamHeader = "\xAC\xED\x00\x05"
)

// Flags of a class descriptor.
const (
	scWriteMethod    = 0x01
	scSerializable   = 0x02
	scExternalizable = 0x04
	scBlockData      = 0x08
)

// value is decoded Java data: nil, string, int64, float64, block, *class or *object.
// It is only ever data: no class name makes this package run anything.
type value any

// block holds primitives that a class wrote by hand.
type block []byte

type class struct {
	name   string
	flags  byte
	fields []fieldType
	// lineage runs from the topmost superclass to the class itself, the order in which their data is written.
	// It is nil until the descriptor has been read in full.
	lineage []*class
}

type fieldType struct {
	name string
	code byte
}

// object is an instance, an array or an enum constant. Objects may form cycles.
type object struct {
	class  *class
	fields []field
	// contents holds an array's elements, or what the writeObject methods of the lineage added.
	contents []value
}

type field struct {
	name  string
	value value
}

// field returns nil for a field that the object lacks.
func (o *object) field(name string) value {
	for _, f := range o.fields {
		if f.name == name {
			return f.value
		}
	}
	return nil
}

func (o *object) is(className string) bool {
	for _, c := range o.class.lineage {
		if c.name == className {
			return true
		}
	}
	return false
}

// encodeUTF returns Java's modified UTF-8: UTF-16 units encoded one by one, and NUL in two bytes.
func encodeUTF(s string) []byte {
	b := make([]byte, 0, len(s))
	for _, u := range utf16.Encode([]rune(s)) {
		switch {
		case u != 0 && u < 0x80:
			b = append(b, byte(u))
		case u < 0x800:
			b = append(b, 0xC0|byte(u>>6), 0x80|byte(u&0x3F))
		default:
			b = append(b, 0xE0|byte(u>>12), 0x80|byte(u>>6&0x3F), 0x80|byte(u&0x3F))
		}
	}
	return b
}

// decodeUTF reverses encodeUTF. The result is valid UTF-8 whatever b holds.
func decodeUTF(b []byte) string {
	if isASCII(b) {
		return string(b)
	}
	units := make([]uint16, 0, len(b))
	for len(b) > 0 {
		unit, size := uint16(0xFFFD), 1
		switch c := uint16(b[0]); {
		case c < 0x80:
			unit = c
		case c&0xE0 == 0xC0 && len(b) >= 2:
			unit, size = c&0x1F<<6|uint16(b[1]&0x3F), 2
		case c&0xF0 == 0xE0 && len(b) >= 3:
			unit, size = c&0x0F<<12|uint16(b[1]&0x3F)<<6|uint16(b[2]&0x3F), 3
		}
		units, b = append(units, unit), b[size:]
	}
	return string(utf16.Decode(units))
}

func isASCII(b []byte) bool {
	for _, c := range b {
		if c >= 0x80 {
			return false
		}
	}
	return true
}
