package deploy

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/internal/config"
)

// manifests are the objects of a release named "r", as JSON, by "Kind/name".
type manifests struct {
	t       *testing.T
	objects map[string][]byte
}

// tryRender never reaches a cluster: `helm template` works offline.
func tryRender(t *testing.T, release, values string) (string, error) {
	t.Helper()
	return needHelm(t).try("template", release, chart, "--namespace", "ns", "--kube-version", "1.30.0", "--values", tempFile(t, values))
}

func render(t *testing.T, values string) manifests {
	t.Helper()
	return renderAs(t, "r", values)
}

func renderAs(t *testing.T, release, values string) manifests {
	t.Helper()
	text, err := tryRender(t, release, values)
	require.NoError(t, err)
	m := manifests{t, map[string][]byte{}}
	for documents := yaml.NewDecoder(strings.NewReader(text)); ; {
		var object map[string]any
		err := documents.Decode(&object)
		if errors.Is(err, io.EOF) {
			return m
		}
		require.NoError(t, err)
		data, err := json.Marshal(object)
		require.NoError(t, err)
		var head struct {
			Kind     string
			Metadata struct{ Name string }
		}
		require.NoError(t, json.Unmarshal(data, &head))
		id := head.Kind + "/" + head.Metadata.Name
		require.NotContains(t, m.objects, id)
		m.objects[id] = data
	}
}

func (m manifests) ids() []string { return slices.Sorted(maps.Keys(m.objects)) }

// at returns the JSON under a path of keys and indexes, such as "spec ports 0", or "" if there is none.
func (m manifests) at(id, path string) string {
	m.t.Helper()
	require.Contains(m.t, m.ids(), id)
	data := json.RawMessage(m.objects[id])
	for key := range strings.FieldsSeq(path) {
		var fields map[string]json.RawMessage
		var items []json.RawMessage
		if i, err := strconv.Atoi(key); err == nil && json.Unmarshal(data, &items) == nil && i < len(items) {
			data = items[i]
		} else if json.Unmarshal(data, &fields) == nil && fields[key] != nil {
			data = fields[key]
		} else {
			return ""
		}
	}
	return string(data)
}

func decode[T any](m manifests, id, path string) (value T) {
	m.t.Helper()
	require.NoError(m.t, json.Unmarshal([]byte(m.at(id, path)), &value), "%s: %s", id, path)
	return value
}

// settings reads the rendered file as a pod would: each of its variables has a made-up value.
func (m manifests) settings(env ...string) *config.Config {
	m.t.Helper()
	for _, v := range decode[[]struct{ Name, Value string }](m, deployment, container+" env") {
		env = append(env, v.Name+"="+cmp.Or(v.Value, "made-up-"+v.Name))
	}
	cfg, err := config.Parse("bursar.yaml", []byte(decode[string](m, "ConfigMap/r-bursar", "data bursar.yaml")), env, config.Flags{})
	require.NoError(m.t, err)
	require.NoError(m.t, cfg.CheckListen())
	require.False(m.t, cfg.Redis.Embedded(), "each pod would have its own budget")
	return cfg
}
