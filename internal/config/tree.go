package config

import (
	"fmt"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Aliases can make a small file stand for a huge or endless tree.
const (
	maxNodes = 1_000_000
	maxDepth = 64
)

type nodeKind int

const (
	nullNode nodeKind = iota
	scalarNode
	listNode
	mapNode
)

// node is a part of the file with its aliases resolved. A scalar keeps its source text, so that no
// amount passes through a float.
type node struct {
	kind  nodeKind
	line  int
	text  string
	tag   string // the type that YAML would give a scalar
	items []*node
	pairs []pair // a mapping's own, then those that it merges in
}

type pair struct {
	key    string
	line   int
	value  *node
	merged bool // from <<, so it yields to an earlier pair
}

type treeBuilder struct {
	nodes   int
	problem *Problem
}

func buildTree(root *yaml.Node) (*node, *Problem) {
	if root == nil {
		return nil, nil
	}
	var b treeBuilder
	tree := b.build(root, 0)
	return tree, b.problem
}

func (b *treeBuilder) fail(at *yaml.Node, format string, args ...any) {
	if b.problem == nil {
		b.problem = &Problem{Line: at.Line, Message: fmt.Sprintf(format, args...)}
	}
}

func (b *treeBuilder) build(y *yaml.Node, depth int) *node {
	n := &node{line: y.Line, tag: y.ShortTag()}
	if b.nodes++; b.nodes > maxNodes || depth > maxDepth {
		b.fail(y, "with aliases expanded, settings may have %d values and %d levels; look for an alias that repeats itself", maxNodes, maxDepth)
	}
	if strings.HasPrefix(n.tag, "!") && !strings.HasPrefix(n.tag, "!!") {
		b.fail(y, "YAML tags are not supported; quote a value that starts with !, and write a variable as ${VAR}")
	}
	switch {
	case b.problem != nil:
	case y.Kind == yaml.AliasNode:
		return b.build(y.Alias, depth+1)
	case y.Kind == yaml.MappingNode:
		n.kind, n.pairs = mapNode, b.pairs(y, depth+1)
	case y.Kind == yaml.SequenceNode:
		n.kind = listNode
		for _, item := range y.Content {
			n.items = append(n.items, b.build(item, depth+1))
		}
	case n.tag != "!!null":
		n.kind, n.text = scalarNode, y.Value
	}
	return n
}

var afterComma = regexp.MustCompile(`^\d[\d.]*$`)

func (b *treeBuilder) pairs(y *yaml.Node, depth int) []pair {
	var own, merged []pair
	for i := 0; i+1 < len(y.Content); i += 2 {
		key, val := y.Content[i], b.build(y.Content[i+1], depth)
		switch {
		case key.Kind != yaml.ScalarNode:
			b.fail(key, "a key must be plain text; look for doubled braces or a template that was not filled in")
		case key.ShortTag() == "!!merge":
			merged = append(merged, b.merge(key, val)...)
		case y.Style&yaml.FlowStyle != 0 && len(own) > 0 && val.kind == nullNode && afterComma.MatchString(key.Value) &&
			own[len(own)-1].value.kind == scalarNode:
			// YAML reads {limit: 0,50} as a limit of 0 and a key named 50.
			own[len(own)-1].value.text += "," + key.Value
		default:
			own = append(own, pair{key: key.Value, line: key.Line, value: val})
		}
	}
	return append(own, merged...)
}

func (b *treeBuilder) merge(key *yaml.Node, val *node) []pair {
	sources := []*node{val}
	if val.kind == listNode {
		sources = val.items
	}
	var merged []pair
	for _, source := range sources {
		if source.kind != mapNode {
			b.fail(key, "<< takes a mapping, as in <<: *defaults")
		}
		seen := map[string]bool{}
		for _, p := range source.pairs {
			if !p.merged && seen[fold(p.key)] {
				b.fail(&yaml.Node{Line: p.line}, "%q is set twice; keep one", clip(p.key))
			}
			seen[fold(p.key)] = true
			p.merged = true
			merged = append(merged, p)
		}
	}
	return merged
}
