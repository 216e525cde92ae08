package api_test

import (
	"maps"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/pkg/api"
)

func load(t *testing.T) *openapi3.T {
	t.Helper()
	spec, err := openapi3.NewLoader().LoadFromData([]byte(api.Spec))
	require.NoError(t, err)
	return spec
}

func TestTheSpecIsValidOpenAPI(t *testing.T) {
	require.NoError(t, load(t).Validate(t.Context()))
}

func TestEachTypeHasTheFieldsOfItsSchema(t *testing.T) {
	schemas := load(t).Components.Schemas
	seen := map[reflect.Type]bool{}
	var check func(reflect.Type)
	check = func(typ reflect.Type) {
		if kind := typ.Kind(); kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Map {
			check(typ.Elem())
		}
		if typ.Kind() != reflect.Struct || typ.PkgPath() != reflect.TypeFor[api.Error]().PkgPath() || seen[typ] {
			return
		}
		seen[typ] = true
		require.Contains(t, schemas, typ.Name())
		schema := schemas[typ.Name()].Value
		require.Equal(t, new(false), schema.AdditionalProperties.Has, "%s allows unknown properties", typ)
		var names []string
		for _, field := range reflect.VisibleFields(typ) {
			if name, omission, _ := strings.Cut(field.Tag.Get("json"), ","); !field.Anonymous {
				names = append(names, name)
				if omission == "" {
					require.Contains(t, schema.Required, name, "%s always has it", typ)
				}
				check(field.Type)
			}
		}
		require.ElementsMatch(t, names, slices.Collect(maps.Keys(schema.Properties)), typ)
	}
	for _, body := range []any{
		api.ErrorResponse{}, api.Health{}, api.ChatRequest{}, api.ChatResponse{}, api.TurnEvent{}, api.DeltaEvent{}, api.Cancelled{},
		api.SessionList{}, api.Transcript{}, api.Trace{}, api.WorkingMemory{}, api.Facts{}, api.Episodes{},
		api.Guardrails{}, api.Report{}, api.Alert{}, api.KeyList{}, api.Override{}, api.Adjustment{}, api.Audit{},
	} {
		check(reflect.TypeOf(body))
	}
}

func TestTheSpecListsEveryErrorCode(t *testing.T) {
	source, err := os.ReadFile("api.go")
	require.NoError(t, err)
	var codes []string
	for _, match := range regexp.MustCompile(`Code = "(\w+)"`).FindAllStringSubmatch(string(source), -1) {
		codes = append(codes, match[1])
	}
	require.ElementsMatch(t, codes, load(t).Components.Schemas["ErrorCode"].Value.Enum)
}
