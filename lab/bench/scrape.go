package bench

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net/http"
	"time"
)

// prometheusAccept is what Prometheus 3 asks for by default.
const prometheusAccept = "application/openmetrics-text;version=1.0.0;escaping=allow-utf-8;q=0.6," +
	"application/openmetrics-text;version=0.0.1;q=0.5,text/plain;version=1.0.0;escaping=allow-utf-8;q=0.4,text/plain;version=0.0.4;q=0.3,*/*;q=0.2"

// scraped is a page as it came over the wire.
type scraped struct {
	body    []byte
	gzipped bool
	took    time.Duration
}

func scrape(ctx context.Context, addr string) (scraped, error) {
	return get(ctx, addr, "/metrics", http.Header{"Accept": {prometheusAccept}, "Accept-Encoding": {"gzip"}})
}

func get(ctx context.Context, addr, path string, header http.Header) (scraped, error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+addr+path, nil)
	if err != nil {
		return scraped{}, err
	}
	request.Header = header
	began := time.Now()
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return scraped{}, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return scraped{}, fmt.Errorf("%s answered %s", path, response.Status)
	}
	body, err := io.ReadAll(response.Body)
	return scraped{body, response.Header.Get("Content-Encoding") == "gzip", time.Since(began)}, err
}

// count returns the number of series, and an error unless the family has about as many as expected.
func (s scraped) count(family string, expected int) (series int, err error) {
	var text io.Reader = bytes.NewReader(s.body)
	if s.gzipped {
		if text, err = gzip.NewReader(text); err != nil {
			return 0, err
		}
	}
	found, prefix := 0, []byte(family+"{")
	lines := bufio.NewScanner(text)
	for lines.Scan() {
		if line := lines.Bytes(); len(line) > 0 && line[0] != '#' {
			series++
			if bytes.HasPrefix(line, prefix) {
				found++
			}
		}
	}
	// Not exactly as many: kafka_exporter sometimes drops its last series.
	if lines.Err() == nil && found < expected*999/1000 {
		return 0, fmt.Errorf("the scrape is incomplete: %s has %d series of %d", family, found, expected)
	}
	return series, lines.Err()
}
