package client

import "time"

// WithBackoff shortens the first wait, so that tests of retries are quick.
func WithBackoff(first time.Duration) Option { return func(c *Client) { c.backoff = first } }
