package mbeans

import (
	"net/url"
	"strings"
	"testing"
)

func TestOpenAccepts(t *testing.T) {
	for _, address := range []string{
		"jmx://kafka-1:9999", " JMX://[::1]:9999/ ", "jmxs://k:9999?registry=plain&rmi-port=9998", "http://k:9404", "https://k/metrics?a=b",
	} {
		source, err := Open(address, Options{})
		if err != nil {
			t.Errorf("%s: %v", address, err)
		} else if err := source.Close(); err != nil {
			t.Errorf("closing %s: %v", address, err)
		}
	}
}

func TestOpenRefuses(t *testing.T) {
	for address, want := range map[string]string{
		"":             "write jmx://HOST:PORT",
		"kafka-1:9999": "write jmx://HOST:PORT",
		"service:jmx:rmi:///jndi/rmi://k:9999/jmxrmi": "write jmx://HOST:PORT",
		"tcp://k:9999":                "unknown scheme",
		"jmx://k":                     "JMX_PORT",
		"jmx://k:70000":               "1 to 65535",
		"http://k:0/metrics":          "1 to 65535",
		"jmx://::1:9999":              "jmx://",
		"jmx://k:9999/metrics":        "takes no path",
		"jmx://k:9999?rmi-port=x":     "rmi-port",
		"jmx://k:9999?registry=plain": "jmxs://",
		"jmx://k:9999?password=s3cr":  "unknown option",
		"jmx://u:s3cr@k:9999":         "must not hold a login",
		"http://u:s3cr%@k:9404":       "not a metrics URL",
	} {
		if _, err := Open(address, Options{}); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cr") {
			t.Errorf("%q: got %v, want %q", address, err, want)
		}
	}
}

func TestJMXSMeansTLSWithoutAnySettings(t *testing.T) {
	cfg, err := jmxConfig(&url.URL{Scheme: "jmxs", Host: "k:9999", RawQuery: "registry=plain&rmi-port=9998"}, Options{})
	if err != nil || cfg.Port != 9999 || cfg.ConnectorPort != 9998 || !cfg.PlainRegistry {
		t.Fatalf("%+v, %v", cfg, err)
	}
	if secure, err := cfg.TLS(); err != nil || secure.ServerName != "k" || secure.InsecureSkipVerify {
		t.Fatalf("%+v, %v", secure, err)
	}
}
