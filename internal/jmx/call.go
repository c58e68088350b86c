package jmx

import (
	"encoding/binary"
	"math"
)

// method is an RMI method hash: the first 8 bytes, little-endian, of the SHA-1 of its name and descriptor.
type method int64

// These are all the methods that the package can call. None of them changes an MBean.
const (
	methodLookup       method = -7538657168040752697
	methodNewClient    method = -1089742558549201240
	methodQueryNames   method = 9152567528369059802
	methodGetAttribute method = -1089783104982388203
	methodClose        method = -4742752445160157748
)

// JRMP message types.
const (
	msgProtocolAck = 0x4E
	msgCall        = 0x50
	msgReturn      = 0x51
	msgDGCAck      = 0x54
)

const (
	uidObjectName  int64 = 1081892073854801359
	uidStringArray int64 = -5921575005990323385
)

// objectID names a remote object; the registry's is all zero. A session's id is as good as its password: never log it.
type objectID [22]byte

// call is one encoded invocation. Its methods append an argument.
type call []byte

func newCall(target objectID, m method) call {
	c := append(call{msgCall}, streamHeader...)
	c = append(c, tcBlockData, byte(len(target)+4+8))
	c = append(c, target[:]...)
	c = append(c, 0xFF, 0xFF, 0xFF, 0xFF) // operation -1: the hash picks the method
	return binary.BigEndian.AppendUint64(c, uint64(m))
}

func (c call) null() call { return append(c, tcNull) }

func (c call) string(s string) call {
	b := encodeUTF(s)
	if len(b) > math.MaxUint16 {
		c = binary.BigEndian.AppendUint64(append(c, tcLongString), uint64(len(b)))
	} else {
		c = binary.BigEndian.AppendUint16(append(c, tcString), uint16(len(b)))
	}
	return append(c, b...)
}

func (c call) strings(elements ...string) call {
	c = append(c, tcArray).class("[Ljava.lang.String;", uidStringArray, scSerializable)
	c = binary.BigEndian.AppendUint32(c, uint32(len(elements)))
	for _, s := range elements {
		c = c.string(s)
	}
	return c
}

func (c call) name(n Name) call {
	c = append(c, tcObject).class("javax.management.ObjectName", uidObjectName, scSerializable|scWriteMethod)
	return append(c.string(string(n)), tcEndBlockData)
}

func (c call) class(name string, uid int64, flags byte) call {
	c = binary.BigEndian.AppendUint16(append(c, tcClassDesc), uint16(len(name)))
	c = binary.BigEndian.AppendUint64(append(c, name...), uint64(uid))
	// No fields; a null codebase, which RMI insists on; no superclass.
	return append(c, flags, 0, 0, tcNull, tcEndBlockData, tcNull)
}
