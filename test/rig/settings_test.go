package rig

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSettingsMergeDeeplyWhateverTheirIndentation(t *testing.T) {
	t.Parallel()
	merged, err := mergeYAML("a: {b: 1, c: [1, 2], d: x}", "", `
		a:
		  c: [3]
		  d: null
		e:
			f: 0.000000036
			g: "${G}"
	`)
	require.NoError(t, err)
	require.JSONEq(t, `{"a": {"b": 1, "c": [3]}, "e": {"f": 0.000000036, "g": "${G}"}}`, string(merged))
}
