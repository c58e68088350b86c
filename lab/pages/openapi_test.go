package pages

import (
	"encoding"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/status"
	"github.com/epochwatch/epochwatch/internal/status/statustest"
	"github.com/epochwatch/epochwatch/internal/statuspage"
)

func get(site http.Handler, path string) *httptest.ResponseRecorder {
	reply := httptest.NewRecorder()
	site.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/api/v1"+path, nil))
	return reply
}

func siteOf(scenes ...*statustest.Scene) http.Handler {
	return statuspage.Handler(func() (all []status.Cluster) {
		for _, s := range scenes {
			all = append(all, s.Clusters()...)
		}
		return all
	}, statuspage.Options{})
}

func served(t *testing.T) *openapi3.T {
	t.Helper()
	doc, err := openapi3.NewLoader().LoadFromData(get(siteOf(statustest.New("")), "/openapi.yaml").Body.Bytes())
	if err == nil {
		err = doc.Validate(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	return doc
}

// TestTheFileHasEveryField compares each reply's Go type with its schema, so that a field which is seldom set is checked too.
func TestTheFileHasEveryField(t *testing.T) {
	schemas := served(t).Components.Schemas
	for _, reply := range []any{
		api.Failure{}, api.Clusters{}, api.Findings{}, api.Alerts{}, api.Events{}, api.Incidents{}, api.IncidentDetail{},
		api.Groups{}, api.GroupDetail{}, api.Topics{}, api.TopicDetail{}, api.Brokers{}, api.BrokerDetail{},
	} {
		goType := reflect.TypeOf(reply)
		compare(t, goType.Name(), goType, schemas[goType.Name()].Value, map[reflect.Type]bool{})
	}
	for name, want := range map[string]any{"Status": api.Statuses(), "EventKind": snapshot.EventKinds()} {
		if got := fmt.Sprint(schemas[name].Value.Enum); got != fmt.Sprint(want) {
			t.Errorf("%s is one of %s, want %s", name, got, want)
		}
	}
}

func compare(t *testing.T, path string, goType reflect.Type, schema *openapi3.Schema, above map[reflect.Type]bool) {
	t.Helper()
	if goType.Kind() == reflect.Pointer {
		goType = goType.Elem()
	}
	unknowable := strings.HasPrefix(goType.Name(), "Value[")
	if unknowable {
		goType = goType.Field(0).Type
	}
	if strings.HasPrefix(goType.Name(), "List[") {
		goType = reflect.SliceOf(goType.Field(1).Type.Out(0))
	}
	kind := map[reflect.Kind]string{
		reflect.String: "string", reflect.Bool: "boolean", reflect.Float64: "number", reflect.Int: "integer", reflect.Int32: "integer", reflect.Int64: "integer",
		reflect.Slice: "array", reflect.Map: "object", reflect.Struct: "object",
	}[goType.Kind()]
	if goType.Implements(reflect.TypeFor[encoding.TextMarshaler]()) {
		kind = "string"
	}
	switch {
	case !schema.Type.Is(kind) || schema.Nullable != unknowable:
		t.Errorf("%s is described as %v, nullable %t; it is %s, nullable %t", path, schema.Type, schema.Nullable, kind, unknowable)
	case kind == "array":
		compare(t, path+"[]", goType.Elem(), schema.Items.Value, above)
	case kind == "object" && goType.Kind() == reflect.Struct && !above[goType]:
		above[goType] = true
		compareFields(t, path, goType, schema, above)
		delete(above, goType)
	}
}

func compareFields(t *testing.T, path string, goType reflect.Type, schema *openapi3.Schema, above map[reflect.Type]bool) {
	t.Helper()
	properties, required := maps.Clone(schema.Properties), slices.Clone(schema.Required)
	for _, part := range schema.AllOf {
		maps.Copy(properties, part.Value.Properties)
		required = append(required, part.Value.Required...)
	}
	for _, field := range reflect.VisibleFields(goType) {
		name, omitted, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch property := properties[name]; {
		case field.Anonymous:
		case property == nil:
			t.Errorf("%s.%s is not described", path, name)
		case slices.Contains(required, name) != (omitted == ""):
			t.Errorf("%s.%s has the tag %q, which required contradicts", path, name, field.Tag)
		default:
			compare(t, path+"."+name, field.Type, property.Value, above)
		}
		delete(properties, name)
	}
	for name := range properties {
		t.Errorf("%s.%s is described, and does not exist", path, name)
	}
}

// TestTheFileHasEveryRouteAndParameter reads them from what the server says when it refuses one.
func TestTheFileHasEveryRouteAndParameter(t *testing.T) {
	site, paths := siteOf(statustest.New("")), served(t).Paths.Map()
	listed := func(path, before string) []string {
		_, list, _ := strings.Cut(get(site, path).Body.String(), before)
		list, _, _ = strings.Cut(list, `"`)
		return slices.Sorted(slices.Values(regexp.MustCompile(`, | and `).Split(list, -1)))
	}
	described := []string{"openapi.yaml"}
	for path, item := range paths {
		described = append(described, path[1:])
		var names []string
		for _, parameter := range item.Get.Parameters {
			names = append(names, parameter.Value.Name)
		}
		if slices.Sort(names); !slices.Equal(names, listed(path+"?nonsense=1", "give ")) {
			t.Errorf("%s takes %v, and is described with %v", path, listed(path+"?nonsense=1", "give "), names)
		}
	}
	if slices.Sort(described); !slices.Equal(described, listed("/nonsense", " are ")) {
		t.Errorf("the routes are %v, and %v are described", listed("/nonsense", " are "), described)
	}
}

func TestEveryReplyFitsTheFile(t *testing.T) {
	ids := statustest.Numbered(25)
	sick, down, fresh := statustest.New("sick", ids...), statustest.New("down", ids...), statustest.New("fresh")
	sick.Poll(statustest.Happen(statustest.Depart(ids[0], "worker-7", snapshot.SessionTimeout)))
	sick.Pass(16*time.Minute, statustest.Stall(ids[:22]...), statustest.Kill(2))
	down.Pass(10*time.Minute, statustest.Stall(ids[0]))
	down.Pass(3*time.Minute, statustest.NoAnswer)
	site, doc, seen := siteOf(sick, down, fresh), served(t), map[string]bool{}
	for path, item := range doc.Paths.Map() {
		queries := []string{"", "cluster=none", "page=0", "limit=2", "id=" + sick.Clusters()[0].Book[0].ID}
		for _, cluster := range []string{"sick", "down", "fresh"} {
			for _, more := range []string{"", "id=group-00000", "id=group-00024", "id=1", "id=2", "id=9", "name=orders", "name=none", "group=group-00021"} {
				queries = append(queries, "cluster="+cluster+"&"+more)
			}
		}
		for _, query := range queries {
			reply := get(site, path+"?"+query)
			response := item.Get.Responses.Status(reply.Code)
			var body any
			if err := json.Unmarshal(reply.Body.Bytes(), &body); err != nil || response == nil {
				t.Fatalf("%s?%s gives a %d that is not described: %s", path, query, reply.Code, reply.Body)
			}
			if err := response.Value.Content.Get(reply.Header().Get("Content-Type")).Schema.Value.VisitJSON(body); err != nil {
				t.Errorf("%s?%s: %.400s", path, query, err)
			}
			seen[fmt.Sprint(path, reply.Code)] = true
		}
		for code := range item.Get.Responses.Map() {
			if !seen[path+code] {
				t.Errorf("%s is described with a %s, which it never gave", path, code)
			}
		}
	}
}
