package config

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"strings"
)

// TLS holds the client side of a TLS connection.
type TLS struct {
	Enabled            bool   `yaml:"enabled"`
	ServerName         string `yaml:"server_name"`
	CAFile             string `yaml:"ca_file"`
	CertFile           string `yaml:"cert_file"`
	KeyFile            string `yaml:"key_file"`
	InsecureSkipVerify bool   `yaml:"insecure_skip_verify"`
}

// Load reads the files as they are now, whatever Enabled says. Without a CA file the system's roots apply.
func (t TLS) Load() (*tls.Config, error) {
	cfg := &tls.Config{
		MinVersion:         tls.VersionTLS12,
		ServerName:         t.ServerName,
		InsecureSkipVerify: t.InsecureSkipVerify, //nolint:gosec // the operator asked for it
	}
	var caErr, pairErr error
	if t.CAFile != "" {
		cfg.RootCAs, caErr = loadAuthorities(t.CAFile)
	}
	if t.CertFile != "" || t.KeyFile != "" {
		var pair tls.Certificate
		pair, pairErr = loadKeyPair(t.CertFile, t.KeyFile)
		cfg.Certificates = []tls.Certificate{pair}
	}
	if err := errors.Join(caErr, pairErr); err != nil {
		return nil, err
	}
	return cfg, nil
}

func loadAuthorities(path string) (*x509.CertPool, error) {
	text, err := readPEM("CA", path)
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("the CA file %s holds no valid CERTIFICATE block", path)
	}
	return pool, nil
}

func loadKeyPair(certFile, keyFile string) (tls.Certificate, error) {
	if certFile == "" || keyFile == "" {
		return tls.Certificate{}, errors.New("a certificate file and a key file go together: give both (they may be the same file)")
	}
	cert, certErr := readPEM("certificate", certFile)
	key, keyErr := readPEM("key", keyFile)
	if err := errors.Join(certErr, keyErr); err != nil {
		return tls.Certificate{}, err
	}
	if strings.Contains(string(key), "ENCRYPTED PRIVATE KEY") || strings.Contains(string(key), "4,ENCRYPTED") {
		return tls.Certificate{}, fmt.Errorf("the key file %s has a passphrase: remove it with `openssl pkey -in %[1]s -out plain.key`", keyFile)
	}
	pair, err := tls.X509KeyPair(cert, key)
	if err != nil {
		return tls.Certificate{}, fmt.Errorf("the certificate %s and the key %s do not make a pair: %w", certFile, keyFile, err)
	}
	return pair, nil
}

const pemMarker = "-----BEGIN"

func readPEM(kind, path string) ([]byte, error) {
	if strings.Contains(path, pemMarker) {
		return nil, fmt.Errorf("the %s setting takes the path of a file, not its content", kind)
	}
	text, err := readText(path, maxFileBytes)
	if err != nil {
		return nil, fmt.Errorf("cannot read the %s file: %w", kind, err)
	}
	if !strings.Contains(text, pemMarker) {
		return nil, fmt.Errorf("the %s file %s is not PEM: convert a JKS, PKCS#12 or DER file with keytool or openssl", kind, path)
	}
	return []byte(text), nil
}
