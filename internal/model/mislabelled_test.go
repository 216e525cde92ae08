package model_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/internal/model"
)

func TestABodyThatIsNoStreamFailsAsAPlainReplyDoes(t *testing.T) {
	t.Parallel()
	for _, api := range []string{"openai-chat", "anthropic-messages"} {
		for _, body := range []string{"Server is running", "OK", "", "error: no such route\n\n"} {
			_, plain := replay(t, recording{API: api, Status: http.StatusOK, ContentType: "application/json", Response: body}, false)
			_, err := replay(t, recording{API: api, Status: http.StatusOK, ContentType: "text/plain", Response: body}, false)
			require.Equal(t, plain, err)
			var failure *model.Error
			require.ErrorAs(t, err, &failure)
			require.False(t, failure.Retryable)
			require.Contains(t, failure.Message, "check its kind and base URL")
		}
	}
}

func TestAReplyLabelledAsTextIsReadForWhatItIs(t *testing.T) {
	t.Parallel()
	const whole = `{"choices":[{"message":{"content":"a"},"finish_reason":"stop"}]}`
	const stream = "data: " + whole + "\n\ndata: [DONE]\n\n"
	for _, body := range []string{whole, stream, "\ufeff" + stream, "\r\n: waiting\n\n" + stream, "event: chunk\n" + stream} {
		reply, err := replay(t, recording{Status: http.StatusOK, ContentType: "text/plain", Response: body}, true)
		require.NoError(t, err, body)
		require.Equal(t, "a", reply.Message.Content, body)
	}
}
