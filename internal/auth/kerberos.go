package auth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/oiweiwei/gokrb5.fork/v9/client"
	krb5config "github.com/oiweiwei/gokrb5.fork/v9/config"
	"github.com/oiweiwei/gokrb5.fork/v9/gssapi"
	"github.com/oiweiwei/gokrb5.fork/v9/iana/keyusage"
	"github.com/oiweiwei/gokrb5.fork/v9/keytab"
	"github.com/oiweiwei/gokrb5.fork/v9/spnego"
	"github.com/oiweiwei/gokrb5.fork/v9/types"
	"github.com/segmentio/kafka-go/sasl"

	"github.com/epochwatch/epochwatch/internal/config"
)

// kerberos is the GSSAPI mechanism of RFC 4752. Each login gets tickets of its own: logins are rare,
// and so nothing needs renewing and a new keytab is used at once.
type kerberos struct {
	settings config.SASL
	// asking holds a slot for each exchange with the KDC. The library takes no context, so one that
	// was given up runs on to its own time limits, and these must not pile up.
	asking chan struct{}
}

func newKerberos(settings config.SASL) (sasl.Mechanism, error) {
	const mostExchanges = 8
	k := kerberos{settings, make(chan struct{}, mostExchanges)}
	if _, err := k.client(); err != nil {
		return nil, err
	}
	return k, nil
}

func (kerberos) Name() string { return config.GSSAPI }

func (k kerberos) Start(ctx context.Context) (sasl.StateMachine, []byte, error) {
	broker := sasl.MetadataFromContext(ctx)
	if broker == nil {
		return nil, nil, errors.New("the broker's host is unknown")
	}
	service := cmp.Or(k.settings.Kerberos.ServiceName, "kafka") + "/" + strings.ToLower(broker.Host)

	type result struct {
		key     types.EncryptionKey
		request []byte
		err     error
	}
	answer := make(chan result, 1)
	select {
	case k.asking <- struct{}{}:
		go func() {
			defer func() { <-k.asking }()
			key, request, err := k.request(service)
			answer <- result{key, request, err}
		}()
	case <-ctx.Done():
	}
	select {
	case r := <-answer:
		return &kerberosExchange{key: r.key}, r.request, r.err
	case <-ctx.Done():
		return nil, nil, fmt.Errorf("no answer from the KDC in time: check the kdc lines of %s: %w", k.settings.Kerberos.ConfigFile, ctx.Err())
	}
}

// request gets a ticket for service, and returns its session key and the message that presents it.
func (k kerberos) request(service string) (key types.EncryptionKey, message []byte, err error) {
	defer func() {
		if recover() != nil { // the library indexes into the KDC's reply unchecked
			err = errors.New("the KDC's reply is damaged")
		}
	}()
	user, err := k.client()
	if err != nil {
		return key, nil, err
	}
	defer user.Destroy()
	if err := user.Login(); err != nil {
		return key, nil, explainKDC(err, user.Credentials.UserName()+"@"+user.Credentials.Realm())
	}
	ticket, key, err := user.GetServiceTicket(service)
	if err != nil {
		return key, nil, explainKDC(err, service)
	}
	presented, err := spnego.NewKRB5TokenAPREQ(user, ticket, key, []int{gssapi.ContextFlagInteg, gssapi.ContextFlagConf}, nil)
	if err != nil {
		return key, nil, err
	}
	message, err = presented.Marshal()
	return key, message, err
}

// client reads krb5.conf and the keytab or password as they are now.
func (k kerberos) client() (*client.Client, error) {
	settings := k.settings.Kerberos
	krb5, err := loadKrb5(settings.ConfigFile)
	if err != nil {
		return nil, fmt.Errorf("cannot use %s: %w", settings.ConfigFile, err)
	}
	user, realm, _ := strings.Cut(k.settings.Username, "@")
	if realm = cmp.Or(realm, settings.Realm, krb5.LibDefaults.DefaultRealm); realm == "" {
		return nil, fmt.Errorf("the Kerberos realm is unknown: set --sasl.realm, or default_realm in %s", settings.ConfigFile)
	}
	// jcmturner/gokrb5 takes no dialer, which is why we use a fork of it.
	fast, dialer := client.DisablePAFXFAST(settings.DisablePAFXFAST), client.Dialer(kdcDialer{})
	if settings.KeytabFile == "" {
		password, err := k.settings.Password.Read()
		if err != nil {
			return nil, err
		}
		return client.NewWithPassword(user, realm, password, krb5, fast, dialer), nil
	}
	data, err := os.ReadFile(settings.KeytabFile)
	if err != nil {
		return nil, fmt.Errorf("cannot read the keytab: %w", err)
	}
	keys := keytab.New()
	if keys.Unmarshal(data) != nil { // the library's error would quote the keys
		return nil, fmt.Errorf("%s is not a keytab, or is cut short: check it with klist -k", settings.KeytabFile)
	}
	return client.NewWithKeytab(user, realm, keys, krb5, fast, dialer), nil
}

func loadKrb5(file string) (krb5 *krb5config.Config, err error) {
	defer func() {
		if recover() != nil { // the library panics on some valid files
			err = errors.New("a realm on one line, or a block such as auth_to_local_names inside a realm, cannot be read: " +
				"give --sasl.kerberos-config-path a copy with one setting on each line and no nested blocks")
		}
	}()
	krb5, err = krb5config.Load(file)
	if errors.As(err, new(krb5config.UnsupportedDirective)) {
		return krb5, nil
	}
	return krb5, err
}

// explainKDC leads with the cause of a failure. The library keeps error codes only as text.
func explainKDC(err error, principal string) error {
	causes := []struct{ sign, cause string }{
		{"KDC_ERR_C_PRINCIPAL_UNKNOWN", "the KDC does not know this user: check the user name and the realm"},
		{"KDC_ERR_S_PRINCIPAL_UNKNOWN", "the KDC does not know this service: check the service name, and name the broker as its keytab does"},
		{"matching key not found in keytab", "the keytab has no key for this user: compare klist -k"},
		{"KDC_ERR_PREAUTH_FAILED", "the password or keytab is wrong"},
		{"KRB_AP_ERR_SKEW", "this machine's clock is too far from the KDC's"},
		{"respond appropriately to FAST", "the KDC lacks FAST: set --sasl.disable-PA-FX-FAST"},
		{"error decrypting EncPart of AS_REP", "the password or keytab is wrong"},
		{oversizedReply, "the KDC's port does not speak Kerberos: check the kdc lines of krb5.conf"},
		{"Networking_Error", "the KDC cannot be reached"},
		{"Encoding_Error", "the KDC's reply is damaged: check the kdc lines of krb5.conf"},
	}
	for _, c := range causes {
		if strings.Contains(err.Error(), c.sign) {
			return fmt.Errorf("no ticket for %s: %s (%w)", principal, c.cause, err)
		}
	}
	return fmt.Errorf("no ticket for %s: %w", principal, err)
}

// kerberosExchange is what follows the ticket: the broker offers security layers and we pick none.
type kerberosExchange struct {
	key      types.EncryptionKey
	answered bool
}

func (e *kerberosExchange) Next(_ context.Context, challenge []byte) (done bool, response []byte, err error) {
	if e.answered {
		return true, nil, nil
	}
	var offer gssapi.WrapToken
	if err := offer.Unmarshal(challenge, true); err != nil {
		return false, nil, fmt.Errorf("the broker's answer is unreadable, as with RC4 or DES keys: give it AES keys: %w", err)
	}
	// Only the holder of the service's key can sign this, so it also proves who the broker is.
	if ok, _ := offer.Verify(e.key, keyusage.GSSAPI_ACCEPTOR_SEAL); !ok {
		return false, nil, errors.New("the broker's answer is not signed with the ticket's key")
	}
	const noSecurityLayer = 1
	if len(offer.Payload) != 4 || offer.Payload[0]&noSecurityLayer == 0 {
		return false, nil, errors.New("the broker demands a SASL security layer, which Kafka does not use")
	}
	choice, err := gssapi.NewInitiatorWrapToken([]byte{noSecurityLayer, 0, 0, 0}, e.key)
	if err != nil {
		return false, nil, err
	}
	e.answered = true
	response, err = choice.Marshal()
	return false, response, err
}
