package builtin

import (
	"errors"
	"math"
	"math/big"
)

const (
	maxBits     = 4096 // of a numerator or a denominator: about 1,200 digits
	maxDecimals = 40   // a longer fraction is shown rounded
	shownDigits = 15   // of a rounded result: as many as a float64 always holds
)

var (
	errDivisionByZero = errors.New("division by zero")
	errOutOfRange     = errors.New("a number is too large or too small to calculate with")
	errNotReal        = errors.New("the result is not a real number")
)

// number is a fraction, so that 0.1 + 0.2 is 0.3 and no integer overflows.
type number struct {
	*big.Rat
	inexact bool // it went through a float64
}

// bounded keeps r exact while it is small enough to be quick.
func bounded(r *big.Rat, inexact bool) (number, error) {
	n := number{r, inexact}
	if n.bits() <= maxBits {
		return n, nil
	}
	f, err := n.float()
	if err != nil {
		return number{}, err
	}
	return approximately(f)
}

func approximately(f float64) (number, error) {
	switch {
	case math.IsNaN(f):
		return number{}, errNotReal
	case math.IsInf(f, 0):
		return number{}, errOutOfRange
	}
	return number{new(big.Rat).SetFloat64(f), true}, nil
}

func (n number) bits() int { return max(n.Num().BitLen(), n.Denom().BitLen()) }

func (n number) float() (float64, error) {
	f, _ := n.Float64()
	if math.IsInf(f, 0) || (f == 0 && n.Sign() != 0) {
		return 0, errOutOfRange
	}
	return f, nil
}

// within returns n if it is a whole number from low to high.
func (n number) within(low, high int64) (int64, bool) {
	i := n.Num().Int64()
	return i, n.IsInt() && n.Num().IsInt64() && low <= i && i <= high
}

func (n number) String() string {
	if !n.inexact {
		if decimals, ends := n.FloatPrec(); ends && decimals <= maxDecimals {
			return n.FloatString(decimals)
		}
	}
	return new(big.Float).SetRat(n.Rat).Text('g', shownDigits)
}

var operators = map[string]func(a, b number) (number, error){
	"+":  exactly((*big.Rat).Add),
	"-":  exactly((*big.Rat).Sub),
	"*":  exactly((*big.Rat).Mul),
	"/":  divide,
	"%":  remainder,
	"^":  power,
	"**": power,
}

func exactly(operate func(z, a, b *big.Rat) *big.Rat) func(a, b number) (number, error) {
	return func(a, b number) (number, error) {
		return bounded(operate(new(big.Rat), a.Rat, b.Rat), a.inexact || b.inexact)
	}
}

func divide(a, b number) (number, error) {
	if b.Sign() == 0 {
		return number{}, errDivisionByZero
	}
	return exactly((*big.Rat).Quo)(a, b)
}

// remainder has the sign of b, as in mathematics: -1 % 7 is 6.
func remainder(a, b number) (number, error) {
	if b.Sign() == 0 {
		return number{}, errDivisionByZero
	}
	whole := floor(new(big.Rat).Quo(a.Rat, b.Rat))
	return bounded(whole.Sub(a.Rat, whole.Mul(whole, b.Rat)), a.inexact || b.inexact)
}

func power(base, exponent number) (number, error) {
	if base.Sign() == 0 && exponent.Sign() < 0 {
		return number{}, errDivisionByZero
	}
	limit := int64(2 * maxBits / base.bits())
	if n, ok := exponent.within(-limit, limit); ok {
		times := big.NewInt(max(n, -n))
		r := new(big.Rat).SetFrac(new(big.Int).Exp(base.Num(), times, nil), new(big.Int).Exp(base.Denom(), times, nil))
		if n < 0 {
			r.Inv(r)
		}
		return bounded(r, base.inexact || exponent.inexact)
	}
	x, errBase := base.float()
	y, errExponent := exponent.float()
	result := math.Pow(x, y)
	// A float64 would lose the parity of a huge exponent, and with it the sign.
	if errBase != nil || errExponent != nil || (result == 0 && x != 0) || (x < 0 && math.Abs(y) >= 1<<53) {
		return number{}, errOutOfRange
	}
	return approximately(result)
}

func floor(r *big.Rat) *big.Rat {
	return new(big.Rat).SetInt(new(big.Int).Div(r.Num(), r.Denom()))
}

func ceil(r *big.Rat) *big.Rat {
	down := floor(new(big.Rat).Neg(r))
	return down.Neg(down)
}
