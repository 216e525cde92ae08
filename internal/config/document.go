package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
)

// parseDocument turns a file's bytes into a tree. An empty file gives none.
func parseDocument(data []byte) (*node, *Problem) {
	if len(data) > maxFileBytes {
		return nil, &Problem{Message: fmt.Sprintf("the file is larger than %d MiB, the most that settings may take", maxFileBytes>>20)}
	}
	text, problem := decodeText(data)
	if problem != nil {
		return nil, problem
	}
	if json.Valid([]byte(text)) {
		text = jsonAsYAML(text)
	}
	var root *yaml.Node
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return buildTree(root)
		case err != nil:
			return nil, syntaxProblem(text, err)
		case len(document.Content) == 0 || document.Content[0].ShortTag() == "!!null":
		case root != nil:
			return nil, &Problem{Line: document.Line, Message: `a second document starts here and would be ignored; remove the "---" and merge the two`}
		default:
			root = document.Content[0]
		}
	}
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// decodeText reads UTF-8 or UTF-16, with or without a byte order mark, and any kind of line end.
func decodeText(data []byte) (string, *Problem) {
	little := bytes.HasPrefix(data, []byte{0xFF, 0xFE}) || len(data) > 1 && data[1] == 0
	big := bytes.HasPrefix(data, []byte{0xFE, 0xFF}) || len(data) > 1 && data[0] == 0
	if little || big {
		var err error
		if data, err = unicode.UTF16(unicode.Endianness(little), unicode.UseBOM).NewDecoder().Bytes(data); err != nil {
			return "", &Problem{Message: "the file is not valid UTF-16; save it as UTF-8"}
		}
	}
	text := lineEnds.Replace(strings.TrimLeft(string(data), "\uFEFF"))
	for i, line := range strings.Split(text, "\n") {
		if !utf8.ValidString(line) || strings.ContainsRune(line, 0) {
			return "", &Problem{Line: i + 1, Message: "the text is neither UTF-8 nor UTF-16; save the file as UTF-8"}
		}
	}
	return text, nil
}

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// jsonAsYAML rewrites what JSON allows and YAML does not: tabs, \/ and surrogate pairs.
func jsonAsYAML(text string) string {
	return jsonString.ReplaceAllStringFunc(strings.ReplaceAll(text, "\t", " "), func(quoted string) string {
		var s string
		if json.Unmarshal([]byte(quoted), &s) != nil {
			return quoted
		}
		return strconv.Quote(s)
	})
}

var (
	yamlError = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)`)
	jsonStart = regexp.MustCompile(`^\s*\{\s*"`)
	// The parser's own words rarely name these causes.
	syntaxTraps = []struct {
		pattern *regexp.Regexp
		message string
	}{
		{regexp.MustCompile(`^ *\t\s*[^\s#]`), "the line is indented with a tab; YAML needs spaces"},
		{regexp.MustCompile(`^ *([\w-]+:)?\x{A0}`), "the line has a no-break space, as text from a web page does; use plain spaces"},
		{regexp.MustCompile("^```"), "the line is a Markdown fence; remove it"},
		{regexp.MustCompile(`^\s*/[/*]`), "comments start with # in YAML, and JSON has none; remove this one"},
		{regexp.MustCompile(`^[^#$]*[\[{](?:[^"'#]|"[^"]*")*\$\{`), `inside { } or [ ] a variable needs quotes; write "${VAR}"`},
		{regexp.MustCompile(`^\s*[\w-]+:[^\s/]`), "a space is missing after the colon"},
		{regexp.MustCompile(`^\s*[\w-]+ *= *\S`), `write "key: value", not "key = value"`},
	}
)

// syntaxProblem never quotes the line, which may hold a secret.
func syntaxProblem(text string, err error) *Problem {
	problem := &Problem{Message: err.Error()}
	if m := yamlError.FindStringSubmatch(err.Error()); m != nil {
		problem.Line, _ = strconv.Atoi(m[1])
		if strings.HasPrefix(m[2], "unknown anchor") {
			problem.Message = "an alias has no anchor before it; define the anchor, or quote a value that starts with *"
			return problem
		}
		problem.Message = "not valid YAML here or just below: " + m[2] + "; check the indentation, quotes and brackets"
	}
	var syntax *json.SyntaxError
	if jsonStart.MatchString(text) && errors.As(json.Unmarshal([]byte(text), new(json.RawMessage)), &syntax) {
		return &Problem{Line: 1 + strings.Count(text[:syntax.Offset], "\n"), Message: "not valid JSON: " + syntax.Error()}
	}
	lines := strings.Split(text, "\n")
	// The parser may name a line on either side of the fault.
	for i := max(problem.Line-3, 0); i < min(problem.Line+2, len(lines)); i++ {
		for _, trap := range syntaxTraps {
			if trap.pattern.MatchString(lines[i]) {
				return &Problem{Line: i + 1, Message: trap.message}
			}
		}
	}
	return problem
}
