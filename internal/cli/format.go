package cli

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"
)

// amount writes a quantity in its unit. Dollars keep every digit that the server gave.
func amount(n json.Number, unit string) string {
	switch unit {
	case "usd":
		whole, cents, _ := strings.Cut(n.String(), ".")
		return "$" + grouped(whole) + "." + cents + "00"[min(len(cents), 2):]
	case "bytes":
		bytes, _ := n.Int64()
		return size(bytes)
	case "seconds":
		return n.String() + "s"
	default:
		return grouped(n.String())
	}
}

func grouped(digits string) string {
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

func size(bytes int64) string {
	if bytes < 1024 {
		return fmt.Sprint(bytes, " B")
	}
	value, units := float64(bytes)/1024, []string{"KiB", "MiB", "GiB", "TiB"}
	for ; value >= 1024 && len(units) > 1; units = units[1:] {
		value /= 1024
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", value), ".0") + " " + units[0]
}

// span writes a duration in its largest unit.
func span(d time.Duration) string {
	switch {
	case d >= 48*time.Hour:
		return fmt.Sprintf("%dd", d/(24*time.Hour))
	case d >= time.Hour:
		return fmt.Sprintf("%dh", d/time.Hour)
	case d >= time.Minute:
		return fmt.Sprintf("%dm", d/time.Minute)
	default:
		return fmt.Sprintf("%ds", max(d, 0)/time.Second)
	}
}

func ago(t time.Time) string { return span(time.Since(t)) + " ago" }

func count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return grouped(fmt.Sprint(n)) + " " + noun
}

// ratio is for drawing and ranking, where a float is exact enough. Nothing fits in a limit of 0, so it is full.
func ratio(part, whole json.Number) float64 {
	p, _ := part.Float64()
	w, _ := whole.Float64()
	if w == 0 {
		return 1
	}
	return p / w
}
