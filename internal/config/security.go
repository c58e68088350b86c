package config

import (
	"cmp"
	"fmt"
	"os"
	"strings"
)

// The SASL mechanisms, as Kafka's clients spell them.
const (
	Plain       = "PLAIN"
	ScramSHA256 = "SCRAM-SHA-256"
	ScramSHA512 = "SCRAM-SHA-512"
	OAuthBearer = "OAUTHBEARER"
	AWSIAM      = "AWS_MSK_IAM"
	GSSAPI      = "GSSAPI"
)

// SASL holds a Kafka login. An empty Mechanism means none.
type SASL struct {
	Mechanism string `yaml:"mechanism"`
	// Username is also the OAuth client id and the Kerberos user.
	Username string `yaml:"username"`
	// Password is also the OAuth client secret.
	Password Secret   `yaml:",inline"`
	OAuth    OAuth    `yaml:"oauth"`
	AWS      AWS      `yaml:"aws"`
	Kerberos Kerberos `yaml:"kerberos"`
}

// OAuth says where the client credentials are exchanged for a token.
type OAuth struct {
	TokenURL string       `yaml:"token_url"`
	Scopes   List[string] `yaml:"scopes"`
	// Parameters are added to the token request, such as audience.
	Parameters map[string]string `yaml:"parameters"`
	// Extensions go to the broker with the token, such as Confluent Cloud's logicalCluster.
	Extensions map[string]string `yaml:"extensions"`
	// TLS applies to an https token URL whatever its Enabled says.
	TLS TLS `yaml:"tls"`
}

// AWS holds the settings of MSK's IAM login. Credentials come from the AWS SDK's default chain.
type AWS struct {
	Region  string `yaml:"region"`
	Profile string `yaml:"profile"`
	RoleARN string `yaml:"role_arn"`
}

// Kerberos holds the settings of a GSSAPI login. Without a keytab the SASL password is used.
type Kerberos struct {
	ServiceName     string `yaml:"service_name"`
	Realm           string `yaml:"realm"`
	ConfigFile      string `yaml:"config_file"`
	KeytabFile      string `yaml:"keytab_file"`
	DisablePAFXFAST bool   `yaml:"disable_pa_fx_fast"`
}

// ParseMechanism returns the constant for a mechanism as Kafka or kafka_exporter spell it, in any case.
func ParseMechanism(name string) (string, error) {
	switch strings.NewReplacer("-", "", "_", "", " ", "").Replace(strings.ToLower(name)) {
	case "plain":
		return Plain, nil
	case "scramsha256":
		return ScramSHA256, nil
	case "scramsha512":
		return ScramSHA512, nil
	case "oauthbearer":
		return OAuthBearer, nil
	case "awsiam", "awsmskiam":
		return AWSIAM, nil
	case "gssapi", "kerberos":
		return GSSAPI, nil
	}
	return "", fmt.Errorf("unknown mechanism %q: %s", name,
		suggest(name, []string{Plain, ScramSHA256, ScramSHA512, OAuthBearer, AWSIAM, GSSAPI}))
}

// finish fills in the defaults of a login and reports what it lacks.
func (s *SASL) finish(at place) {
	if s.Mechanism == "" {
		if at.given() {
			at.key("mechanism").missing("SASL needs a mechanism, such as PLAIN or SCRAM-SHA-512")
		}
		return
	}
	mechanism, err := ParseMechanism(s.Mechanism)
	if err != nil {
		at.key("mechanism").fail(err)
		return
	}
	s.Mechanism = mechanism

	needsPassword := true
	switch mechanism {
	case AWSIAM:
		s.AWS.Region = cmp.Or(s.AWS.Region, os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"))
		return
	case OAuthBearer:
		s.OAuth.finish(at.key("oauth"))
		// With a client certificate, the token endpoint may need no secret.
		needsPassword = s.OAuth.TLS.CertFile == ""
	case GSSAPI:
		s.Kerberos.finish(at.key("kerberos"))
		needsPassword = s.Kerberos.KeytabFile == ""
	}
	if s.Username == "" {
		at.key("username").missing(mechanism + " needs a user name")
	}
	if needsPassword && s.Password.IsZero() {
		at.key("password").missing(mechanism + " needs a password")
	}
	at.key("password").checkSecret(s.Password)
}

func (o *OAuth) finish(at place) {
	if o.TokenURL == "" {
		at.key("token_url").missing("OAUTHBEARER needs the URL of the token endpoint")
	} else {
		at.key("token_url").fail(checkHTTPURL(o.TokenURL, "give the client id and secret as the SASL user name and password"))
	}
	o.Scopes = splitList(o.Scopes)
	for name, value := range o.Extensions {
		// RFC 7628 section 3.1
		if name == "" || name == "auth" || strings.ContainsFunc(name, notLetter) || strings.Contains(value, "\x01") {
			at.key("extensions").key(name).failf(`an extension's name is made of letters only, and is not "auth"`)
		}
	}
	at.key("tls").checkTLS(o.TLS)
}

func notLetter(r rune) bool { return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') }

func (k *Kerberos) finish(at place) {
	k.ServiceName = cmp.Or(k.ServiceName, "kafka")
	k.ConfigFile = cmp.Or(k.ConfigFile, os.Getenv("KRB5_CONFIG"), "/etc/krb5.conf")
	at.key("config_file").checkFile(k.ConfigFile)
	if k.KeytabFile != "" {
		at.key("keytab_file").checkFile(k.KeytabFile)
	}
}
