//go:build full

package e2e

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/common/model"
	"go.yaml.in/yaml/v3"

	"github.com/epochwatch/epochwatch/lab"
)

const helmChart = "../../deploy/helm/epochwatch"

// helmObject has the fields that the tests read, of every kind of object.
type helmObject struct {
	Kind     string
	Metadata helmMetadata
	Data     map[string]string
	Spec     struct {
		Replicas  int
		JobLabel  string `yaml:"jobLabel"`
		Groups    []ruleGroup
		Endpoints []struct {
			Port, Interval string
			Params         map[string][]string
			Relabelings    []struct {
				Action, Separator string
				SourceLabels      []string `yaml:"sourceLabels"`
				TargetLabel       string   `yaml:"targetLabel"`
			}
		}
		Claims []struct {
			Metadata struct{ Name string }
			Spec     struct {
				Class     string `yaml:"storageClassName"`
				Resources struct{ Requests map[string]string }
			}
		} `yaml:"volumeClaimTemplates"`
		Template struct {
			Metadata helmMetadata
			Spec     struct {
				Containers []struct {
					Args   []string
					Mounts []struct {
						Name string
						Path string `yaml:"mountPath"`
					} `yaml:"volumeMounts"`
				}
				Volumes []struct {
					Name   string
					Secret struct {
						Name string `yaml:"secretName"`
					}
				}
			}
		}
	}
}

type ruleGroup struct {
	Name, Interval string
	Rules          []struct {
		Alert  string
		Labels map[string]string
		Rest   map[string]any `yaml:",inline"`
	}
}

type helmMetadata struct{ Labels map[string]string }

// helmTemplate lints and renders the chart, and returns its objects by kind.
func helmTemplate(t *testing.T, args ...string) map[string][]helmObject {
	t.Helper()
	mustPackagingTool(t, "helm", append([]string{"lint", "--strict", helmChart}, args...)...)
	decoder := yaml.NewDecoder(strings.NewReader(mustPackagingTool(t, "helm", append([]string{"template", "prod", helmChart}, args...)...)))
	objects := map[string][]helmObject{}
	for {
		var object helmObject
		err := decoder.Decode(&object)
		if errors.Is(err, io.EOF) {
			return objects
		}
		must(t, err)
		objects[object.Kind] = append(objects[object.Kind], object)
	}
}

// expectPodStarts lays out the pod's volumes in a folder, and has epochwatch check the pod's arguments against them.
func expectPodStarts(t *testing.T, objects map[string][]helmObject, secrets map[string]map[string]string) {
	t.Helper()
	root := t.TempDir()
	relocate := strings.NewReplacer("/etc/epochwatch/", root+"/etc/epochwatch/").Replace
	pod := append(objects["Deployment"], objects["StatefulSet"]...)[0].Spec.Template.Spec
	volumes := map[string]map[string]string{}
	for _, volume := range pod.Volumes {
		if volume.Secret.Name != "" {
			volumes[volume.Name] = secrets[volume.Secret.Name]
		}
		if volume.Name != "config" {
			continue
		}
		for _, configMap := range objects["ConfigMap"] {
			if configMap.Data["epochwatch.yml"] != "" {
				volumes[volume.Name] = configMap.Data
			}
		}
	}
	for _, mount := range pod.Containers[0].Mounts {
		must(t, os.MkdirAll(root+mount.Path, 0o700))
		for name, content := range volumes[mount.Name] {
			must(t, os.WriteFile(filepath.Join(root, mount.Path, name), []byte(relocate(content)), 0o600))
		}
	}
	args := []string{"--config.check"}
	for _, arg := range pod.Containers[0].Args {
		args = append(args, relocate(arg))
	}
	if r := runCommand(t, "", args...); r.code != 0 {
		t.Errorf("epochwatch refuses %q: %+v", args, r)
	}
}

func TestPackagingHelmDefaults(t *testing.T) {
	objects := helmTemplate(t)
	if len(objects) != 3 || len(objects["Service"]) != 1 || len(objects["ServiceAccount"]) != 1 {
		t.Fatalf("got %v, want only objects that need no operator", objects)
	}
	expectPodStarts(t, objects, nil)

	objects = helmTemplate(t, "--set-json", `kafka={"servers":["a:9092","b:9092"],"cluster":"prod","brokerMetrics":["jmx://{host}:9999"]}`)
	want := []string{"--kafka.server=a:9092,b:9092", "--kafka.cluster=prod", "--broker.metrics=jmx://{host}:9999"}
	if got := objects["Deployment"][0].Spec.Template.Spec.Containers[0].Args; !slices.Equal(got, want) {
		t.Errorf("got arguments %q, want %q", got, want)
	}
	expectPodStarts(t, objects, nil)
}

func TestPackagingHelmPersistence(t *testing.T) {
	if pod := helmTemplate(t)["Deployment"][0].Spec.Template.Spec; len(pod.Volumes) != 1 || pod.Containers[0].Mounts[0].Name != pod.Volumes[0].Name {
		t.Errorf("without persistence the store has nowhere to write: %+v", pod)
	}
	objects := helmTemplate(t, "--set=replicas=2,persistence.enabled=true,persistence.size=2Gi,persistence.storageClass=fast")
	if len(objects["StatefulSet"]) != 1 || len(objects["Deployment"]) != 0 {
		t.Fatalf("got %v, want a StatefulSet", objects)
	}
	set := objects["StatefulSet"][0].Spec
	claim, container := set.Claims[0], set.Template.Spec.Containers[0]
	if mount := container.Mounts[0]; claim.Metadata.Name != mount.Name || !slices.Contains(container.Args, "--storage.path="+mount.Path) || len(set.Template.Spec.Volumes) != 0 ||
		claim.Spec.Class != "fast" || claim.Spec.Resources.Requests["storage"] != "2Gi" {
		t.Errorf("the store is not on each replica's own volume: %+v", set)
	}
	expectPodStarts(t, objects, nil)
}

func TestPackagingHelmEverything(t *testing.T) {
	objects := helmTemplate(t, "--values", tempFile(t, "values.yaml", `
replicas: 2
alertmanagers: ["http://alertmanager:9093"]
existingSecrets: [kafka-user]
config:
  clusters:
    - name: prod
      servers: [kafka:9093]
      limits: {series: 5000000}
      sasl: {mechanism: scram-sha512, username: epochwatch, password_file: /etc/epochwatch/secrets/kafka-user/password}
serviceMonitor: {enabled: true, labels: {release: monitoring}}
prometheusRule: {enabled: true}
dashboards: {enabled: true}
`))
	expectPodStarts(t, objects, map[string]map[string]string{"kafka-user": {"password": "test"}})
	if got := objects["Deployment"][0].Spec.Replicas; got != 2 {
		t.Errorf("got %d replicas, want 2", got)
	}
	monitor := objects["ServiceMonitor"][0]
	if job := objects["Service"][0].Metadata.Labels[monitor.Spec.JobLabel]; job != "epochwatch" || monitor.Metadata.Labels["release"] != "monitoring" {
		t.Errorf("got job %q from %+v", job, monitor)
	}

	var rules struct{ Groups []ruleGroup }
	must(t, yaml.Unmarshal(try(os.ReadFile("../../deploy/prometheus/rules.yml"))(t), &rules))
	for _, rule := range rules.Groups[0].Rules {
		if rule.Alert != "" {
			rule.Labels["namespace"] = "default"
		}
	}
	if len(rules.Groups) == 0 || !reflect.DeepEqual(objects["PrometheusRule"][0].Spec.Groups, rules.Groups) {
		t.Error("the PrometheusRule differs from rules.yml in more than its namespace")
	}
	dashboards := 0
	for _, configMap := range objects["ConfigMap"] {
		for name, content := range configMap.Data {
			if configMap.Metadata.Labels["grafana_dashboard"] == "1" {
				dashboards++
				if want := try(os.ReadFile("../../deploy/grafana/dashboards/" + name))(t); strings.TrimSpace(content) != strings.TrimSpace(string(want)) {
					t.Errorf("the ConfigMap's %s differs from the committed one", name)
				}
			}
		}
	}
	if dashboards != 5 {
		t.Errorf("got %d dashboards, want 5", dashboards)
	}
}

// The chart's endpoints become jobs of a real Prometheus, as the Operator would make them.
func TestPackagingHelmScrapesByCluster(t *testing.T) {
	c := singleNode(t)
	objects := helmTemplate(t, "--values", tempFile(t, "values.yaml", fmt.Sprintf(`
config: {clusters: [{name: prod/eu, servers: [%[1]q]}, {name: staging, servers: [%[1]q]}]}
serviceMonitor: {enabled: true, byCluster: true, endpoint: {relabelings: [{action: keep, sourceLabels: [job]}]}}
`, c.Node(1).Addr)))
	d := startDaemon(t, "--config.file="+tempFile(t, "epochwatch.yml", objects["ConfigMap"][0].Data["epochwatch.yml"]))
	jobs := "global: {scrape_interval: 1s}\nscrape_configs:\n"
	for i, e := range objects["ServiceMonitor"][0].Spec.Endpoints {
		if e.Port != "http" || e.Interval != "15s" || len(e.Relabelings) != 2 {
			t.Fatalf("the endpoint has lost a setting: %+v", e)
		}
		r := e.Relabelings[0]
		jobs += fmt.Sprintf("- {job_name: j%d, params: {cluster: %q}, static_configs: [{targets: [%q], labels: {job: epochwatch}}], relabel_configs: [{source_labels: [%s], separator: %q, target_label: %s}]}\n",
			i, e.Params["cluster"], d.addr, strings.Join(r.SourceLabels, ", "), r.Separator, r.TargetLabel)
	}
	prometheus := startPrometheus(t, lab.PrometheusOptions{Config: jobs})
	eventually(t, "each cluster under its own instance", func() error {
		series, err := prometheus.Query(t.Context(), "kafka_up == 1 and on (instance) up == 1")
		if err != nil || len(series) != 2 || slices.ContainsFunc(series, func(s *model.Sample) bool {
			return string(s.Metric["instance"]) != d.addr+"/"+string(s.Metric["kafka_cluster"])
		}) {
			return errors.Join(err, fmt.Errorf("got %v", series))
		}
		return nil
	})
}

func TestPackagingHelmNamesClustersAndAlerts(t *testing.T) {
	const am = `alertmanagers: ["http://alertmanager:9093"]`
	for values, want := range map[string]string{
		`{}`:                                   "--kafka.cluster=kafka/prod",
		`extraArgs: [--kafka.cluster=]`:        "--kafka.cluster=",
		`config: {clusters: [{servers: [a]}]}`: "name: kafka/prod",
		am:                                     "--kafka.cluster=kafka/prod; namespace: kafka",
		`{` + am + `, extraArgs: [--kafka.labels=namespace=a]}`:                                         "--kafka.cluster=kafka/prod",
		`{` + am + `, config: {alerting: {labels: {namespace: a}}}}`:                                    "--kafka.cluster=kafka/prod; namespace: a",
		`config: {clusters: [{name: a, servers: [a]}], alerting: {alertmanagers: [{url: "http://b"}]}}`: "namespace: kafka; name: a",
	} {
		objects := helmTemplate(t, "--namespace=kafka", "--values", tempFile(t, "values.yaml", values))
		text := strings.Join(objects["Deployment"][0].Spec.Template.Spec.Containers[0].Args, "\n")
		for _, configMap := range objects["ConfigMap"] {
			text += "\n" + configMap.Data["epochwatch.yml"]
		}
		if got := strings.Join(regexp.MustCompile(`--kafka.cluster=.*|name(space)?: .*`).FindAllString(text, -1), "; "); got != want {
			t.Errorf("with %s: got %q, want %q", values, got, want)
		}
		expectPodStarts(t, objects, nil)
	}

	dir := t.TempDir()
	runCommand(t, "", "generate", "rules", "--out="+dir, "--config.file="+tempFile(t, "epochwatch.yml", "alerting: {keep_labels: [namespace]}"))
	objects := helmTemplate(t, "--set=prometheusRule.enabled=true", "--set-file=prometheusRule.rules="+dir+"/rules.yml")
	for _, rule := range objects["PrometheusRule"][0].Spec.Groups[0].Rules {
		if rule.Labels["namespace"] != "" {
			t.Errorf("%s keeps the namespace of its series, and the chart overwrites it", rule.Alert)
		}
	}
}

func TestPackagingHelmRefusesMistakes(t *testing.T) {
	for values, want := range map[string]string{
		`{serviceMonitor: {enabled: true, byCluster: true}, extraArgs: [--config.file=a]}`: "move the clusters there",
		`replicaCount: 2`:      "replicaCount",
		`kafka: {servers: []}`: "set kafka.servers or config.clusters",
		`{kafka: {cluster: a}, config: {clusters: [{name: b}]}}`: "would be ignored",
		`prometheusRule: {enabled: true, rules: "spec: {}"}`:     "no rule groups",
	} {
		_, err := packagingTool(t, nil, "helm", "template", helmChart, "--values", tempFile(t, "values.yaml", values))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("with %s: got %v, want an error with %q", values, err, want)
		}
	}
}
