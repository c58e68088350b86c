//go:build full

package e2e

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/epochwatch/epochwatch/internal/auth/authtest"
	"github.com/epochwatch/epochwatch/lab"
)

const kerberosRealm = "LAB.TEST"

// kdc is an MIT Kerberos server on loopback, with all its files in dir.
type kdc struct {
	*lab.Process
	dir, krb5Conf string
}

func startKDC(t *testing.T) *kdc {
	t.Helper()
	needsLab(t)
	addr, k := freeAddr(t), &kdc{dir: t.TempDir()}
	k.krb5Conf = authtest.Write(t, filepath.Join(k.dir, "krb5.conf"), fmt.Sprintf(`[libdefaults]
  default_realm = %[1]s
  dns_lookup_kdc = false
  dns_lookup_realm = false
  dns_canonicalize_hostname = false
  rdns = false
[realms]
  %[1]s = {
    kdc = %[2]s
  }
`, kerberosRealm, addr))
	authtest.Write(t, filepath.Join(k.dir, "kdc.conf"), fmt.Sprintf(`[kdcdefaults]
  kdc_listen = %[2]s
  kdc_tcp_listen = %[2]s
[realms]
  %[1]s = {
    database_name = %[3]s/principals
    key_stash_file = %[3]s/stash
    default_principal_flags = +preauth
  }
[logging]
  default = STDERR
`, kerberosRealm, addr, k.dir))
	k.run(t, "kdb5_util", "create", "-s", "-P", "master")
	k.Process = try(lab.StartProcess(k.command(t, "krb5kdc", "-n"), filepath.Join(k.dir, "kdc.log")))(t)
	t.Cleanup(k.Kill)
	eventually(t, "the KDC to listen", func() error {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", addr)
		if err != nil {
			return err
		}
		return conn.Close()
	})
	return k
}

func (k *kdc) command(t *testing.T, name string, args ...string) *exec.Cmd {
	t.Helper()
	onPath, _ := exec.LookPath(name)
	inSbin, _ := exec.LookPath("/usr/sbin/" + name)
	if onPath == "" && inSbin == "" {
		t.Fatalf("%s is missing: install MIT Kerberos, on Debian with: apt-get install krb5-kdc krb5-admin-server", name)
	}
	cmd := exec.Command(cmp.Or(onPath, inSbin), args...)
	cmd.Env = append(os.Environ(), "KRB5_CONFIG="+k.krb5Conf, "KRB5_KDC_PROFILE="+filepath.Join(k.dir, "kdc.conf"))
	return cmd
}

func (k *kdc) run(t *testing.T, name string, args ...string) {
	t.Helper()
	if output, err := k.command(t, name, args...).CombinedOutput(); err != nil {
		t.Fatalf("%s %q: %v\n%s", name, args, err, output)
	}
}

// newKeytab gives a principal new keys, which makes its earlier keytabs stale.
func (k *kdc) newKeytab(t *testing.T, principal string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "keytab")
	k.run(t, "kadmin.local", "ktadd", "-k", path, principal)
	return path
}

func TestKerberos(t *testing.T) {
	k := startKDC(t)
	const service = "kafka/127.0.0.1"
	k.run(t, "kadmin.local", "addprinc", "-pw", rightPassword, "typist")
	for _, principal := range []string{service, "other/127.0.0.1", "watcher"} {
		k.run(t, "kadmin.local", "addprinc", "-randkey", principal)
	}
	c := ownCluster(t, lab.Options{
		Properties: map[string]string{
			"sasl.kerberos.service.name":                              "kafka",
			"listener.name.kerberos.sasl.enabled.mechanisms":          "GSSAPI",
			"listener.name.kerberos.gssapi.connections.max.reauth.ms": "3000",
			"listener.name.kerberos.gssapi.sasl.jaas.config": fmt.Sprintf(
				"com.sun.security.auth.module.Krb5LoginModule required useKeyTab=true storeKey=true keyTab=%q principal=%q;",
				k.newKeytab(t, service), service+"@"+kerberosRealm),
		},
		Configure: func(n *lab.NodeConfig) error {
			n.JVMArgs = append(n.JVMArgs, "-Djava.security.krb5.conf="+k.krb5Conf)
			_, err := n.AddListener("KERBEROS", "SASL_PLAINTEXT")
			return err
		},
	})
	leaveReadersBehind(t, c)
	common := []string{"--kafka.server=" + c.Node(1).Listener("KERBEROS"), "--sasl.kerberos-config-path=" + k.krb5Conf}
	typist := slices.Concat(common, saslFlags("gssapi", "typist", rightPassword))

	t.Run("password", func(t *testing.T) {
		d := startDaemon(t, append(typist, "--sasl.disable-PA-FX-FAST")...)
		waitReadersLag(d)
		expectNoSecret(t, d)
	})
	t.Run("keytab, rotated", func(t *testing.T) {
		keytab := k.newKeytab(t, "watcher")
		d := startDaemon(t, append(common, "--sasl.enabled", "--sasl.mechanism=gssapi", "--sasl.username=watcher", "--sasl.realm="+kerberosRealm,
			"--sasl.service-name=kafka", "--sasl.kerberos-auth-type=keytabAuth", "--sasl.keytab-path="+keytab)...)
		waitReadersLag(d)
		d.waitPolls(4).expect(1, "kafka_up")
		if listenerCount(t, c, "KERBEROS", "successful-reauthentication-total") == 0 {
			t.Error("the broker saw no login on an open connection")
		}

		next := k.newKeytab(t, "watcher")
		d.waitValue(0, "kafka_up")
		d.waitLog("the password or keytab is wrong")
		authtest.Copy(t, next, keytab)
		d.waitValue(1, "kafka_up")
	})
	fails := func(cause string, flags ...string) {
		t.Run(cause, func(t *testing.T) {
			d := startDaemon(t, flags...)
			d.waitValue(0, "kafka_up")
			d.waitLog(cause)
			expectNoSecret(t, d)
		})
	}
	fails("the password or keytab is wrong", slices.Concat(common, saslFlags("gssapi", "typist", wrongPassword))...)
	fails("does not know this user", slices.Concat(common, saslFlags("gssapi", "nobody", rightPassword))...)
	fails("does not know this service", append(typist, "--sasl.service-name=unknown")...)
	fails("the keytab has no key for this user", append(typist, "--sasl.keytab-path="+k.newKeytab(t, "watcher"))...)
	fails("the broker refused the ticket", append(typist, "--sasl.service-name=other")...)
	k.Kill()
	fails("the KDC cannot be reached", typist...)
}
