package builtin

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"math/big"
	"slices"
	"strings"
)

// mathsFunction is a function that an expression may call.
type mathsFunction struct {
	least, most int // arguments
	apply       func(arguments []number) (number, error)
}

var mathsFunctions = map[string]mathsFunction{
	"abs":       onFraction(func(r *big.Rat) *big.Rat { return new(big.Rat).Abs(r) }),
	"floor":     onFraction(floor),
	"ceil":      onFraction(ceil),
	"round":     {1, 2, round},
	"factorial": {1, 1, factorial},
	"min":       {1, math.MaxInt, func(a []number) (number, error) { return slices.MinFunc(a, compare), nil }},
	"max":       {1, math.MaxInt, func(a []number) (number, error) { return slices.MaxFunc(a, compare), nil }},
	"pow":       {2, 2, func(a []number) (number, error) { return power(a[0], a[1]) }},
	"log":       {1, 2, logarithm},
	"ln":        onFloat(math.Log),
	"log2":      onFloat(math.Log2),
	"log10":     onFloat(math.Log10),
	"exp":       onFloat(math.Exp),
	"sqrt":      onFloat(math.Sqrt),
	"cbrt":      onFloat(math.Cbrt),
	"sin":       onFloat(math.Sin),
	"cos":       onFloat(math.Cos),
	"tan":       onFloat(math.Tan),
	"asin":      onFloat(math.Asin),
	"acos":      onFloat(math.Acos),
	"atan":      onFloat(math.Atan),
}

func findFunction(name string, arguments int) (mathsFunction, error) {
	f, ok := mathsFunctions[name]
	if !ok {
		known := strings.Join(slices.Sorted(maps.Keys(mathsFunctions)), ", ")
		return f, fmt.Errorf("unknown function %q; the functions are %s", name, known)
	}
	if arguments < f.least || arguments > f.most {
		return f, fmt.Errorf("%s does not take %d arguments", name, arguments)
	}
	return f, nil
}

func onFraction(f func(*big.Rat) *big.Rat) mathsFunction {
	return mathsFunction{1, 1, func(a []number) (number, error) { return bounded(f(a[0].Rat), a[0].inexact) }}
}

func onFloat(f func(float64) float64) mathsFunction {
	return mathsFunction{1, 1, func(a []number) (number, error) {
		x, err := a[0].float()
		if err != nil {
			return number{}, err
		}
		return approximately(f(x))
	}}
}

func compare(a, b number) int { return a.Cmp(b.Rat) }

// round takes halves away from zero.
func round(a []number) (number, error) {
	var decimals int64
	if len(a) == 2 {
		var ok bool
		if decimals, ok = a[1].within(0, maxDecimals); !ok {
			return number{}, fmt.Errorf("the decimals must be a whole number from 0 to %d", maxDecimals)
		}
	}
	r, _ := new(big.Rat).SetString(a[0].FloatString(int(decimals)))
	return bounded(r, a[0].inexact)
}

func factorial(a []number) (number, error) {
	n, ok := a[0].within(0, 500)
	if !ok {
		return number{}, errors.New("the argument must be a whole number from 0 to 500")
	}
	return bounded(new(big.Rat).SetInt(new(big.Int).MulRange(1, n)), a[0].inexact)
}

// logarithm is the natural one, unless a base follows.
func logarithm(a []number) (number, error) {
	ln := onFloat(math.Log).apply
	x, err := ln(a[:1])
	if err != nil || len(a) == 1 {
		return x, err
	}
	base, err := ln(a[1:])
	if err != nil {
		return number{}, err
	}
	return divide(x, base)
}
