package kafka

import (
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// CommitsRequest is an OffsetFetch that is answered by Commits.
type CommitsRequest struct{ kmsg.OffsetFetchRequest }

// ResponseKind implements kmsg.Request.
func (r *CommitsRequest) ResponseKind() kmsg.Response {
	return &Commits{OffsetFetchResponse: kmsg.OffsetFetchResponse{Version: r.Version}, asked: r.Group}
}

// Commits is the reply to OffsetFetch, versions 2 to 9. It is a poll's largest, and kmsg would allocate for each partition in it.
type Commits struct {
	// OffsetFetchResponse holds only the version and the throttle.
	kmsg.OffsetFetchResponse
	Groups []GroupCommits
	// asked is the group of a version without batches.
	asked string
}

// GroupCommits is one group's part of the reply.
type GroupCommits struct {
	Group     string
	ErrorCode int16
	Topics    []TopicCommits
}

// TopicCommits is its commits on one topic.
type TopicCommits struct {
	Topic      []byte
	Partitions []PartitionCommit
}

// PartitionCommit leaves out the metadata that the client stored.
type PartitionCommit struct {
	Offset                 int64
	Partition, LeaderEpoch int32
	ErrorCode              int16
}

// ReadFrom implements kmsg.Response.
func (c *Commits) ReadFrom(body []byte) error {
	const leastPartitionBytes = 20
	r := commitsReader{Reader: kbin.Reader{Src: body}, version: c.Version, flexible: c.IsFlexible(), partitions: make([]PartitionCommit, 0, len(body)/leastPartitionBytes)}
	if c.Version >= 3 {
		c.ThrottleMillis = r.Int32()
	}
	if c.Version < 8 {
		c.Groups = []GroupCommits{r.group(c.asked)}
	} else {
		r.array(func() { c.Groups = append(c.Groups, r.group(string(r.text()))) })
	}
	r.tags()
	return r.Complete()
}

type commitsReader struct {
	kbin.Reader
	version  int16
	flexible bool
	// topics and partitions hold those of every group, which each has a part of.
	topics     []TopicCommits
	partitions []PartitionCommit
}

func (r *commitsReader) group(id string) GroupCommits {
	first := len(r.topics)
	r.array(r.topic)
	return GroupCommits{Group: id, Topics: r.topics[first:], ErrorCode: r.Int16()}
}

func (r *commitsReader) topic() {
	name, first := r.text(), len(r.partitions)
	r.array(r.partition)
	r.topics = append(r.topics, TopicCommits{name, r.partitions[first:]})
}

func (r *commitsReader) partition() {
	p := PartitionCommit{Partition: r.Int32(), Offset: r.Int64(), LeaderEpoch: -1}
	if r.version >= 5 {
		p.LeaderEpoch = r.Int32()
	}
	r.text()
	p.ErrorCode = r.Int16()
	r.partitions = append(r.partitions, p)
}

// array reads a list of structures.
func (r *commitsReader) array(fields func()) {
	length := r.ArrayLen
	if r.flexible {
		length = r.CompactArrayLen
	}
	for left := length(); left > 0 && r.Ok(); left-- {
		fields()
		r.tags()
	}
}

// text is empty for null.
func (r *commitsReader) text() []byte {
	if r.flexible {
		return r.CompactNullableBytes()
	}
	return r.Span(int(max(r.Int16(), 0)))
}

func (r *commitsReader) tags() {
	if r.flexible {
		kmsg.SkipTags(&r.Reader)
	}
}
