package config

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/ethogram/ethogram/internal/behavior/safety"
	"github.com/ethogram/ethogram/internal/document"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
)

// checkOrigins refuses an allowlist entry that would match nothing, or more than it seems to.
func checkOrigins(doc *document.Document) (problems []fault.Problem) {
	const key = "allowlistOrigins"
	values, _ := doc.Value.(*jsjson.Object)
	for i, item := range jsjson.Field[[]any](values, key) {
		text, _ := item.(string)
		address, err := url.Parse(text)
		if text == safety.AnyOrigin || err == nil && safety.Origin(address) != "" &&
			strings.Trim(address.Path, "/") == "" && !strings.Contains(text, "*") {
			continue
		}
		problems = append(problems, doc.Problem([]string{key, strconv.Itoa(i)},
			fmt.Sprintf("%q is not an origin such as https://example.com, http://localhost:3000 or file://, nor *", text)))
	}
	return problems
}
