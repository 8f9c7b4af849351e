package notebook

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// maxNumberLength keeps the conversion of a long integer from taking quadratic time.
const maxNumberLength = 1000

// yaml11 holds the shapes that YAML 1.1 gives a type to, as PyYAML has them.
var yaml11 = sync.OnceValue(func() (p struct{ integer, float, timestamp *regexp.Regexp }) {
	p.integer = regexp.MustCompile(`^[-+]?(?:0b[01_]+|0[0-7_]+|0|[1-9][0-9_]*(?::[0-5]?[0-9])*|0x[0-9a-fA-F_]+)$`)
	p.float = regexp.MustCompile(`^(?:(?:[-+]?[0-9][0-9_]*\.[0-9_]*|\.[0-9][0-9_]*)(?:[eE][-+][0-9]+)?` +
		`|[-+]?[0-9][0-9_]*(?::[0-5]?[0-9])+\.[0-9_]*)$`)
	p.timestamp = regexp.MustCompile(`^(\d{4})-(?:(\d\d)-(\d\d)|(\d\d?)-(\d\d?)(?:[Tt]|[ \t]+)` +
		`(\d\d?):(\d\d):(\d\d)(?:\.(\d*))?(?:[ \t]*(?:(Z)|([-+])(\d\d?)(?::(\d\d))?))?)$`)
	return p
})

// plainScalar gives the JSON value of an unquoted YAML 1.1 scalar. Dates become
// text, and so do .nan and .inf, which JSON has no number for.
func plainScalar(text string) (any, error) {
	switch text {
	case "", "~", "null", "Null", "NULL":
		return nil, nil
	case "yes", "Yes", "YES", "on", "On", "ON", "true", "True", "TRUE":
		return true, nil
	case "no", "No", "NO", "off", "Off", "OFF", "false", "False", "FALSE":
		return false, nil
	case "=", "<<":
		return nil, fmt.Errorf("%s has a meaning of its own in YAML; put it in quotes", text)
	}
	if !strings.ContainsRune("+-.0123456789", rune(text[0])) {
		return text, nil
	}
	switch patterns := yaml11(); {
	case patterns.integer.MatchString(text):
		return yamlInteger(text)
	case patterns.float.MatchString(text):
		return yamlFloat(text), nil
	default:
		if m := patterns.timestamp.FindStringSubmatch(text); m != nil {
			return yamlTimestamp(m)
		}
		return text, nil
	}
}

// taggedScalar gives the value of a scalar with an explicit tag, such as !!str.
func taggedScalar(tag, text string) (any, error) {
	if tag == "!!str" {
		return text, nil
	}
	if f, err := strconv.ParseFloat(text, 64); tag == "!!float" && err == nil {
		return floatValue(f, text), nil
	}
	value, err := plainScalar(text)
	if err != nil {
		return nil, err
	}
	var fits bool
	switch tag {
	case "!!null":
		return nil, nil
	case "!!bool":
		_, fits = value.(bool)
	case "!!int":
		fits = yaml11().integer.MatchString(text)
	case "!!float":
		_, fits = value.(json.Number)
	case "!!timestamp":
		fits = yaml11().timestamp.MatchString(text)
	default:
		return nil, fmt.Errorf("the tag %s is unknown; remove it, or put the value in quotes", tag)
	}
	if !fits {
		return nil, fmt.Errorf("%.60q is not a %s", text, tag)
	}
	return value, nil
}

func cutSign(text string) (digits string, negative bool) {
	return strings.TrimLeft(strings.ReplaceAll(text, "_", ""), "+-"), text[0] == '-'
}

func yamlInteger(text string) (any, error) {
	if len(text) > maxNumberLength {
		return nil, fmt.Errorf("a number has at most %d digits; put it in quotes", maxNumberLength)
	}
	digits, negative := cutSign(text)
	total, base := new(big.Int), 0
	for part := range strings.SplitSeq(digits, ":") {
		n, ok := new(big.Int).SetString(part, base)
		if !ok {
			return nil, fmt.Errorf("%s is not a number; put it in quotes", text)
		}
		total.Mul(total, big.NewInt(60)).Add(total, n)
		base = 10 // the 08 of 1:08 is not octal
	}
	if negative {
		total.Neg(total)
	}
	return json.Number(total.String()), nil
}

func yamlFloat(text string) any {
	digits, negative := cutSign(text)
	var total float64
	for part := range strings.SplitSeq(digits, ":") {
		f, _ := strconv.ParseFloat(part, 64) // out of range gives infinity
		total = total*60 + f
	}
	if negative {
		total = -total
	}
	return floatValue(total, text)
}

func floatValue(f float64, text string) any {
	if math.IsInf(f, 0) || math.IsNaN(f) {
		return text
	}
	return json.Number(formatFloat(f))
}

// formatFloat writes f so that both JSON and YAML 1.1 read a float: with a dot,
// and with a sign on any exponent.
func formatFloat(f float64) string {
	format := byte('f')
	if abs := math.Abs(f); abs != 0 && (abs < 1e-4 || abs >= 1e16) {
		format = 'e'
	}
	mantissa, exponent, scientific := strings.Cut(strconv.FormatFloat(f, format, -1, 64), "e")
	if !strings.Contains(mantissa, ".") {
		mantissa += ".0"
	}
	if scientific {
		return mantissa + "e" + exponent
	}
	return mantissa
}

func yamlTimestamp(m []string) (any, error) {
	zone := m[10]
	if m[11] != "" {
		zone = fmt.Sprintf("%s%02d%s", m[11], number(m[12]), cmp.Or(m[13], "00"))
	}
	fields := [6]int{number(m[1]), number(m[2] + m[4]), number(m[3] + m[5]), number(m[6]), number(m[7]), number(m[8])}
	t, ok := civil(fields, m[9], zone)
	switch {
	case !ok || fields[0] == 0:
		return nil, fmt.Errorf("%s is not a date that exists; correct it, or put it in quotes", m[0])
	case m[6] == "":
		return m[0], nil
	}
	return strings.Replace(t.String(), "T", " ", 1), nil
}
