package alert

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/bursar/bursar/pkg/api"
)

const (
	senders      = 4
	sendAttempts = 4
	sendTimeout  = 5 * time.Second
)

// webhook posts alerts. It has its own queue, so that a slow receiver delays no log line.
type webhook struct {
	url, secret string
	log         *zap.Logger
	client      *http.Client
	queue       chan delivery
	senders     sync.WaitGroup
}

type delivery struct {
	alert api.Alert
	id    string // the same in every attempt
}

func startWebhook(ctx context.Context, url, secret string, log *zap.Logger) *webhook {
	w := &webhook{url: url, secret: secret, log: log, queue: make(chan delivery, queueSize), client: &http.Client{
		Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: senders, IdleConnTimeout: 30 * time.Second},
		Timeout:       sendTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	for range senders {
		w.senders.Go(func() {
			for d := range w.queue {
				if err := retry(ctx, sendAttempts, func() (bool, error) { return w.post(ctx, d) }); err != nil {
					w.giveUp(d, err)
				}
			}
		})
	}
	return w
}

func (w *webhook) add(d delivery) {
	select {
	case w.queue <- d:
	default:
		w.giveUp(d, errors.New("too many alerts are waiting"))
	}
}

func (w *webhook) giveUp(d delivery, err error) {
	if withURL, ok := errors.AsType[*url.Error](err); ok { // a webhook's URL is often its secret
		err = withURL.Err
	}
	w.log.Error("an alert was not delivered to alerts.url", append(fields(d.alert), zap.Error(err))...)
}

func (w *webhook) post(ctx context.Context, d delivery) (again bool, err error) {
	body, err := json.Marshal(d.alert)
	if err != nil {
		return false, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, w.url, bytes.NewReader(body))
	if err != nil {
		return false, err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("User-Agent", "bursar")
	req.Header.Set("X-Bursar-Alert-Id", d.id)
	if w.secret != "" {
		req.Header.Set("X-Bursar-Signature", sign(w.secret, time.Now(), body))
	}
	resp, err := w.client.Do(req)
	if err != nil {
		return true, err
	}
	defer resp.Body.Close()
	_, _ = io.CopyN(io.Discard, resp.Body, 4096) // so that the connection can be used again
	status := resp.StatusCode
	if status/100 == 2 {
		return false, nil
	}
	again = status >= 500 || status == http.StatusRequestTimeout || status == http.StatusTooManyRequests
	return again, fmt.Errorf("it answered with status %d", status)
}

// sign covers the time too, so that a receiver can refuse an old request that is sent again.
func sign(secret string, at time.Time, body []byte) string {
	mac := hmac.New(sha256.New, []byte(secret))
	fmt.Fprintf(mac, "%d.%s", at.Unix(), body)
	return fmt.Sprintf("t=%d,v1=%x", at.Unix(), mac.Sum(nil))
}

// flush returns when every alert is delivered or given up. None may be added after it.
func (w *webhook) flush() {
	close(w.queue)
	w.senders.Wait()
	w.client.CloseIdleConnections()
}
