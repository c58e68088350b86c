// Package authtest gives tests a certificate authority and an OAuth server on loopback.
package authtest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// An Authority signs certificates for one test.
type Authority struct {
	// File holds the authority's certificate as PEM.
	File string
	cert *x509.Certificate
	key  *ecdsa.PrivateKey
}

// An Identity is a certificate and its key, as PEM files.
type Identity struct {
	CertFile, KeyFile string
	// BothFile holds the key and then the certificate, as Kafka's PEM keystore does.
	BothFile string
}

// NewAuthority returns a new root with the given common name.
func NewAuthority(t testing.TB, name string) *Authority {
	t.Helper()
	a := &Authority{key: newKey(t), cert: template(name), File: filepath.Join(t.TempDir(), "ca.crt")}
	a.cert.IsCA, a.cert.KeyUsage = true, x509.KeyUsageCertSign
	Write(t, a.File, a.sign(t, a.cert, a.key))
	return a
}

// Issue returns a certificate for the common name that serves a client, or a server on loopback.
func (a *Authority) Issue(t testing.TB, name string) Identity {
	t.Helper()
	key, cert := newKey(t), template(name)
	cert.DNSNames, cert.IPAddresses = []string{"localhost"}, []net.IP{net.IPv4(127, 0, 0, 1)}
	cert.KeyUsage = x509.KeyUsageDigitalSignature
	cert.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth}
	der, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		t.Fatal(err)
	}
	certPEM, keyPEM := a.sign(t, cert, key), string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))

	dir := t.TempDir()
	id := Identity{filepath.Join(dir, "tls.crt"), filepath.Join(dir, "tls.key"), filepath.Join(dir, "both.pem")}
	Write(t, id.CertFile, certPEM)
	Write(t, id.KeyFile, keyPEM)
	Write(t, id.BothFile, keyPEM+certPEM)
	return id
}

func (a *Authority) sign(t testing.TB, cert *x509.Certificate, key *ecdsa.PrivateKey) string {
	t.Helper()
	der, err := x509.CreateCertificate(rand.Reader, cert, a.cert, key.Public(), a.key)
	if err != nil {
		t.Fatal(err)
	}
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
}

func template(name string) *x509.Certificate {
	return &x509.Certificate{
		Subject:   pkix.Name{CommonName: name},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
		BasicConstraintsValid: true,
	}
}

func newKey(t testing.TB) *ecdsa.PrivateKey {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	return key
}

// Write replaces the file at path in one step, as a secret manager does, and returns path.
func Write(t testing.TB, path, content string) string {
	t.Helper()
	if err := os.WriteFile(path+".new", []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.Rename(path+".new", path); err != nil {
		t.Fatal(err)
	}
	return path
}

// Copy replaces the file at to with the one at from, and returns to.
func Copy(t testing.TB, from, to string) string {
	t.Helper()
	content, err := os.ReadFile(from)
	if err != nil {
		t.Fatal(err)
	}
	return Write(t, to, string(content))
}
