// Package budget holds the rules about money, prices, limits and windows. It does no I/O.
package budget

import (
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
)

// NanoUSD is an amount of money in billionths of a dollar.
type NanoUSD int64

// Dollar is one US dollar.
const Dollar NanoUSD = 1_000_000_000

// MaxAmount is the largest limit or charge. Lua counts in doubles, which are exact below 2^53.
const MaxAmount = 1<<53 - 1

// Decimal writes the amount in dollars, exactly.
func (n NanoUSD) Decimal() string { return decimal(int64(n), int64(Dollar)) }

func (n NanoUSD) String() string { return "$" + n.Decimal() }

// Unit is what a limit counts.
type Unit string

// The units as users see them. Inside, dollars are kept in billionths and seconds in thousandths.
const (
	USD     Unit = "usd"
	Tokens  Unit = "tokens"
	Calls   Unit = "calls"
	Retries Unit = "retries"
	Seconds Unit = "seconds"
	Bytes   Unit = "bytes"
)

func (u Unit) scale() int64 {
	switch u {
	case USD:
		return int64(Dollar)
	case Seconds:
		return 1000
	default:
		return 1
	}
}

// Decimal writes an inner amount in the user's unit, exactly, as a JSON number.
func (u Unit) Decimal(amount int64) string { return decimal(amount, u.scale()) }

// Format writes an inner amount for people.
func (u Unit) Format(amount int64) string {
	if u == USD {
		return NanoUSD(amount).String()
	}
	switch {
	case amount != u.scale():
		return u.Decimal(amount) + " " + string(u)
	case u == Retries:
		return "1 retry"
	default:
		return "1 " + strings.TrimSuffix(string(u), "s")
	}
}

// The exponent is short so that no input can make a huge number.
var number = regexp.MustCompile(`^-?(\d{1,30}(\.\d{0,30})?|\.\d{1,30})([eE][-+]?\d{1,2})?$`)

// Parse reads a decimal number in the user's unit as an inner amount. It never rounds.
func (u Unit) Parse(text string) (int64, error) {
	if !number.MatchString(text) {
		return 0, errors.New("is not a number")
	}
	amount, _ := new(big.Rat).SetString(text)
	amount.Mul(amount, big.NewRat(u.scale(), 1))
	switch {
	case !amount.IsInt() && u.scale() == 1:
		return 0, errors.New("must be a whole number")
	case !amount.IsInt():
		return 0, fmt.Errorf("must be a multiple of %s", u.Format(1))
	case amount.Num().CmpAbs(big.NewInt(MaxAmount)) > 0:
		return 0, fmt.Errorf("must be at most %s", u.Format(MaxAmount))
	}
	return amount.Num().Int64(), nil
}

func decimal(amount, scale int64) string {
	sign := ""
	if amount < 0 {
		sign, amount = "-", -amount
	}
	text := sign + strconv.FormatInt(amount/scale, 10)
	if rest := amount % scale; rest != 0 {
		text += "." + strings.TrimRight(strconv.FormatInt(scale+rest, 10)[1:], "0")
	}
	return text
}
