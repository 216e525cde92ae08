package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"unicode"

	"github.com/bursar/bursar/pkg/api"
)

// route is the segments of a path under /api, not yet escaped.
type route []string

// params are headers or query parameters. Empty ones are not sent.
type params map[string]string

type request struct {
	method string
	route  route
	query  params
	header params
	body   any // sent as JSON
}

// repeatable reports whether sending r twice does no more than sending it once.
func (r request) repeatable() bool {
	return r.method != http.MethodPost || r.header[api.HeaderIdempotencyKey] != ""
}

// call sends r and decodes its answer.
func call[T any](ctx context.Context, c *Client, r request) (*T, error) {
	body, err := c.do(ctx, r)
	if err != nil {
		return nil, err
	}
	var answer T
	if err := json.Unmarshal(body, &answer); err != nil {
		return nil, fmt.Errorf("bursar: the answer is not Bursar's JSON; check the server's URL: %w", err)
	}
	return &answer, nil
}

func (c *Client) delete(ctx context.Context, path route) error {
	_, err := c.do(ctx, request{method: http.MethodDelete, route: path})
	return err
}

// do sends r, again where that is safe, and returns the body of its answer.
func (c *Client) do(ctx context.Context, r request) ([]byte, error) {
	mayHaveActed := false
	for retried := 0; ; retried++ {
		body, err := c.fetch(ctx, r)
		if err == nil {
			return body, nil
		}
		if mayHaveActed && r.method == http.MethodDelete && errors.Is(err, ErrNotFound) {
			return nil, nil // an earlier attempt deleted it
		}
		mayHaveActed = mayHaveActed || !hadNoEffect(err)
		if mayHaveActed && !r.repeatable() {
			return nil, err
		}
		if err := c.pause(ctx, retried, err); err != nil {
			return nil, err
		}
	}
}

func (c *Client) fetch(ctx context.Context, r request) ([]byte, error) {
	resp, err := c.open(ctx, r)
	if err != nil {
		return nil, err
	}
	defer func() { _ = resp.Body.Close() }()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		return nil, connectionError{err}
	}
	return body, nil
}

// open sends r once, and returns the response if it is a success.
func (c *Client) open(ctx context.Context, r request) (*http.Response, error) {
	req, err := c.build(ctx, r)
	if err != nil {
		return nil, fmt.Errorf("bursar: %w", err)
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return nil, connectionError{err}
	}
	if resp.StatusCode >= http.StatusMultipleChoices {
		return nil, responseError(resp)
	}
	return resp, nil
}

func (c *Client) build(ctx context.Context, r request) (*http.Request, error) {
	target, err := c.url(r)
	if err != nil {
		return nil, err
	}
	user, err := c.userID()
	if err != nil {
		return nil, err
	}
	header := params{api.HeaderUser: user, api.HeaderPlan: c.plan}
	maps.Copy(header, r.header)
	if c.key != "" {
		header["Authorization"] = "Bearer " + c.key
	}
	var body bytes.Buffer
	if r.body != nil {
		header["Content-Type"] = "application/json"
		encoder := json.NewEncoder(&body)
		encoder.SetEscapeHTML(false) // stored JSON comes back as it was sent
		if err := encoder.Encode(r.body); err != nil {
			return nil, err
		}
	}
	req, err := http.NewRequestWithContext(ctx, r.method, target, &body)
	if err != nil {
		return nil, err
	}
	for name, value := range header {
		// HTTP drops the spaces around a value, which would make " ann" pass for "ann".
		if strings.Trim(value, " ") != value || strings.ContainsFunc(value, unicode.IsControl) {
			return nil, fmt.Errorf("%s cannot be sent: it has a space at one end, or a control character", name)
		}
		if value != "" {
			req.Header.Set(name, value)
		}
	}
	return req, nil
}

func (c *Client) url(r request) (string, error) {
	target := c.base + "/api"
	for _, segment := range r.route {
		switch segment {
		case "": // the path would name the whole collection
			return "", errors.New("an ID, key or name is empty")
		case ".", "..": // proxies resolve these
			target += "/" + strings.Repeat("%2E", len(segment))
		default:
			target += "/" + url.PathEscape(segment)
		}
	}
	query := url.Values{}
	for name, value := range r.query {
		if value != "" {
			query.Set(name, value)
		}
	}
	if c.tenant != "" {
		query.Set("tenant", c.tenant)
	}
	if len(query) > 0 {
		target += "?" + query.Encode()
	}
	return target, nil
}

// optional formats n as a parameter that is left out when zero.
func optional[N int | int64](n N) string {
	if n == 0 {
		return ""
	}
	return strconv.FormatInt(int64(n), 10)
}
