package runbook_test

import (
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/internal/config"
)

func TestTheFirstExampleOfToolsLoadsOnItsOwn(t *testing.T) {
	t.Parallel()
	text, err := os.ReadFile("../../../docs/tools.md")
	require.NoError(t, err)
	example := regexp.MustCompile("(?s)```yaml\r?\n(.*?)```").FindSubmatch(text)
	require.NotNil(t, example)
	_, err = config.Parse("example", example[1], []string{"OPENAI_API_KEY=made-up"}, config.Flags{})
	require.NoError(t, err)
}
