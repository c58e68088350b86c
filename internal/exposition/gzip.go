package exposition

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"hash/maphash"
	"io"
	"net"
	"slices"
	"sync"
	"weak"

	"github.com/klauspost/compress/flate"

	"github.com/epochwatch/epochwatch/internal/metric"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// page is a text, deflated in pieces that each stand alone. So a later page can take over those that have not changed.
type page struct {
	pieces    [][]byte
	byHash    map[uint64][]byte
	crc, size uint32
}

// writeGzip writes the page and a tail as one gzip member, as some clients read only the first.
func (p *page) writeGzip(w io.Writer, tail []byte) error {
	const header = "\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\xff" // RFC 1952, with no optional field
	var end bytes.Buffer
	_ = flate.StatelessDeflate(&end, tail, true, nil) // only the writer could fail
	trailer := binary.LittleEndian.AppendUint32(nil, crc32.Update(p.crc, crc32.IEEETable, tail))
	trailer = binary.LittleEndian.AppendUint32(trailer, p.size+uint32(len(tail)))
	all := net.Buffers(slices.Concat([][]byte{[]byte(header)}, p.pieces, [][]byte{end.Bytes(), trailer}))
	_, err := all.WriteTo(w)
	return err
}

// packer keeps the last page of some clusters, for every scraper of the same polls.
type packer struct {
	mu sync.Mutex
	// polls is what the page shows. It keeps no snapshot alive.
	polls []weak.Pointer[snapshot.Cluster]
	page  *page
	seed  maphash.Seed
}

func newPacker() *packer { return &packer{page: &page{}, seed: maphash.MakeSeed()} }

func (p *packer) pack(families []metric.Family, sources []Source) *page {
	polls := make([]weak.Pointer[snapshot.Cluster], len(sources))
	for i, source := range sources {
		polls[i] = weak.Make(source.Snapshot)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if !slices.Equal(polls, p.polls) {
		w := &pageWriter{page: &page{byHash: make(map[uint64][]byte, len(p.page.byHash))}, former: p.page, seed: p.seed}
		_ = writeText(w, families, sources) // only the writer could fail
		p.page, p.polls = w.page, polls
	}
	return p.page
}

// pageWriter makes a piece of each write.
type pageWriter struct {
	*page
	former   *page
	seed     maphash.Seed
	deflater *flate.Writer
	deflated bytes.Buffer
}

func (w *pageWriter) Write(text []byte) (int, error) {
	hash := maphash.Bytes(w.seed, text)
	piece, known := w.former.byHash[hash]
	if !known {
		piece = w.deflate(text)
	}
	w.pieces, w.byHash[hash] = append(w.pieces, piece), piece
	w.crc, w.size = crc32.Update(w.crc, crc32.IEEETable, text), w.size+uint32(len(text))
	return len(text), nil
}

func (w *pageWriter) deflate(text []byte) []byte {
	if w.deflater == nil {
		w.deflater, _ = flate.NewWriter(nil, flate.BestSpeed) // fails only for an unknown level
	}
	w.deflated.Reset()
	w.deflater.Reset(&w.deflated)
	_, _ = w.deflater.Write(text)
	_ = w.deflater.Flush() // ends on a whole byte, and leaves the stream open
	return bytes.Clone(w.deflated.Bytes())
}
