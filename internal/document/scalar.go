package document

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/big"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ethogram/ethogram/internal/lazy"
)

var (
	decimal = lazy.Regexp(`^([-+]?)(0|[1-9][0-9]*)?(?:\.([0-9]*))?([eE][-+]?[0-9]+)?$`)
	radix   = lazy.Regexp(`^0(?:x[0-9a-fA-F]{1,16}|o[0-7]{1,22})$`)
)

// coreScalar reads a scalar by YAML 1.2's core schema, so `no` and `2026-01-02` are text.
// Two things that JSON cannot hold stay text as well: `.inf` and `.nan`, and digits with
// a leading zero, which are more often a postcode than a number.
func coreScalar(n *yaml.Node) (any, error) {
	if n.Style&yaml.TaggedStyle != 0 {
		switch n.Tag {
		case "!!str":
			return n.Value, nil
		case "!!int", "!!float", "!!bool", "!!null":
		default:
			return nil, fmt.Errorf("unknown tag %s; quote a value that starts with an exclamation mark", n.Tag)
		}
	} else if n.Style != 0 {
		return n.Value, nil
	}
	switch n.Value {
	case "", "~", "null", "Null", "NULL":
		return nil, nil
	case "true", "True", "TRUE":
		return true, nil
	case "false", "False", "FALSE":
		return false, nil
	}
	if m := decimal().FindStringSubmatch(n.Value); m != nil && m[2]+m[3] != "" {
		fraction := strings.TrimSuffix("."+m[3], ".")
		return json.Number(strings.TrimPrefix(m[1], "+") + cmp.Or(m[2], "0") + fraction + m[4]), nil
	}
	if radix().MatchString(n.Value) {
		i, _ := new(big.Int).SetString(n.Value, 0)
		return json.Number(i.String()), nil
	}
	return n.Value, nil
}
