//go:build full

package e2e

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestNotificationTemplatesShowTheVerdict(t *testing.T) {
	dir := t.TempDir()
	runCommand(t, "", "generate", "alertmanager", "--out="+dir)
	expectPhrases(t, runCommand(t, "", "generate", "rules", "--out="+dir).stderr, "http://localhost:9308", "--web.external-url")
	type alert struct {
		Status      string            `json:"status"`
		Annotations map[string]string `json:"annotations"`
	}
	data := struct {
		Status       string            `json:"status"`
		CommonLabels map[string]string `json:"commonLabels"`
		Alerts       []alert           `json:"alerts"`
	}{Status: "firing", CommonLabels: map[string]string{"alertname": "KafkaFetchSessionErrorSpike", "severity": "critical", "kafka_cluster": "prod"}}
	data.Alerts = append(data.Alerts, alert{"firing", map[string]string{
		"description": "Broker 1 answers.", "culprit": "<!channel> & <b>", "verdict": "It leaks.", "action": "Stop it.",
		"finding_url": "http://watch/finding?alert=A", "runbook_url": "http://watch/runbooks/A",
	}})
	for range 6 {
		data.Alerts = append(data.Alerts, alert{"firing", map[string]string{"description": "From Prometheus.", "runbook_url": "http://watch/runbooks/A"}})
	}
	file := tempFile(t, "data.json", string(try(json.Marshal(data))(t)))
	for _, tc := range []struct {
		template, kind string
		says           []string
	}{
		{"title", "text", []string{"Critical: KafkaFetchSessionErrorSpike in prod (7 alerts)"}},
		{"slack.text", "text", []string{"*Culprit:* &lt;!channel&gt; &amp; &lt;b&gt; *Why:* It leaks. *Do:* Stop it. <http://watch/finding?alert=A|Live finding>", "first 5 of 7"}},
		{"email.html", "html", []string{"Culprit:</strong> &lt;!channel&gt; &amp; &lt;b&gt;", "It leaks.", `href="http://watch/finding?alert=A"`, "first 5 of 7"}},
	} {
		out := string(try(exec.CommandContext(t.Context(), programPath(t, "amtool"), "template", "render", "--template.glob="+filepath.Join(dir, "epochwatch.tmpl"),
			"--template.type="+tc.kind, "--template.data="+file, `--template.text={{ template "epochwatch.`+tc.template+`" . }}`).CombinedOutput())(t))
		t.Log(out)
		if expectPhrases(t, out, tc.says...); strings.Count(out, "Why:") > 1 || strings.Contains(out, "no value") {
			t.Errorf("an alert without a verdict shows one:\n%s", out)
		}
	}
}
