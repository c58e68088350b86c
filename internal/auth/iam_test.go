package auth_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/epochwatch/epochwatch/internal/auth/authtest"
	"github.com/epochwatch/epochwatch/internal/config"
)

// TestMain sends whatever is not meant for loopback to a proxy that refuses it, so that no slip can reach AWS.
func TestMain(m *testing.M) {
	fence := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }))
	defer fence.Close()
	for name, value := range map[string]string{"HTTP_PROXY": fence.URL, "HTTPS_PROXY": fence.URL, "NO_PROXY": "localhost"} {
		if err := os.Setenv(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}

// isolateAWS cuts the SDK off from this machine's settings and from the metadata service.
// It returns the path of the only credentials file.
func isolateAWS(t *testing.T) string {
	t.Helper()
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	dir := t.TempDir()
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_CONFIG_FILE", filepath.Join(dir, "config"))
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", filepath.Join(dir, "credentials"))
	return filepath.Join(dir, "credentials")
}

// verifyIAM checks a login message as MSK would, computing Signature Version 4 without the SDK.
func verifyIAM(t *testing.T, message, region, keyID, key string) url.Values {
	t.Helper()
	raw, err := base64.RawURLEncoding.DecodeString(strings.TrimSuffix(strings.TrimPrefix(message, "n,,\x01auth=Bearer "), "\x01\x01"))
	if err != nil {
		t.Fatal(err)
	}
	signed, err := url.Parse(string(raw))
	if err != nil {
		t.Fatal(err)
	}
	query := signed.Query()
	date, signature := query.Get("X-Amz-Date"), query.Get("X-Amz-Signature")
	scope := date[:8] + "/" + region + "/kafka-cluster/aws4_request"
	if signed.Host != "kafka."+region+".amazonaws.com" || query.Get("Action") != "kafka-cluster:Connect" || query.Get("X-Amz-Credential") != keyID+"/"+scope {
		t.Fatalf("the token is for %s", signed)
	}
	query.Del("X-Amz-Signature")
	query.Del("User-Agent")
	request := fmt.Sprintf("GET\n/\n%s\nhost:%s\n\nhost\n%x", query.Encode(), signed.Host, sha256.Sum256(nil))
	sum := []byte("AWS4" + key)
	for _, part := range append(strings.Split(scope, "/"), fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", date, scope, sha256.Sum256([]byte(request)))) {
		mac := hmac.New(sha256.New, sum)
		mac.Write([]byte(part))
		sum = mac.Sum(nil)
	}
	if want := hex.EncodeToString(sum); signature != want {
		t.Errorf("the signature is %s, want %s", signature, want)
	}
	return query
}

func TestIAMSignsForTheRegionOfTheSettingsOrTheBroker(t *testing.T) {
	isolateAWS(t)
	t.Setenv("AWS_ACCESS_KEY_ID", "AKIDTEST")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "hunter2")
	for _, c := range []struct{ setting, host, want string }{
		{"eu-west-1", "b-1.x.abc123.c2.kafka.us-east-2.amazonaws.com", "eu-west-1"},
		{"", "b-1.x.abc123.c2.kafka.us-east-2.amazonaws.com", "us-east-2"},
		{"", "boot-abc.c1.kafka-serverless.ap-south-1.amazonaws.com", "ap-south-1"},
	} {
		m := mechanism(t, config.SASL{Mechanism: "awsiam", AWS: config.AWS{Region: c.setting}})
		if m.Name() != "OAUTHBEARER" {
			t.Errorf("announced as %s", m.Name())
		}
		_, message := start(t, m, c.host)
		verifyIAM(t, message, c.want, "AKIDTEST", "hunter2")
	}
	startFails(t, mechanism(t, config.SASL{Mechanism: config.AWSIAM}), time.Minute, "--sasl.aws-region")
}

func TestIAMPicksUpRotatedKeysAfterARefusal(t *testing.T) {
	file := isolateAWS(t)
	m := mechanism(t, config.SASL{Mechanism: config.AWSIAM, AWS: config.AWS{Region: "eu-west-1"}})
	startFails(t, m, time.Minute, "no AWS credentials")
	for _, id := range []string{"AKIDOLD", "AKIDNEW"} {
		authtest.Write(t, file, "[default]\naws_access_key_id="+id+"\naws_secret_access_key=hunter-"+id+"\n")
		steps, message := start(t, m, "b")
		verifyIAM(t, message, "eu-west-1", id, "hunter-"+id)
		cache, ok := steps.(interface{ Refused() })
		if !ok {
			t.Fatal("the exchange cannot be told of a refusal")
		}
		cache.Refused()
	}
}

func TestIAMAssumesARole(t *testing.T) {
	const role = "arn:aws:iam::123456789012:role/watch"
	sts := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.PostFormValue("RoleArn") != role {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		_, _ = fmt.Fprintf(w, `<%[1]sResponse><%[1]sResult><Credentials><AccessKeyId>ASIATEST</AccessKeyId>
<SecretAccessKey>hunter3</SecretAccessKey><SessionToken>%[1]s</SessionToken><Expiration>%[2]s</Expiration>
</Credentials></%[1]sResult></%[1]sResponse>`, r.PostFormValue("Action"), time.Now().Add(time.Hour).UTC().Format(time.RFC3339))
	}))
	defer sts.Close()
	check := func(t *testing.T, roleARN, action string) {
		t.Helper()
		t.Setenv("AWS_ENDPOINT_URL_STS", sts.URL) // the credential chain ignores AWS_ENDPOINT_URL
		_, message := start(t, mechanism(t, config.SASL{Mechanism: config.AWSIAM, AWS: config.AWS{Region: "eu-west-1", RoleARN: roleARN}}), "b")
		if got := verifyIAM(t, message, "eu-west-1", "ASIATEST", "hunter3").Get("X-Amz-Security-Token"); got != action {
			t.Errorf("the session came from %q, want %s", got, action)
		}
	}
	t.Run("from the settings", func(t *testing.T) {
		isolateAWS(t)
		t.Setenv("AWS_ACCESS_KEY_ID", "AKIDTEST")
		t.Setenv("AWS_SECRET_ACCESS_KEY", "hunter2")
		check(t, role, "AssumeRole")
	})
	t.Run("from a pod's service account", func(t *testing.T) {
		isolateAWS(t)
		t.Setenv("AWS_ROLE_ARN", role)
		t.Setenv("AWS_WEB_IDENTITY_TOKEN_FILE", authtest.Write(t, filepath.Join(t.TempDir(), "token"), "test"))
		check(t, "", "AssumeRoleWithWebIdentity")
	})
}
