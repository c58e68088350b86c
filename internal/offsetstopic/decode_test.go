package offsetstopic

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/segmentio/kafka-go/compress"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func groupRecord(group string, version int16, generation int32, timeouts ...int32) kmsg.Record {
	value := kmsg.GroupMetadataValue{Version: version, ProtocolType: "consumer", Generation: generation}
	for _, timeout := range timeouts {
		value.Members = append(value.Members, kmsg.GroupMetadataValueMember{MemberID: "member-1", ClientID: "client", SessionTimeoutMillis: timeout})
	}
	return kmsg.Record{Key: (&kmsg.GroupMetadataKey{Version: groupMetadataType, Group: group}).AppendTo(nil), Value: value.AppendTo(nil)}
}

func commitRecord() kmsg.Record {
	return kmsg.Record{
		Key:   (&kmsg.OffsetCommitKey{Version: 1, Group: "orders-service", Topic: "orders"}).AppendTo(nil),
		Value: (&kmsg.OffsetCommitValue{Version: 3, Offset: 12345}).AppendTo(nil),
	}
}

func encodeRecords(attributes int16, records []kmsg.Record) (data []byte) {
	for i, r := range records {
		r.OffsetDelta = int32(i)
		r.Length = int32(len(r.AppendTo(nil)) - 1)
		data = r.AppendTo(data)
	}
	if codec := compress.Compression(attributes & codecBits).Codec(); codec != nil {
		var buffer bytes.Buffer
		w := codec.NewWriter(&buffer)
		_, _ = w.Write(data)
		_ = w.Close()
		return buffer.Bytes()
	}
	return data
}

// seal wraps any bytes in a batch with a right checksum.
func seal(offset int64, attributes int16, count int32, records []byte) []byte {
	raw := (&kmsg.RecordBatch{
		FirstOffset: offset, Length: int32(49 + len(records)), Magic: 2, Attributes: attributes, LastOffsetDelta: count - 1,
		MaxTimestamp: time.Now().UnixMilli(), ProducerID: -1, NumRecords: count, Records: records,
	}).AppendTo(nil)
	binary.BigEndian.PutUint32(raw[magicAt+1:], crc32.Checksum(raw[checksummedFrom:], crc32.MakeTable(crc32.Castagnoli)))
	return raw
}

func batchOf(offset int64, attributes int16, records ...kmsg.Record) []byte {
	return seal(offset, attributes, int32(len(records)), encodeRecords(attributes, records))
}

func mixedRecords() []kmsg.Record {
	return []kmsg.Record{
		groupRecord("before the offset", 3, 1),
		commitRecord(),
		groupRecord("a", 0, 7, 45000, 6000, 10000),
		groupRecord("a", 4, 8),
		{Key: groupRecord("a", 3, 0).Key},
		{Key: []byte{0, 17, 0, 1, 's'}, Value: []byte{0, 0}},
		// Not understood:
		groupRecord("newer", 5, 1),
		{Key: []byte{0, 99}},
		{Key: groupRecord("cut", 3, 0).Key, Value: []byte{0, 3, 0}},
		{},
	}
}

func TestDecodeInEveryCompression(t *testing.T) {
	want := step{next: 110, skipped: 4, generations: []Generation{
		{Group: "a", Generation: 7, SessionTimeout: 6 * time.Second}, {Group: "a", Generation: 8}, {Group: "a", Deleted: true},
	}}
	var d decoder
	for codec := range int16(5) {
		if got := d.decode(batchOf(100, codec, mixedRecords()...), 101, time.Time{}); !reflect.DeepEqual(got, want) {
			t.Errorf("%v: got %+v, want %+v", compress.Compression(codec), got, want)
		}
	}
}

func TestOddBatches(t *testing.T) {
	whole := batchOf(5, 0, groupRecord("a", 3, 1))
	flipped, legacy := slices.Clone(whole), slices.Clone(whole)
	flipped[len(flipped)-1]++
	legacy[magicAt] = 1
	hugeSnappyFrame := []byte("\x82SNAPPY\x00\x00\x00\x00\x01\x00\x00\x00\x01\xff\xff\xff\xf0")
	for name, test := range map[string]struct {
		data      []byte
		notBefore time.Time
		want      step
	}{
		"cut short":         {data: whole[:len(whole)-1], want: step{next: 5}},
		"emptied":           {data: slices.Concat(batchOf(5, 0), batchOf(90, 0, commitRecord())), want: step{next: 91}},
		"transaction":       {data: slices.Concat(batchOf(5, transactionalBit, commitRecord()), batchOf(6, transactionalBit|controlBit, kmsg.Record{})), want: step{next: 7}},
		"old":               {data: whole, notBefore: time.Now().Add(time.Hour), want: step{next: 6}},
		"wrong checksum":    {data: flipped, want: step{next: 5, err: errDamaged}},
		"negative length":   {data: bytes.Repeat([]byte{0xff}, 80), want: step{next: 5, err: errDamaged}},
		"old format":        {data: legacy, want: step{next: 6, skipped: 1}},
		"unknown codec":     {data: seal(5, 7, 2, []byte("??")), want: step{next: 7, skipped: 2}},
		"huge snappy frame": {data: seal(5, 2, 2, hugeSnappyFrame), want: step{next: 7, skipped: 2}},
	} {
		if got := new(decoder).decode(test.data, 5, test.notBefore); !reflect.DeepEqual(got, test.want) {
			t.Errorf("%s: got %+v, want %+v", name, got, test.want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for codec := range int16(5) {
		f.Add(encodeRecords(codec, mixedRecords()), codec, int32(10))
	}
	f.Add(batchOf(0, 0, mixedRecords()...), int16(0), int32(1))
	var d decoder
	f.Fuzz(func(t *testing.T, data []byte, attributes int16, count int32) {
		if s := d.decode(data, 3, time.Time{}); s.next < 3 || s.skipped < 0 {
			t.Errorf("went backwards: %+v", s)
		}
		if s := d.decode(seal(0, attributes, count, data), 0, time.Time{}); s.err != nil || count > 0 && s.next != int64(count) {
			t.Errorf("stuck on a batch whose checksum is right: %+v", s)
		}
	})
}

func BenchmarkThousandCommits(b *testing.B) {
	data := bytes.Repeat(batchOf(0, 0, slices.Repeat([]kmsg.Record{commitRecord()}, 10)...), 100)
	var d decoder
	b.SetBytes(int64(len(data)))
	b.ReportAllocs()
	for b.Loop() {
		d.decode(data, 0, time.Time{})
	}
}
