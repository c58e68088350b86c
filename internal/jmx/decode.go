package jmx

import (
	"math"
	"slices"
)

// Limits on one reply, far above what a JVM sends. They bound the stack, and the heap that a few bytes can claim.
const (
	maxDepth   = 100
	maxLineage = 32
	maxValues  = 250_000
)

// decoder reads one Java serialization stream as plain data.
type decoder struct {
	*input
	handles []value
	depth   int
	values  int
}

// more counts one more value and reports whether decoding may go on.
func (d *decoder) more() bool {
	if d.values++; d.values > maxValues {
		d.malformed("too many values")
	}
	return d.err == nil
}

// remember gives v the next handle. That happens before its contents are read, as they may refer to it.
func (d *decoder) remember(v value) value {
	d.handles = append(d.handles, v)
	return v
}

func (d *decoder) value() value { return d.tagged(d.byte()) }

func (d *decoder) tagged(tag byte) value {
	d.depth++
	defer func() { d.depth-- }()
	if d.depth > maxDepth {
		d.malformed("nested too deeply")
	}
	if !d.more() {
		return nil
	}
	switch tag {
	case tcNull:
		return nil
	case tcReference:
		if handle := d.uint(4) - firstHandle; handle < uint64(len(d.handles)) {
			return d.handles[handle]
		}
		d.malformed("a reference to nothing")
	case tcString:
		return d.remember(d.utf())
	case tcLongString:
		return d.remember(decodeUTF(d.bytes(d.uint(8))))
	case tcBlockData:
		return block(d.bytes(d.uint(1)))
	case tcBlockDataLong:
		return block(d.bytes(d.uint(4)))
	case tcClassDesc:
		return d.classDescriptor()
	case tcProxyClassDesc:
		return d.proxyDescriptor()
	case tcObject, tcArray, tcEnum, tcClass:
		return d.instance(tag)
	case tcException:
		d.malformed("the JVM could not serialize a value")
	default:
		d.malformed("an unknown type code")
	}
	return nil
}

func (d *decoder) classDescriptor() *class {
	c := &class{name: d.utf()}
	d.skip(8) // serialVersionUID
	d.remember(c)
	c.flags = d.byte()
	for n := d.uint(2); n > 0 && d.more(); n-- {
		f := fieldType{code: d.byte(), name: d.utf()}
		if primitiveSize(f.code) == 0 {
			d.value() // the field's class name
		}
		c.fields = append(c.fields, f)
	}
	return d.finishClass(c)
}

func (d *decoder) proxyDescriptor() *class {
	c := &class{flags: scSerializable}
	d.remember(c)
	for n := d.uint(4); n > 0 && d.more(); n-- {
		d.skip(d.uint(2)) // an interface's name
	}
	return d.finishClass(c)
}

func (d *decoder) finishClass(c *class) *class {
	d.annotations(nil) // the codebase, which must never be followed
	var ancestors []*class
	if super := d.class(); super != nil {
		ancestors = super.lineage
	}
	if len(ancestors) >= maxLineage {
		d.malformed("too many superclasses")
	}
	c.lineage = append(slices.Clip(ancestors), c)
	return c
}

// class reads a complete descriptor, or nil. Refusing an unfinished one rules out a class that extends itself.
func (d *decoder) class() *class {
	v := d.value()
	c, ok := v.(*class)
	if v != nil && (!ok || c.lineage == nil) {
		d.malformed("a class was expected")
		return nil
	}
	return c
}

func (d *decoder) annotations(into []value) []value {
	for tag := d.byte(); tag != tcEndBlockData && d.err == nil; tag = d.byte() {
		into = append(into, d.tagged(tag))
	}
	return into
}

func (d *decoder) instance(tag byte) value {
	c := d.class()
	if c == nil {
		d.malformed("an object without a class")
		return nil
	}
	o := &object{class: c}
	d.remember(o)
	switch tag {
	case tcObject:
		d.objectData(o)
	case tcArray:
		d.arrayData(o)
	case tcEnum:
		o.contents = []value{d.value()}
	}
	return o
}

func (d *decoder) objectData(o *object) {
	if o.class.flags&scExternalizable != 0 {
		if o.class.flags&scBlockData == 0 {
			d.malformed("an object in a private format")
		}
		o.contents = d.annotations(nil)
		return
	}
	for _, c := range o.class.lineage {
		for _, f := range c.fields {
			if !d.more() {
				return
			}
			o.fields = append(o.fields, field{f.name, d.typed(f.code)})
		}
		if c.flags&scWriteMethod != 0 {
			o.contents = d.annotations(o.contents)
		}
	}
}

func (d *decoder) arrayData(o *object) {
	n := d.uint(4)
	if len(o.class.name) < 2 || n > math.MaxInt32 {
		d.malformed("a broken array")
		return
	}
	if size := primitiveSize(o.class.name[1]); size > 0 {
		d.skip(n * uint64(size)) // nothing that we read is an array of primitives
		return
	}
	for ; n > 0 && d.err == nil; n-- {
		o.contents = append(o.contents, d.value())
	}
}

// typed reads a field by its JVM type code.
func (d *decoder) typed(code byte) value {
	size := primitiveSize(code)
	if size == 0 {
		return d.value()
	}
	bits := d.uint(size)
	switch code {
	case 'D':
		return math.Float64frombits(bits)
	case 'F':
		return float64(math.Float32frombits(uint32(bits)))
	case 'C':
		return int64(bits)
	}
	unused := 64 - 8*size
	return int64(bits<<unused) >> unused // extends the sign
}

// primitiveSize is 0 for objects and arrays.
func primitiveSize(code byte) int {
	switch code {
	case 'B', 'Z':
		return 1
	case 'C', 'S':
		return 2
	case 'I', 'F':
		return 4
	case 'J', 'D':
		return 8
	}
	return 0
}
