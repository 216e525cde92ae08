package config

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"

	"github.com/bursar/bursar/internal/budget"
)

var (
	currency    = regexp.MustCompile(`(?i)^(?:\$|usd|us\$)\s*|\s*(?:\$|usd)$`)
	underscored = regexp.MustCompile(`^\d{1,3}(_\d{3})+(\.\d+)?$`)
	leadingZero = regexp.MustCompile(`^0\d`)
	dotGrouped  = regexp.MustCompile(`^[1-9]\d{0,2}\.\d00$`)
)

// parseAmount reads a number as people write it. What has two readings is refused.
func parseAmount(text string, unit budget.Unit) (int64, error) {
	if unit == budget.USD {
		text = currency.ReplaceAllString(text, "")
	}
	if text = strings.TrimPrefix(text, "+"); underscored.MatchString(text) {
		text = strings.ReplaceAll(text, "_", "")
	}
	switch {
	case strings.HasPrefix(text, "-") || strings.HasPrefix(text, "−"):
		return 0, errors.New("is negative; write 0 or more (for no limit, leave the limit out)")
	case strings.Contains(text, ","):
		return 0, errors.New("has a comma, which could mark decimals or thousands; write 0.50 for a half and 1000 for a thousand")
	case leadingZero.MatchString(text):
		return 0, errors.New("has a leading zero, which could mean octal; remove the zero")
	}
	amount, err := unit.Parse(text)
	if err != nil {
		return 0, fmt.Errorf("%w; write a plain number, such as %s", err, example(unit))
	}
	return amount, nil
}

func example(unit budget.Unit) string {
	switch unit {
	case budget.USD:
		return "2.50 (US dollars)"
	case budget.Seconds:
		return "90 (seconds)"
	case budget.Bytes:
		return "1048576 (bytes)"
	default:
		return "1000"
	}
}

// amount reads a quantity in the unit's inner form.
func (v value) amount(unit budget.Unit) (int64, bool) {
	text, ok := v.word()
	if !ok {
		return 0, false
	}
	amount, err := parseAmount(text, unit)
	if err != nil {
		v.rejectAmount(text, err.Error())
	}
	return amount, err == nil
}

// quantity is amount for a limit or a count, where 1.000 may well mean a thousand. In a price it
// does not.
func (v value) quantity(unit budget.Unit) (int64, bool) {
	amount, ok := v.amount(unit)
	if !ok {
		return 0, false
	}
	text, _ := v.word()
	if digits := currency.ReplaceAllString(text, ""); dotGrouped.MatchString(digits) {
		v.rejectAmount(text, fmt.Sprintf("has a point that could mark decimals or thousands; write %s or %s",
			unit.Decimal(amount), strings.ReplaceAll(digits, ".", "")))
		return 0, false
	}
	return amount, true
}

// rejectAmount also shows what a variable held, if that is too short and numeric to be a secret.
func (v value) rejectAmount(text, why string) {
	if text != strings.TrimSpace(v.node.text) && len(text) <= 16 && strings.Trim(text, "0123456789.,_-$ ") == "" {
		why = fmt.Sprintf("(%s) %s", text, why)
	}
	v.reject("%s", why)
}

// within reads a whole number from least to most.
func (v value) within(unit budget.Unit, fallback, least, most int64) int64 {
	n, ok := v.quantity(unit)
	switch {
	case !ok:
		return fallback
	case n < least:
		v.reject("is too small; write %d or more, or remove it for the default", least)
	case n > most:
		v.reject("is too large; write %d or less", most)
	}
	return n
}

func (v value) count(fallback, least int) int {
	return int(v.within(budget.Calls, int64(fallback), int64(least), math.MaxInt32))
}

func (v value) tokens(fallback, least int64) int64 {
	return v.within(budget.Tokens, fallback, least, math.MaxInt32)
}

func (v value) bytes(fallback int64) int64 { return v.within(budget.Bytes, fallback, 1, 1<<30) }
