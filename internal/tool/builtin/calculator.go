package builtin

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"

	"github.com/bursar/bursar/internal/tool"
)

// With no loops and numbers of bounded size, the length of an expression bounds its time too.
const maxExpressionBytes = 2000

var (
	errNotArithmetic = errors.New("only numbers, + - * / % ^, brackets and maths functions are allowed")

	typography = strings.NewReplacer("×", "*", "·", "*", "÷", "/", "−", "-", "–", "-", "π", "pi", "²", "^2", "³", "^3")
	word       = regexp.MustCompile(`[\w.]+`)
	longWhole  = regexp.MustCompile(`^\d{19,}$`)
)

type calculatorArguments struct {
	Expression string `json:"expression"`
}

func calculator() tool.Tool {
	return define("calculator", "Evaluate arithmetic: + - * / % ^, sqrt, ln, sin, round, min, pi and the like.",
		`{"type":"object","properties":{"expression":{"type":"string"}},"required":["expression"]}`,
		func(_ context.Context, _ tool.Call, a calculatorArguments) (string, error) {
			result, err := calculate(a.Expression)
			if err != nil {
				return "", tool.Permanent(err)
			}
			return result.String(), nil
		})
}

// calculate uses only expr's parser: its machine wraps integers around and rounds decimals.
func calculate(expression string) (number, error) {
	if len(expression) > maxExpressionBytes {
		return number{}, fmt.Errorf("the expression is longer than %d bytes", maxExpressionBytes)
	}
	expression = tidy(expression)
	if expression == "" {
		return number{}, errors.New("the expression is empty")
	}
	// The parser would take the rest for a comment, and 7 // 2 would be 7.
	if strings.Contains(expression, "//") || strings.Contains(expression, "/*") {
		return number{}, errors.New("// and /* are not operators; to divide and round down, write floor(a / b)")
	}
	tree, err := parser.Parse(expression)
	if syntax, ok := errors.AsType[*file.Error](err); ok {
		return number{}, fmt.Errorf("cannot read the expression: %s; write plain numbers, without units, "+
			"percent signs or thousands separators, and * for every product", syntax.Message)
	} else if err != nil {
		return number{}, err
	}
	return source(expression).evaluate(tree.Node)
}

// tidy turns arithmetic as it is printed into what the parser reads.
func tidy(expression string) string {
	expression = strings.Join(strings.Fields(typography.Replace(strings.ToLower(expression))), " ")
	return word.ReplaceAllStringFunc(strings.Trim(expression, "= "), func(w string) string {
		if longWhole.MatchString(w) {
			return w + ".0" // the parser's integers end at 2^63
		}
		return w
	})
}

// source is an expression's text, indexed as the parser counts.
type source []rune

func (s source) evaluate(node ast.Node) (number, error) {
	switch n := node.(type) {
	case *ast.IntegerNode:
		return number{Rat: big.NewRat(int64(n.Value), 1)}, nil
	case *ast.FloatNode:
		digits := string(s[n.Location().From:n.Location().To])
		if r, ok := new(big.Rat).SetString(digits); ok {
			return bounded(r, false)
		}
		return number{}, errOutOfRange
	case *ast.IdentifierNode:
		if value, ok := map[string]float64{"pi": math.Pi, "e": math.E}[n.Value]; ok {
			return approximately(value)
		}
		return number{}, fmt.Errorf("unknown name %q; the constants are pi and e", n.Value)
	case *ast.UnaryNode:
		return s.operate(n.Operator, &ast.IntegerNode{}, n.Node)
	case *ast.BinaryNode:
		return s.operate(n.Operator, n.Left, n.Right)
	case *ast.BuiltinNode:
		return s.call(n.Name, n.Arguments)
	case *ast.CallNode:
		if name, ok := n.Callee.(*ast.IdentifierNode); ok {
			return s.call(name.Value, n.Arguments)
		}
	}
	return number{}, errNotArithmetic
}

func (s source) operate(operator string, left, right ast.Node) (number, error) {
	apply, ok := operators[operator]
	if !ok {
		return number{}, errNotArithmetic
	}
	operands, err := s.evaluateAll([]ast.Node{left, right})
	if err != nil {
		return number{}, err
	}
	return apply(operands[0], operands[1])
}

func (s source) call(name string, nodes []ast.Node) (number, error) {
	f, err := findFunction(name, len(nodes))
	if err != nil {
		return number{}, err
	}
	arguments, err := s.evaluateAll(nodes)
	if err != nil {
		return number{}, err
	}
	result, err := f.apply(arguments)
	if err != nil {
		return number{}, fmt.Errorf("%s: %w", name, err)
	}
	return result, nil
}

func (s source) evaluateAll(nodes []ast.Node) ([]number, error) {
	values := make([]number, len(nodes))
	for i, node := range nodes {
		var err error
		if values[i], err = s.evaluate(node); err != nil {
			return nil, err
		}
	}
	return values, nil
}
