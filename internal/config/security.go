package config

// TLS holds the client side of a TLS connection.
type TLS struct {
	Enabled            bool
	ServerName         string
	CAFile             string
	CertFile, KeyFile  string
	InsecureSkipVerify bool
}

// SASL holds a Kafka login. An empty Mechanism means none.
type SASL struct {
	Mechanism string
	Username  string
	Password  Secret
}

// Secret is a password or token that is never printed.
type Secret struct{ value string }

// Read returns the secret's current value.
func (s Secret) Read() (string, error) { return s.value, nil }
