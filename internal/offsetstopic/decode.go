package offsetstopic

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"time"

	"github.com/klauspost/compress/snappy/xerial"
	"github.com/segmentio/kafka-go/compress"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// The layout of a record batch. The formats before Kafka 0.11 agree with it up to the magic byte.
const (
	lengthAt, lengthEnd = 8, 12
	magicAt             = 16
	checksummedFrom     = 21

	codecBits        = 0x07
	transactionalBit = 0x10
	controlBit       = 0x20
)

// The record types, which begin each key.
const (
	groupMetadataType   = 2
	newestGroupMetadata = 4  // its newest version
	newestKnownType     = 23 // a streams topology, as of Kafka 4.4
)

// maxInflatedBytes bounds a decompressed batch. A broker's default limit on a compressed one is 1 MiB.
const maxInflatedBytes = 32 << 20

var errDamaged = errors.New("a record batch is damaged")

// decoder reads record batches. kafka-go's own trusts the lengths that it finds in them.
type decoder struct{ inflated []byte }

// decode reads the whole batches in data, from an offset on. A broker may cut the last one short.
func (d *decoder) decode(data []byte, from int64, notBefore time.Time) step {
	s := step{next: from}
	for len(data) > magicAt {
		size := lengthEnd + int64(int32(binary.BigEndian.Uint32(data[lengthAt:])))
		if size > int64(len(data)) {
			break
		}
		if size <= magicAt {
			s.err = errDamaged
			break
		}
		if s.err = d.decodeBatch(data[:size], notBefore, &s); s.err != nil {
			break
		}
		data = data[size:]
	}
	return s
}

func (d *decoder) decodeBatch(raw []byte, notBefore time.Time, s *step) error {
	if raw[magicAt] != 2 {
		s.skipped++
		s.next = max(s.next, int64(binary.BigEndian.Uint64(raw))+1)
		return nil
	}
	var batch kmsg.RecordBatch
	if batch.UnsafeReadFrom(raw) != nil || uint32(batch.CRC) != crc32.Checksum(raw[checksummedFrom:], crc32.MakeTable(crc32.Castagnoli)) {
		return errDamaged
	}
	// A transaction holds only commits, so it is not worth decompressing.
	if batch.Attributes&(transactionalBit|controlBit) == 0 && !time.UnixMilli(batch.MaxTimestamp).Before(notBefore) {
		d.decodeRecords(&batch, s)
	}
	s.next = max(s.next, batch.FirstOffset+int64(batch.LastOffsetDelta)+1)
	return nil
}

func (d *decoder) decodeRecords(batch *kmsg.RecordBatch, s *step) {
	data, err := d.inflate(compress.Compression(batch.Attributes&codecBits), batch.Records)
	var record kmsg.Record
	for left := batch.NumRecords; left > 0; left-- {
		length, n := binary.Varint(data)
		if err != nil || n <= 0 || length < 0 || length > int64(len(data)-n) || record.UnsafeReadFrom(data[:n+int(length)]) != nil {
			s.skipped += int64(left)
			return
		}
		data = data[n+int(length):]
		// A fetch returns the whole of the batch that holds its offset.
		if batch.FirstOffset+int64(record.OffsetDelta) >= s.next && !s.readRecord(record.Key, record.Value) {
			s.skipped++
		}
	}
}

func (d *decoder) inflate(compression compress.Compression, data []byte) ([]byte, error) {
	switch {
	case compression == compress.None:
		return data, nil
	case compression.Codec() == nil:
		return nil, errDamaged
	case compression == compress.Snappy: // kafka-go's reader allocates whatever a frame claims
		// No element of the format yields more than 64 bytes from 3.
		if room := min(22*len(data), maxInflatedBytes); cap(d.inflated) < room {
			d.inflated = make([]byte, 0, room)
		}
		return xerial.DecodeCapped(d.inflated, data)
	}
	reader := compression.Codec().NewReader(bytes.NewReader(data))
	buffer := bytes.NewBuffer(d.inflated[:0])
	_, err := buffer.ReadFrom(io.LimitReader(reader, maxInflatedBytes))
	d.inflated = buffer.Bytes()
	return d.inflated, errors.Join(err, reader.Close())
}

// readRecord adds the generation that a record holds, if any, and reports whether the record was understood.
func (s *step) readRecord(key, value []byte) bool {
	if len(key) < 2 {
		return false
	}
	if kind := binary.BigEndian.Uint16(key); kind != groupMetadataType {
		return kind <= newestKnownType
	}
	var name kmsg.GroupMetadataKey
	if name.ReadFrom(key) != nil {
		return false
	}
	g := Generation{Group: name.Group, Deleted: value == nil}
	if value != nil {
		var group kmsg.GroupMetadataValue
		if len(value) < 2 || binary.BigEndian.Uint16(value) > newestGroupMetadata || group.UnsafeReadFrom(value) != nil {
			return false
		}
		g.Generation = group.Generation
		for i, member := range group.Members {
			if timeout := time.Duration(member.SessionTimeoutMillis) * time.Millisecond; i == 0 || timeout < g.SessionTimeout {
				g.SessionTimeout = timeout
			}
		}
	}
	s.generations = append(s.generations, g)
	return true
}
