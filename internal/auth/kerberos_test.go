package auth_test

import (
	"io"
	"net"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/epochwatch/epochwatch/internal/auth"
	"github.com/epochwatch/epochwatch/internal/auth/authtest"
	"github.com/epochwatch/epochwatch/internal/config"
)

// loginAt describes a login whose KDC is asked over TCP only.
func loginAt(t *testing.T, kdc string) config.SASL {
	t.Helper()
	krb5 := "[libdefaults]\n udp_preference_limit = 1\n[realms]\n TEST = {\n kdc = " + kdc + "\n }\n"
	return config.SASL{
		Mechanism: config.GSSAPI, Username: "me@TEST", Password: config.SecretValue(secret),
		Kerberos: config.Kerberos{ConfigFile: authtest.Write(t, filepath.Join(t.TempDir(), "krb5.conf"), krb5)},
	}
}

// portThatSays answers one connection with reply, and then ends its side.
func portThatSays(t *testing.T, reply string) string {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		conn, err := listener.(*net.TCPListener).AcceptTCP()
		if err != nil {
			return
		}
		defer func() { _ = conn.Close() }()
		_, _ = io.WriteString(conn, reply)
		_ = conn.CloseWrite()
		_, _ = io.Copy(io.Discard, conn) // Closing on an unread request would reset the connection.
	}()
	return listener.Addr().String()
}

func TestKerberosSurvivesAPortThatIsNoKDC(t *testing.T) {
	const noKDC, unreachable, damaged = "does not speak Kerberos", "cannot be reached", "the KDC's reply is damaged"
	for name, peer := range map[string]struct{ reply, want string }{
		"HTTP":            {"HTTP/1.1 400 Bad Request\r\n\r\n", noKDC},
		"SSH":             {"SSH-2.0-OpenSSH_9.2\r\n", noKDC},
		"negative length": {"\xff\xff\xff\xff", noKDC},
		"past the limit":  {"\x00\x10\x00\x01", noKDC},
		"cut in length":   {"\x7f\xff", unreachable},
		"cut in reply":    {"\x00\x10\x00\x00abc", unreachable},
		"not ASN.1":       {"\x00\x00\x00\x03abc", damaged},
	} {
		t.Run(name, func(t *testing.T) {
			m := mechanism(t, loginAt(t, portThatSays(t, peer.reply)))
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			startFails(t, m, time.Minute, peer.want)
			runtime.ReadMemStats(&after)
			if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 16<<20 {
				t.Errorf("the login allocated %d MiB", allocated>>20)
			}
		})
	}
}

func TestKerberosChecksItsFilesAndGivesUpOnASilentKDC(t *testing.T) {
	settings := loginAt(t, silentPort(t))
	settings.Username = "me"
	if _, err := auth.Mechanism(settings); err == nil || !strings.Contains(err.Error(), "--sasl.realm") {
		t.Errorf("without a realm: %v", err)
	}
	settings.Username = "me@TEST"
	startFails(t, mechanism(t, settings), 100*time.Millisecond, "no answer from the KDC")

	settings.Kerberos.KeytabFile = authtest.Write(t, filepath.Join(t.TempDir(), "cut.keytab"), "\x05\x02\x00\x00\x01\x00hunter2")
	if _, err := auth.Mechanism(settings); err == nil || !strings.Contains(err.Error(), "not a keytab") || strings.Contains(err.Error(), "hunter") {
		t.Errorf("with a damaged keytab: %v", err)
	}
}

func TestKerberosRefusesRealmsThatTheLibraryCannotParse(t *testing.T) {
	for name, realm := range map[string]string{
		"nested block": " TEST = {\n kdc = 127.0.0.1\n auth_to_local_names = {\n a = b\n }\n }\n",
		"one line":     " TEST = { kdc = 127.0.0.1 }\n",
	} {
		file := authtest.Write(t, filepath.Join(t.TempDir(), "krb5.conf"), "[realms]\n"+realm)
		_, err := auth.Mechanism(config.SASL{
			Mechanism: config.GSSAPI, Username: "me@TEST", Password: config.SecretValue(secret),
			Kerberos: config.Kerberos{ConfigFile: file},
		})
		if err == nil || !strings.Contains(err.Error(), file) || !strings.Contains(err.Error(), "--sasl.kerberos-config-path") {
			t.Errorf("%s: %v", name, err)
		}
	}
}
