package api

import (
	"strings"

	"github.com/epochwatch/epochwatch/internal/words"
)

// Culprit is a client that the evidence singles out. Each field is set where it is known, as the client chose it.
type Culprit struct {
	// ClientID ends in a star where it stands for many ids that begin alike.
	ClientID        string `json:"client_id,omitempty"`
	Host            string `json:"host,omitempty"`
	Principal       string `json:"principal,omitempty"`
	Software        string `json:"software,omitempty"`
	TransactionalID string `json:"transactional_id,omitempty"`
}

// Name is the little that finds the client.
func (c Culprit) Name() string {
	switch {
	case c.TransactionalID != "":
		return "transactional id " + words.Name(c.TransactionalID)
	case c.Host == "":
		return words.Name(c.ClientID)
	}
	return words.Name(c.ClientID) + " on " + words.Name(c.Host)
}

// String is all that is known, safe to show.
func (c Culprit) String() string {
	var details []string
	if c.Principal != "" {
		details = append(details, words.Name(c.Principal))
	}
	if library, version, _ := strings.Cut(c.Software, " "); library != "" && library != "unknown" {
		details = append(details, words.Name(library)+" "+words.Name(version))
	}
	if len(details) == 0 {
		return c.Name()
	}
	return c.Name() + " (" + strings.Join(details, ", ") + ")"
}

// NameAll names the first few.
func NameAll(culprits []Culprit) string { return words.List(culprits, Culprit.Name) }
