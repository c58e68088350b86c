package config

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// splitList splits each item at commas, semicolons and spaces.
func splitList(items []string) []string {
	var parts []string
	for _, item := range items {
		parts = append(parts, strings.FieldsFunc(item, func(r rune) bool { return r == ',' || r == ';' || unicode.IsSpace(r) })...)
	}
	return parts
}

// parseServer turns a bootstrap address as people type it into host:port.
// protocol is the prefix of a listener address, such as SASL_SSL, in upper case.
func parseServer(text string) (address, protocol string, err error) {
	text = strings.Trim(text, `"'`) // left in by a Compose file's list syntax
	if strings.Contains(text, "@") {
		return "", "", fmt.Errorf("%q holds a login: give it through the SASL settings", Redact(text))
	}
	if scheme, rest, found := strings.Cut(text, "://"); found {
		protocol, text = strings.ToUpper(scheme), rest
	}
	if protocol == "HTTP" || protocol == "HTTPS" || protocol == "JMX" {
		return "", "", fmt.Errorf("Kafka does not speak %s: give a broker's client port as host:port", protocol) //nolint:staticcheck // a proper noun
	}
	address, err = parseHostPort(strings.TrimSuffix(text, "/"), "9092")
	return address, protocol, err
}

var (
	hostName   = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9._-]*$`)
	endsInPort = regexp.MustCompile(`:[1-9][0-9]{3,4}$`)
)

func parseHostPort(text, defaultPort string) (string, error) {
	host, port, err := net.SplitHostPort(text)
	if err != nil {
		if strings.Count(text, ":") > 1 && !strings.HasPrefix(text, "[") && endsInPort.MatchString(text) {
			return "", fmt.Errorf("%q is ambiguous: write host:port, with an IPv6 address in brackets as in [::1]:%s", Redact(text), defaultPort)
		}
		host, port = text, defaultPort
		if strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") {
			host = text[1 : len(text)-1]
		}
	}
	if ip, err := netip.ParseAddr(host); (err != nil || ip.Zone() != "" && !hostName.MatchString(ip.Zone())) && !hostName.MatchString(host) {
		return "", fmt.Errorf("%q has no valid host: write host:port, such as kafka-1:%s", Redact(text), defaultPort)
	}
	if !validPort(port) {
		return "", fmt.Errorf("%q has no valid port: use a number from 1 to 65535", Redact(text))
	}
	return net.JoinHostPort(host, port), nil
}

func validPort(port string) bool {
	n, err := strconv.ParseUint(port, 10, 16)
	return err == nil && n > 0
}

// parseZooKeeper tidies a connect string: host:port, comma-separated, with an optional /chroot.
func parseZooKeeper(text string) (string, error) {
	if strings.Contains(text, "://") || strings.Contains(text, "@") {
		return "", fmt.Errorf("%q is not a connect string: write host:2181, with an optional /chroot", Redact(text))
	}
	list, chroot, _ := strings.Cut(strings.TrimSpace(text), "/")
	hosts := splitList([]string{list})
	if len(hosts) == 0 {
		return "", errors.New("the address is empty: write host:2181")
	}
	if strings.Contains(chroot, ",") {
		return "", fmt.Errorf("%q has a chroot before its last host: write a:2181,b:2181/chroot", text)
	}
	for i := range hosts {
		var err error
		if hosts[i], err = parseHostPort(hosts[i], "2181"); err != nil {
			return "", err
		}
	}
	return strings.TrimRight(strings.Join(hosts, ",")+"/"+chroot, "/"), nil
}

// UnmarshalYAML reads [ID=]URL.
func (e *MetricsEndpoint) UnmarshalYAML(node *yaml.Node) error { return scalar(node, e, parseEndpoint) }

func parseEndpoint(text string) (e MetricsEndpoint, err error) {
	address := strings.TrimSpace(text)
	if id, rest, found := strings.Cut(address, "="); found && !strings.ContainsAny(id, ":/") {
		n, err := strconv.ParseUint(strings.TrimSpace(id), 10, 31)
		if err != nil {
			return e, fmt.Errorf("%q is not a node id: write the number, as in 1=jmx://kafka-1:9999", id)
		}
		e.Node, address = new(int32(n)), rest
	}
	e.URL, err = parseMetricsURL(address)
	return e, err
}

var jmxServiceURL = regexp.MustCompile(`^service:jmx:rmi://[^/]*/jndi/rmi://([^/]+)/jmxrmi$`)

// parseMetricsURL checks a JMX or Prometheus-text address, which may hold {host} and {id}.
// The options after a JMX address are checked when it is opened.
func parseMetricsURL(text string) (string, error) {
	text = jmxServiceURL.ReplaceAllString(strings.TrimSpace(text), "jmx://$1")
	shown := Redact(text)
	scheme, rest, found := strings.Cut(text, "://")
	scheme = strings.ToLower(scheme)
	isJMX := scheme == "jmx" || scheme == "jmxs"
	filled := strings.NewReplacer("{host}", "host", "{id}", "1").Replace(rest)
	switch {
	case text == "":
		return "", errors.New("the address is empty: write jmx://HOST:9999 or http://HOST:9404/metrics")
	case !found:
		return "", fmt.Errorf("%q has no scheme: write jmx://%[1]s for a JMX port, or http://%[1]s for Prometheus text", shown)
	case !isJMX && scheme != "http" && scheme != "https":
		return "", fmt.Errorf("%q has an unknown scheme: use jmx, jmxs, http or https", shown)
	case strings.Contains(rest, "@"):
		return "", fmt.Errorf("%q holds a login: use --broker.metrics.username and --broker.metrics.password-file, or metrics_auth in the file", shown)
	case strings.Contains(rest, "://"):
		return "", fmt.Errorf("%q holds several addresses: repeat the flag, or write a list", shown)
	case strings.ContainsAny(filled, "{}") || strings.Contains(rest, "${"):
		return "", fmt.Errorf("%q has an unknown placeholder: only {host} and {id} are filled in", shown)
	}
	u, err := url.Parse(scheme + "://" + filled)
	switch {
	case err != nil || u.Hostname() == "" || u.Port() != "" && !validPort(u.Port()):
		return "", fmt.Errorf("%q has no valid host and port: write %s://HOST:PORT, with an IPv6 address in brackets", shown, scheme)
	case isJMX && u.Port() == "":
		return "", fmt.Errorf("%q has no port: add the JVM's JMX port, as in %s://HOST:9999", shown, scheme)
	case isJMX && u.Path != "" && u.Path != "/" && u.Path != "/jmxrmi":
		return "", fmt.Errorf("%q has a path, which JMX does not use: remove it, or use http:// for Prometheus text", shown)
	}
	return scheme + "://" + rest, nil
}

// checkHTTPURL refuses credentials in the URL, since URLs end up in logs. loginAdvice says where they belong.
func checkHTTPURL(text, loginAdvice string) error {
	u, err := url.Parse(text)
	switch {
	case strings.Contains(text, "@") && (err != nil || u.User != nil):
		return fmt.Errorf("%q holds a login: %s", Redact(text), loginAdvice)
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "":
		return fmt.Errorf("%q is not a web address: write it like https://HOST:PORT/PATH", Redact(text))
	}
	return nil
}
