package explain

import (
	"fmt"
	"io"
	"math/rand/v2"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// busyLog is 32 MB from several loggers. Of 100 entries, 2 are known, 3 are other warnings and errors, and the rest are noise.
func busyLog() string {
	const frames = "\tat org.apache.kafka.clients.consumer.KafkaConsumer.poll(KafkaConsumer.java:874)\n" +
		"\tat com.example.shop.OrderListener.run(OrderListener.java:61)\n\tat java.base/java.lang.Thread.run(Thread.java:840)\n"
	noise := []string{
		"[2026-03-01 10:00:00,250] INFO [LocalLog partition=orders-0, dir=/data] Rolled new log segment at offset %d in 2 ms. (kafka.log.LocalLog)",
		"2026-03-01T10:00:00.250Z  INFO 1 --- [ntainer#0-0-C-1] c.e.shop.OrderListener : Processed order %d of customer 5f1c9e for warehouse Leipzig",
		"2026-03-01 10:00:00,250 DEBUG " + consumer + "Committed offset %d for partition orders-3 (org.apache.kafka.clients.consumer.internals.ConsumerCoordinator)",
		"2026-03-01 10:00:00,250 DEBUG " + consumer + "Sending Heartbeat request with generation %d and member id " + member + " to coordinator k:9092",
		`{"@timestamp":"2026-03-01T10:00:00.250Z","message":"GET \"/orders/%d\" took 12 ms","logger_name":"http.access","thread_name":"nio-8080-exec-4","level":"INFO"}`,
		`time=2026-03-01T10:00:00.250Z level=info msg="batch stored" topic=orders partition=3 offset=%d error=<nil>`,
		`10.2.0.17 - - [01/Mar/2026:10:00:00 +0000] "GET /healthz?probe=%d HTTP/1.1" 200 2 "-" "kube-probe/1.31"`,
	}
	trouble := []string{
		"[2026-03-01 10:00:00,250] WARN " + consumer + "Error while fetching metadata with correlation id %d : {clicks=UNKNOWN_TOPIC_OR_PARTITION}",
		"2026-03-01 10:00:00,250 ERROR Could not store order %d\njava.sql.SQLException: Connection is closed\n" + frames + "\t... 12 more",
	}
	known, random := knownLines(), rand.New(rand.NewPCG(1, 2))
	var log strings.Builder
	for log.Len() < 32e6 {
		switch n := random.IntN(100); {
		case n == 0:
			log.WriteString("[2026-03-01 10:00:00,250] INFO " + known[random.IntN(len(known))].line)
		case n == 1:
			log.WriteString(`{"level":"INFO","message":` + strconv.Quote(known[random.IntN(len(known))].line) + "}")
		case n < 5:
			fmt.Fprintf(&log, trouble[random.IntN(len(trouble))], random.Uint32())
		default:
			fmt.Fprintf(&log, noise[random.IntN(len(noise))], random.Uint32())
		}
		log.WriteByte('\n')
	}
	return log.String()
}

// BenchmarkLog counts the CPU of the whole process, so that copying and garbage collection are included.
func BenchmarkLog(b *testing.B) {
	log := busyLog()
	b.SetBytes(int64(len(log)))
	start := cpuTime(b)
	for b.Loop() {
		if err := Run(b.Context(), Options{Stdin: strings.NewReader(log), Stdout: io.Discard}); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric((cpuTime(b)-start).Seconds()/(float64(b.N*len(log))/1e9), "cpu-s/GB")
}

func cpuTime(b *testing.B) time.Duration {
	b.Helper()
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
